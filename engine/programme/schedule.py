"""What a campaign needs next."""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

from engine.campaign.snapshot import Snapshot

Step = Literal["customers", "wait", "results", "batch", "roll-out", "nothing"]


class Due(NamedTuple):
    step: Step
    round: int | None = None  # whose results are awaited
    until: datetime | None = None  # when that round's window closes


def due(now: Snapshot) -> Due:
    if not now.has_audience:
        return Due("customers")
    for round in now.sends:
        if round.incomplete:
            until = round.window_end(now.design.window)
            return Due("wait" if until > datetime.now(UTC) else "results", round.number, until)
    if now.sends and now.sends[-1].kind == "rollout":  # the test is over, even if its plan had rounds left
        return Due("nothing")
    if now.next_size and (now.population & ~now.used).sum() > len(now.design.offers):
        return Due("batch")
    return Due("roll-out" if now.results and not now.rollouts else "nothing")
