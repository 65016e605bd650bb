"""The verdict, and whether to test on."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import ndtri

from engine.evaluation.profit import NOTHING, Profit
from engine.evaluation.sample import Z95, Estimate

SETTLED = 0.8  # the share of the top fifth that stays the same from one round to the next in a settled ranking
NEGLIGIBLE = 0.1  # of the profit or loss from sending to everyone


class Verdict(StrEnum):
    TARGET = "target this group"
    EVERYONE = "send to everyone"
    NOBODY = "send to nobody"
    UNSURE = "not enough evidence yet"


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    share: float = 0.0  # of the audience to send to
    profit: Estimate = NOTHING


@dataclass(frozen=True)
class Advice:
    stop: bool
    reason: str


def threshold(rounds: int, last_look: bool) -> float:
    """Standard errors needed for a claim. The last look risks 2.5%, and all earlier ones share another 2.5%."""
    return Z95 if last_look else float(-ndtri(0.025 / max(2, rounds)))


def decide(profit: Profit, gain: bool, z: float) -> Decision:
    """`gain` says whether the ranking has proved better than a random one."""
    everyone = profit.everyone.sign(z)
    pays = profit.best.sign(z) > 0 or (everyone > 0 and profit.limit == 1)
    if not profit.everyone.known:
        return Decision(Verdict.UNSURE, "There are too few results in each group to measure anything.")
    if gain and pays and profit.share < 1 and (everyone <= 0 or profit.limit < 1 or profit.over_everyone.value > 0):
        reason = "The ranking finds customers who respond more than others, and sending to them pays."
        return Decision(Verdict.TARGET, reason, profit.share, profit.best)
    if everyone > 0 and profit.limit == 1:
        why = "leaving out the lowest ranked would not earn more" if gain else "no group has proved to respond better"
        return Decision(Verdict.EVERYONE, f"The offer pays overall, and {why}.", 1.0, profit.everyone)
    if everyone > 0 and profit.limit > 0:
        # A ranking is no worse than chance, so the average customer prices a group too small to measure.
        reason = "The offer pays overall, but your cap covers only this many. The profit is that of average customers."
        return Decision(Verdict.TARGET, reason, profit.limit, profit.everyone * profit.limit)
    if profit.limit == 0:
        return Decision(Verdict.NOBODY, "Your spending cap does not cover a single customer.")
    if everyone < 0 and not pays and (not gain or profit.best.value <= 0):
        return Decision(Verdict.NOBODY, "The offer loses overall, and no group was found for which it pays.")
    if gain:
        return Decision(Verdict.UNSURE, "Some customers respond more than others, but it is not clear that it pays.")
    return Decision(Verdict.UNSURE, "The results so far could be a profit or a loss, and no group clearly stands out.")


def advise(decision: Decision, profit: Profit, kept: float, finished: bool) -> Advice:
    """Stop when the verdict is in and more results are unlikely to improve on it. `kept` compares with `SETTLED`."""
    if finished:
        more = " A firmer answer needs more results." if decision.verdict == Verdict.UNSURE else ""
        return Advice(True, f"The test is complete.{more}")
    if decision.verdict == Verdict.UNSURE:
        return Advice(False, f"There is no verdict yet. {decision.reason}")
    if decision.verdict == Verdict.TARGET:
        if kept >= SETTLED:
            return Advice(True, "Targeting has proved to pay, and the last round hardly changed who is at the top.")
        return Advice(
            False, "Targeting already pays, but the ranking has not settled: another round should improve it."
        )
    hope = profit.curve["high"] if decision.verdict == Verdict.NOBODY else profit.against_everyone["high"]
    if hope[np.isfinite(hope)].max() <= NEGLIGIBLE * abs(profit.everyone.value):
        return Advice(True, "The verdict is clear, and even at best no cut-off would add much to it.")
    return Advice(
        False, "The overall answer is clear, but more results may yet show a group worth treating differently."
    )
