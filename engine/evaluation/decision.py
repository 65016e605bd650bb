"""The verdict, and whether to test on."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from scipy.special import ndtri

from engine.evaluation.profit import Profit
from engine.evaluation.sample import NOTHING, Estimate

SETTLED = 0.8  # the share of the top fifth that stays the same from one round to the next in a settled ranking
NEGLIGIBLE = 0.1  # of the profit or loss from sending to everyone
RISK = 0.025  # of a false claim at the last look; all earlier looks share as much again
TESTED_ONLY = "These results speak for the tested customers only. Run a round of the test for the rest."
TOO_FEW = "There are too few results in each group to measure anything."
RANKING_PAYS = "The ranking finds customers who respond more than others, and sending to them pays."
NOBODY_PAYS = "The offer loses overall, and no group was found for which it pays."
TINY_CAP = "Your spending cap does not cover a single customer."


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


def threshold(rounds: int, last_look: bool, offers: int = 1) -> float:
    """Standard errors needed for a claim. The offers share the risk of a false one."""
    return float(-ndtri(RISK / offers / (1 if last_look else max(2, rounds))))


def decide(profit: Profit, gain: bool, z: float) -> Decision:
    """`gain` says whether the ranking has proved better than a random one."""
    everyone = profit.everyone.sign(z)
    pays = profit.best.sign(z) > 0 or (everyone > 0 and profit.limit == 1)
    if not profit.everyone.known:
        return Decision(Verdict.UNSURE, TOO_FEW)
    if gain and pays and profit.share < 1 and (everyone <= 0 or profit.limit < 1 or profit.over_everyone.value > 0):
        return Decision(Verdict.TARGET, RANKING_PAYS, profit.share, profit.best)
    if everyone > 0 and profit.limit == 1:
        why = "leaving out the lowest ranked would not earn more" if gain else "no group has proved to respond better"
        return Decision(Verdict.EVERYONE, f"The offer pays overall, and {why}.", 1.0, profit.everyone)
    if everyone > 0 and profit.limit > 0:
        reason = "The offer pays overall, but your cap covers only this many."
        return Decision(Verdict.TARGET, reason, profit.limit, profit.at(profit.limit))
    if profit.limit == 0:
        return Decision(Verdict.NOBODY, TINY_CAP)
    if everyone < 0 and not pays and (not gain or profit.best.value <= 0):
        return Decision(Verdict.NOBODY, NOBODY_PAYS)
    if gain:
        return Decision(Verdict.UNSURE, "Some customers respond more than others, but it is not clear that it pays.")
    return Decision(Verdict.UNSURE, f"{overall(profit.everyone, z)}, and no group has proved to stand out.")


def overall(everyone: Estimate, z: float) -> str:
    """The start of a reason that agrees with the range shown beside it, although a claim may need more than that."""
    if not everyone.sign():
        return "Sending to everyone could be a profit or a loss"
    way = "pay" if everyone.sign() > 0 else "lose money"
    if everyone.sign(z):
        return f"Sending to everyone would {way}"
    return f"Sending to everyone seems to {way}, though more results are needed to be sure"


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
