"""A campaign's audience in a few lines of JSON, kept so that a page can show it without loading it."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from engine.campaign import Campaign
from engine.campaign.snapshot import Snapshot
from engine.data.identifiers import holds_emails
from engine.errors import NotComputed
from engine.tables.cells import sample


def summarise(campaign: Campaign) -> dict[str, Any]:
    """`opted_out` counts opt-outs after assignment, who stay in their arm."""
    return _summary(Snapshot(campaign.workspace, campaign.id))


def stored_summary(campaign: Campaign) -> dict[str, Any] | None:
    """The summary, if it has been worked out since the customers or the exclusions changed."""
    with suppress(NotComputed):
        return _summary(Snapshot(campaign.workspace, campaign.id, compute=False))
    return None


def _summary(now: Snapshot) -> dict[str, Any]:
    def compute() -> dict[str, Any]:
        audience, offered = now.audience, now.among(now.sends, lambda r: now.arms(r)["treated"].to_numpy())
        gone = now.among(now.sends) & now.opted_out
        return {
            "customers": len(audience),
            "contactable": int(now.contactable.sum()),
            "opted_out": {"offer": int((gone & offered).sum()), "holdout": int((gone & ~offered).sum())},
            "buyers": int(np.count_nonzero(audience.degree)),
            "products": len(audience.products),
            "features": [_feature(column) for _, column in audience.features.items()],
            "details": {
                name: {"blank": int(column[now.contactable].isna().sum()), "email": holds_emails(column)}
                for name, column in audience.details.items()
            },
        }

    # Nobody is drawn who has opted out, so a new round changes nothing here.
    return now.cached("summary", 1, now.contact_inputs, compute)


def _feature(column: pd.Series) -> dict[str, Any]:
    about = {"name": column.name, "blank": float(column.isna().mean())}
    if isinstance(column.dtype, pd.CategoricalDtype):
        common = sample(column).value_counts().index[:4].str[:40].tolist()
        return about | {"kind": "category", "levels": len(column.cat.categories), "values": common}
    dated = pd.api.types.is_datetime64_any_dtype(column)
    ends = [] if column.isna().all() else [column.min(), column.max()]
    return about | {"kind": "date" if dated else "number", "values": [f"{e:%F}" if dated else float(e) for e in ends]}
