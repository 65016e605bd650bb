"""Lists that leave the product. Consent is applied as each is made, so a late opt-out is never on a send list."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.pipeline import Pipeline
from engine.settings import check_share
from engine.snapshot import Snapshot


def arm_rows(now: Snapshot, number: int | None, treated: bool) -> np.ndarray:
    entries = now.read_rounds([now.round(number, "test", "rollout")])
    rows = entries.loc[entries["treated"] == treated, "row"].to_numpy()
    # The hold-out is a list of people not to send to, so it stays whole.
    return rows[now.contactable[rows]] if treated else rows


def top_share(pipeline: Pipeline, share: float) -> pd.DataFrame:
    ranking = pipeline.ranking()
    return ranking.head(round(check_share(share, "The share to target") * len(ranking)))


def with_holdout(top: pd.DataFrame, holdout: float, rng: np.random.Generator) -> pd.DataFrame:
    """Ledger rows for a roll-out to `top`, a random share of whom get no offer."""
    held = round(check_share(holdout, "The hold-out") * len(top))
    if not 0 < held < len(top):
        raise InputError("A roll-out needs customers both with the offer and in the hold-out. Change the shares.")
    rows = top.rename(columns={"uplift": "forecast"}).assign(row=top.index, audit=False)
    return rows.assign(treated=rng.permutation(len(top)) >= held, probability=1 - held / len(top))


def as_list(now: Snapshot, rows: np.ndarray, columns: Sequence[str]) -> pd.DataFrame:
    """The customers' ids, with any other columns of theirs that are asked for."""
    audience = now.audience
    frame = pd.DataFrame({"customer_id": audience.ids[rows]})
    for name in columns:
        source = audience.details if name in audience.details else audience.features
        if name not in source:
            raise InputError(f"The customer file has no column called '{name}'.")
        frame[name] = source[name].array[rows]
    return frame
