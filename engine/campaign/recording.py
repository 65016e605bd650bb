"""What a results file would change in the ledger."""

from dataclasses import dataclass

import pandas as pd

from engine.campaign.snapshot import Snapshot
from engine.data.outcomes import read_results
from engine.errors import InputError


@dataclass(frozen=True)
class Changes:
    rows: pd.DataFrame  # round, row, customer_id, before, outcome: only those that change
    unchanged: int

    @property
    def new(self) -> int:
        return int(self.rows["before"].isna().sum())

    @property
    def corrected(self) -> int:
        return len(self.rows) - self.new


def find_changes(now: Snapshot, results: pd.DataFrame, number: int | None, skip_untested: bool) -> Changes:
    """Results go to batches and roll-outs. A past campaign's are touched only when its round is named."""
    outcomes = read_results(now.audience, results)
    if number is None:
        rounds = [r for r in now.stored.rounds if r.kind != "past"]
    else:
        rounds = [now.round(number, "test", "rollout", "past")]
    entries = now.read_rounds(rounds)[["round", "row", "customer_id", "outcome"]]
    matched = entries.rename(columns={"outcome": "before"}).merge(outcomes, on="row")
    untested = outcomes.loc[~outcomes["row"].isin(matched["row"]), "row"]
    if len(untested) and not (skip_untested and len(matched)):
        where = "any committed batch" if number is None else f"round {number}"
        raise InputError(
            f"{len(untested):,} of the customers in these results are not in {where}, such as "
            f"'{now.audience.ids[untested.iloc[0]]}'. Check that this is the right file. Nothing was recorded."
        )
    matched = _one_round_each(matched)
    same = matched["before"] == matched["outcome"]
    return Changes(matched[~same], int(same.sum()))


def _one_round_each(matched: pd.DataFrame) -> pd.DataFrame:
    """A tested customer may be in a roll-out too. The rest of the file then shows which send it reports on."""
    twice = matched.duplicated("row", keep=False)
    if not twice.any():
        return matched
    kept = matched[matched["round"].isin(matched.loc[~twice, "round"])]
    if kept["row"].is_unique and len(kept) == matched["row"].nunique():
        return kept
    customer = matched.loc[twice, "customer_id"].iloc[0]
    rounds = " and ".join(map(str, matched.loc[matched["customer_id"] == customer, "round"]))
    raise InputError(f"Customer '{customer}' was in rounds {rounds}. Say which round these results are for.")
