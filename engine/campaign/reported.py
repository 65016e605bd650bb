"""Which rounds a table of results reports on."""

import numpy as np

from engine.campaign.snapshot import Snapshot
from engine.data.measures import TELLING
from engine.store.state import Round
from engine.tables.cells import Question

MOST = 0.5  # of a waiting round: a table that lists as many is its results, and no correction of an earlier one's


def members(now: Snapshot, rounds: list[Round]) -> np.ndarray:
    """Which of today's customers are in these rounds."""
    return now.among(rounds, lambda r: now.arms(r)["row"].to_numpy() >= 0)


def repeated(now: Snapshot, rounds: list[Round], name: str, values: np.ndarray) -> Round | None:
    """The round that has just these values already. They go by customer, with NaN for those who are not listed."""
    for round in reversed(rounds):
        if name in round.results:
            old, new = now.values(round, name), values[now.arms(round)["row"]]
            active = (abs(old) > 0) | (abs(new) > 0)
            if active.sum() >= TELLING and (old[active] == new[active]).all():
                return round
    return None


def reported_on(now: Snapshot, rounds: list[Round], name: str, values: np.ndarray) -> list[Round]:
    """Where a customer is in several rounds, the rest of the table or what is pending must show which is meant."""
    listed = ~np.isnan(values[: now.customers])
    found = {r.id: members(now, [r]) & listed for r in rounds}
    rounds = [r for r in rounds if found[r.id].any()]

    def times(some: list[Round]) -> np.ndarray:
        return sum((found[r.id].astype(np.int16) for r in some), np.zeros(now.customers, np.int16))

    if (each := times(rounds)).max() <= 1:
        return rounds
    if any(r.holdout == "everyone" for r in rounds):
        if same := repeated(now, rounds, name, values):
            return [same]
        waiting = [r for r in rounds if not r.closed and not _mostly_in(r, name)]
        if len(waiting) == 1 and found[waiting[0].id].sum() > MOST * waiting[0].size:
            return waiting
    else:
        by_others = [r for r in rounds if (each[found[r.id]] == 1).any()]
        if np.array_equal(times(by_others), each > 0):
            return by_others
    row = int(each.argmax())
    numbers = " and ".join(str(r.number) for r in rounds if found[r.id][row])
    raise Question(
        f"Customer '{now.audience.ids[row]}' was in rounds {numbers}. Say which round these results are for.", "round"
    )


def _mostly_in(round: Round, name: str) -> bool:
    return name in round.results and sum(round.results[name].known) > MOST * round.size
