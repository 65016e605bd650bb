"""Who gets which offer: the best course, how sure it is, and the courses that it beats. Nothing here refits a model."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.design.checks import check_share
from engine.evaluation.allocation import Allocation, allocate, best_offer
from engine.evaluation.courses import Course, Ids, Policy, Prices
from engine.evaluation.decision import NOBODY_PAYS, RANKING_PAYS, TESTED_ONLY, TINY_CAP, Verdict, overall
from engine.evaluation.evidence import ESTIMATE, Evidence
from engine.evaluation.forecasts import Forecast
from engine.evaluation.profit import SHARES
from engine.evaluation.sample import NOTHING, Estimate, scaled

POOLED_FOLDS = 1.0  # further standard errors for a proof from pooled folds, which the forward test would not need
NO_BETTER = "the list has not proved to earn more than sending it to everyone"
CURVE_CUSTOMERS = 100_000  # enough to draw the curve; they are in random order, so the first will do


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Recommendation(Evidence):
    """The list's own figures are those of its `course`. All are for the people in `sends`, against sending nothing."""

    forecast: Forecast
    ids: Ids
    rule_marks: tuple[np.ndarray, np.ndarray] | None = None  # whom `design.rule` picks: of `forecast`, and the tested
    left_out: dict[str, int] = field(default_factory=dict)  # how many of the audience could not go on the list, by why
    shifts: list[str] = field(default_factory=list)  # how newer customers clearly differ from the campaign's own

    def __repr__(self) -> str:
        return f"<Recommendation ({'proved' if self.proved else 'a best bet'}): {self.counts}; profit {self.profit}>"

    @cached_property
    def course(self) -> Course:
        """Each customer's most profitable offer within the cap, unless unseen results rule out that the list pays."""
        listed = Course(self._prices, self._allocation.arm, self._policy)
        if self.obstacle or listed.profit.value <= 0:
            return Course(self._prices, np.zeros_like(listed.arm), self._policy)
        return listed

    @property
    def sends(self) -> pd.DataFrame:
        return self.course.sends

    @property
    def profit(self) -> Estimate:
        return self.course.profit

    @property
    def chance_of_profit(self) -> float:
        return self.course.chance_of_profit

    @property
    def spend(self) -> float:
        return self.course.spend

    @property
    def counts(self) -> dict[str, int]:
        return self.course.counts

    @property
    def candidates(self) -> int:
        """How many customers could have gone on the list."""
        return len(self.forecast.rows)

    @property
    def capped(self) -> bool:
        """Whether a larger cap would buy a better list."""
        return self._allocation.price > 0 or (not self._allocation.arm.any() and bool((self._prices.profit > 0).any()))

    def at(self, share: float) -> Course:
        """The top `share` of the same order, each with their best offer, whether or not it pays or fits the cap."""
        count = round(check_share(share, "The share to send to") * self.candidates)
        if count == self.course.size:
            return self.course
        arm, net = self._order
        chosen = np.zeros(len(arm), bool)
        if count:
            bar = np.partition(net, -count)[-count]
            chosen = net > bar
            chosen[np.flatnonzero(net == bar)[: count - np.count_nonzero(chosen)]] = True
        return Course(self._prices, arm * chosen, self._policy)

    def facts(self, course: Course | None = None) -> dict[str, Any]:
        """The answer as plain values, for JSON: of the recommended list, or of another `course`."""
        course = course or self.course
        known = course.profit.known
        return {
            "verdict": str(self.verdict),
            "proved": self.proved,
            "reason": self.reason,
            "counts": course.counts,
            "profit": {name: float(value) for name, value in vars(course.profit).items()} if known else None,
            "chance_of_profit": course.chance_of_profit if known else None,
            "spend": course.spend,
            "currency": self.design.currency,
            "left_out": self.left_out,
            "shifts": self.shifts,
        }

    @cached_property
    def curve(self) -> pd.DataFrame:
        """By `share` of that order, from 0 to 1: value, low and high of the profit, `spending`, and if `affordable`."""
        profit, spend = self._prices.profit[:, :CURVE_CUSTOMERS], self._prices.spend[:, :CURVE_CUSTOMERS]
        arm, net = best_offer(profit, spend, self._allocation.price)
        order, reach = np.argsort(-net, kind="stable"), SHARES * max(1, len(arm))
        totals = (np.r_[0, values[arm[order] - 1, order].cumsum(dtype=float)] for values in (profit, spend))
        earned, spent = (np.interp(reach, np.arange(len(arm) + 1), running) / reach for running in totals)
        sizes, cap = SHARES * max(1, self.candidates), np.inf if self.design.cap is None else self.design.cap
        curve = scaled(self._policy.each(SHARES, earned, spent), sizes).assign(share=SHARES, spending=spent * sizes)
        nobody = pd.DataFrame([vars(NOTHING) | {"share": 0.0, "spending": 0.0}])
        return pd.concat([nobody, curve], ignore_index=True).assign(affordable=lambda all_: all_["spending"] <= cap)

    @cached_property
    def to_everyone(self) -> dict[str, Course]:
        """Each offer sent to all who could go on the list, whatever the cap."""
        listed, tested = np.ones(self.candidates, bool), np.ones(len(self.samples[0]), bool)
        return {offer.name: self._one_offer(place, listed, tested) for place, offer in enumerate(self.design.offers)}

    @property
    def best_single(self) -> str:
        """The offer that earns most if everyone gets it."""
        return self.design.offers[self.most_profitable()].name

    @cached_property
    def alternatives(self) -> pd.DataFrame:
        """Other courses, by `kind`: "nothing", "everyone" (the best single `offer`) and the manager's "rule", if any.

        Each has its `customers`, `spend`, whether that is `affordable`, the value, low and high of its profit, and how
        much more the recommendation earns (`gap`, `gap_low`, `gap_high`). A rule sends the offer that suits it best.
        """
        courses = [("nothing", None, self.at(0)), ("everyone", self.best_single, self.to_everyone[self.best_single])]
        if self.rule_marks is not None:
            place = self.most_profitable(self.rule_marks[1])
            courses.append(("rule", self.design.offers[place].name, self._one_offer(place, *self.rule_marks)))
        lines = []
        for kind, offer, own in courses:
            picked_from = len(self.samples)  # the best of several is partly luck
            profit, gap = own.profit.widened(picked_from), self.course.over(own).widened(picked_from if offer else 1)
            lines.append(
                (kind, offer, own.size, own.spend, own.affordable, *vars(profit).values(), *vars(gap).values())
            )
        gaps = ["gap", "gap_low", "gap_high"]
        return pd.DataFrame(lines, columns=["kind", "offer", "customers", "spend", "affordable", *ESTIMATE, *gaps])

    @property
    def proved(self) -> bool:
        """Whether the results prove that the list pays or, if it is empty, that sending loses. If not, a best bet."""
        if self.verdict == Verdict.UNSURE or not self.course.size:
            return self.verdict != Verdict.UNSURE
        # A ranking is no worse than chance, so an offer that pays overall also pays on a list too small to measure.
        mostly = self._overall[max(self.counts, key=self.counts.__getitem__)]
        return self.profit.sign() > 0 or mostly.sign(self.threshold) > 0

    @property
    def verdict(self) -> Verdict:
        return self._judgement[0]

    @property
    def reason(self) -> str:
        return self._judgement[1]

    @cached_property
    def _judgement(self) -> tuple[Verdict, str]:
        if reason := self.obstacle or self._unmeasurable:
            return Verdict.UNSURE, reason
        return self._judge_list() if self.course.size else self._judge_nothing()

    @property
    def _unmeasurable(self) -> str | None:
        if not self.candidates:
            return f"Nobody is left to send to: everyone is {', or '.join(self.left_out) or 'excluded'}."
        if not self._overall[self._surest].known or not self.profit.known:
            return "This campaign has too few results or responses of its own to measure a profit."
        return None if self.representative else TESTED_ONLY

    def _judge_nothing(self) -> tuple[Verdict, str]:
        everyone = self._overall[self._surest]
        if self.capped and not self._allocation.arm.any():
            return Verdict.NOBODY, TINY_CAP
        if everyone.sign(self.threshold) < 0:
            return Verdict.NOBODY, NOBODY_PAYS.replace("The offer", self._subject("Every offer"))
        return Verdict.UNSURE, f"{overall(everyone, self.threshold)}, and no group is expected to pay."

    def _judge_list(self) -> tuple[Verdict, str]:
        everyone, z, subject = self._overall[self._surest], self.threshold, self._subject(f"'{self._surest}'")
        whole, pays = self.candidates == max(self.counts.values()), everyone.sign(z) > 0
        if not whole and self._gain and (self._beats_everyone if pays else self.profit.sign(z) > 0):
            return Verdict.TARGET, RANKING_PAYS + " Your cap covers only the best of them." * self.capped
        if pays and self.capped:
            return Verdict.TARGET, f"{subject} pays overall, but your cap covers only this many."
        if pays:
            rest = "nobody is expected to be better left out" if whole else NO_BETTER
            return Verdict.EVERYONE, f"{subject} pays overall, and {rest}."
        found = "Some customers respond more than others" if self._gain else "No group has proved to respond better"
        hope = "seems to pay, but a proof needs more" if self.profit.sign() > 0 else "is expected to pay, but may not"
        return Verdict.UNSURE, f"{overall(everyone, z)}. {found}, and the list {hope}."

    @cached_property
    def _overall(self) -> dict[str, Estimate]:
        """Each offer's profit for the average customer, with no help from a forecast, as a proof needs."""
        offers = enumerate(zip(self.design.offers, self.samples, self._prices.earnings, strict=True))
        return {offer.name: sample.mean(earnings, scale=self.scale(k)) for k, (offer, sample, earnings) in offers}

    @cached_property
    def _surest(self) -> str:
        """The offer that is likeliest to pay overall."""
        z = {name: one.value / one.error if one.known else -np.inf for name, one in self._overall.items()}
        return max(z, key=z.__getitem__)

    @cached_property
    def _gain(self) -> bool:
        """Whether the order has proved better than a random one: by a listed offer's lift, or by what it saves."""
        offers = zip(self.assessment["offers"], self.design.offers, self.counts.values(), strict=True)
        listed = [(own["z"], offer) for own, offer, count in offers if count]
        if any(z > self.threshold for z, _ in listed):
            return True
        # Where a discount or voucher makes sure buyers dear, the order can pay with the same lift for everyone.
        if not any(offer.discount or offer.voucher for _, offer in listed):
            return False
        priced, part = self._policy.priced, self._policy.parts(self.course.share).sum(0)
        return priced.sample.slope(priced.earnings, part, priced.scale).sign(self.threshold + POOLED_FOLDS) > 0

    @property
    def _beats_everyone(self) -> bool:
        return self.capped or self.profit.value > self.to_everyone[self.best_single].profit.value

    def _subject(self, among_several: str) -> str:
        return "The offer" if len(self.samples) == 1 else among_several

    def _one_offer(self, place: int, listed: np.ndarray, tested: np.ndarray) -> Course:
        return Course(self._prices, listed * np.int8(place + 1), self._prices.marked(place, tested))

    @cached_property
    def _prices(self) -> Prices:
        return Prices(self, self.forecast, self.ids)

    @cached_property
    def _allocation(self) -> Allocation:
        return allocate(self._prices.profit, self._prices.spend, self.design.cap)

    @cached_property
    def _policy(self) -> Policy:
        return self._prices.ranked(self._allocation.price)

    @cached_property
    def _order(self) -> tuple[np.ndarray, np.ndarray]:
        return best_offer(self._prices.profit, self._prices.spend, self._allocation.price)
