"""Lists that leave the product. Consent is applied as each is made, so a late opt-out is never on a send list."""

import numpy as np
import pandas as pd

from engine.campaign.pipeline import Pipeline
from engine.campaign.snapshot import Snapshot
from engine.design.checks import check_share
from engine.errors import InputError


def arm(now: Snapshot, number: int | None, treated: bool) -> pd.DataFrame:
    entries = now.read_rounds([now.round(number, "test", "rollout")])
    # The hold-out is a list of people not to send to, so it stays whole.
    wanted = entries["treated"] & now.contactable[entries["row"]] if treated else ~entries["treated"]
    return entries.loc[wanted, ["customer_id"]].reset_index(drop=True)


def top_share(pipeline: Pipeline, share: float) -> pd.DataFrame:
    top = pipeline.ranking(check_share(share, "The share to target"))
    if top.empty and any(r.pending for r in pipeline.now.stored.rounds):
        raise InputError("Everyone in that top share is in a round that awaits its results. Record those first.")
    return top


def with_holdout(top: pd.DataFrame, holdout: float, rng: np.random.Generator) -> pd.DataFrame:
    """Ledger rows for a roll-out to `top`, a random share of whom get no offer."""
    held = round(check_share(holdout, "The hold-out") * len(top))
    if not 0 < held < len(top):
        raise InputError("A roll-out needs customers both with the offer and in the hold-out. Change the shares.")
    rows = top.rename(columns={"uplift": "forecast"}).assign(row=top.index, audit=False)
    return rows.assign(treated=rng.permutation(len(top)) >= held, probability=1 - held / len(top))
