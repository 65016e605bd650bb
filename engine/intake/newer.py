"""The recommended list for newer customer and order files. The campaign's own customers stay as they are."""

from typing import Any

import pandas as pd

from engine.campaign import Campaign, sendable, snapshot_of
from engine.intake.files import Source
from engine.intake.loading import read_audience
from engine.intake.staging import stage, staged


def score(campaign: Campaign, customers: Source | None = None, orders: Source | None = None) -> dict[str, Any]:
    """The recommendation's `facts`, the files' `columns`, and `sends`: a token for `scored_list`."""
    audience = read_audience(campaign, customers, orders)
    best = campaign.recommend(audience)
    columns = [*audience.features, *audience.details]
    return best.facts() | {"columns": columns, "sends": stage(campaign, best.sends.to_parquet())}


def scored_list(
    campaign: Campaign, sends: str, customers: Source | None = None, orders: Source | None = None
) -> pd.DataFrame:
    """That list with the files' own columns, less anyone who has opted out since."""
    audience, listed = read_audience(campaign, customers, orders), pd.read_parquet(staged(campaign, sends))
    rows = audience.ids.get_indexer(listed["customer_id"])
    # A column of the campaign's that these files lack stays blank, and is never filled in from another customer.
    names = dict.fromkeys([*audience.features, *audience.details, *snapshot_of(campaign).columns()])
    columns = audience.features.join(audience.details).reindex(columns=[name for name in names if name not in listed])
    listed = listed.join(columns.iloc[rows].reset_index(drop=True))
    return sendable(campaign, listed[(rows >= 0) & audience.contactable[rows]])
