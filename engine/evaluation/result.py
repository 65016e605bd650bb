"""The light half of an evaluation: every answer, from an assessment, without refitting anything."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.design.money import Money
from engine.errors import InputError
from engine.evaluation.decision import Advice, Decision, Verdict, advise, decide, threshold
from engine.evaluation.metrics import part_in_top
from engine.evaluation.profit import SHARES, Profit, earnings, profit
from engine.evaluation.sample import Estimate, Sample, scaled

PENDING = 0.1  # the share of tested customers without a result above which the picture is incomplete


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """Effects are per customer, in the outcome's units. They hold for the audience if `representative`."""

    assessment: dict[str, Any]
    money: Money = field(default_factory=Money)
    rounds: int = 1  # planned
    rounds_left: int = 0  # not yet sent
    pending: int = 0  # tested customers still without a result
    leaks: dict[str, str] = field(default_factory=dict)  # features left out of the models, and why

    def __repr__(self) -> str:
        scope = "the audience" if self.representative else "the tested customers only"
        return f"<Evaluation of {scope}: {self.verdict}; effect {self.effect}>"

    @cached_property
    def sample(self) -> Sample:
        return Sample(**self.assessment["sample"])

    @property
    def representative(self) -> bool:
        """Whether the figures speak for the whole audience, rather than for the tested customers alone."""
        return self.assessment["representative"]

    @property
    def binary(self) -> bool:
        return self.assessment["binary"]

    @property
    def revenue(self) -> bool:
        """Whether the outcome looks like money, rather than yes/no or a count of orders."""
        return self.assessment["revenue"]

    @property
    def results(self) -> int:
        return self.assessment["results"]

    @property
    def customers(self) -> int:
        """How many customers the figures speak for."""
        return self.assessment["customers"] if self.representative else len(self.sample.rows)

    @cached_property
    def effect(self) -> Estimate:
        return self.top(1)

    def top(self, share: float) -> Estimate:
        """The mean effect in the top `share` of the ranking."""
        if not 0 < share <= 1:
            raise InputError("The top share must be above 0 and at most 1: give 0.2 for the top 20%.")
        return Estimate.of(self.sample.means(self.sample["effect"], *self.sample.tops(np.array([share]))).iloc[0])

    @cached_property
    def targeting_gain(self) -> Estimate:
        """The Qini area: what the ranking adds to a random one per customer, averaged over every cut-off.

        The audit sample gives its size. The forward test, which uses all later rows, says whether zero is ruled out.
        """
        sample, z = self.sample, self.assessment["z"]
        if not self.effect.known:
            return Estimate()
        lead = 0.5 - (sample["start"] + sample["end"]) / 2
        size = float(np.average(abs(lead), weights=sample["weight"]))
        area = sample.mean(sample["effect"] - self.effect.value, lead) * size
        if z > self._threshold and area.value > 0:
            return Estimate(area.value, max(area.low, area.value * (1 - self._threshold / z)), area.high)
        return Estimate(area.value, min(area.low, 0.0), area.high)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The uplift curve: value, low and high of the effect in each top `share`, and the model's `forecast` of it."""
        measured = self.sample.means(self.sample["effect"], *self.sample.tops(SHARES))
        return measured.assign(share=SHARES, forecast=self.assessment["forecast"])

    @property
    def qini(self) -> pd.DataFrame:
        """The same as totals over the audience, with what a `random` ranking would give."""
        reach = SHARES * self.customers
        return scaled(self.curve, reach).assign(
            forecast=self.curve["forecast"] * reach, random=self.effect.value * reach
        )

    @property
    def deciles(self) -> pd.DataFrame:
        """Value, low, high and forecast of the effect in each tenth; `decile` 1 ranks highest."""
        parts, group = self.sample.tops(SHARES[9::10])
        measured = self.sample.means(self.sample["effect"], np.diff(parts, axis=0, prepend=0), group)
        forecast = np.diff((self.assessment["forecast"] * SHARES)[9::10], prepend=0) * 10
        return measured.assign(decile=range(1, 11), forecast=forecast)

    @property
    def history(self) -> pd.DataFrame:
        """By `round`: `results` so far, forecasts for `everyone` and the `top` fifth, and how much of it was `kept`."""
        return self.assessment["history"]

    @property
    def segments(self) -> pd.DataFrame:
        """Each `segment` with its `customers` and its effect, measured on rows that played no part in finding it."""
        found = self.assessment["segments"]
        measured = self.sample.means(self.sample["effect"], np.eye(len(found), len(found) + 1), self.sample["segment"])
        frame = found.assign(customers=(found["share"] * self.customers).round().astype(int)).join(measured)
        return frame.sort_values("value", ascending=False, ignore_index=True)

    @property
    def drivers(self) -> pd.DataFrame:
        """The features and products that go with the model's ranking: `kind`, `name`, `strength`, `detail`."""
        return self.assessment["drivers"]

    @cached_property
    def checks(self) -> pd.DataFrame:
        """`check`, `status` (ok, warning or failed) and `text`."""
        waiting = f"{self.pending:,} tested customers have no result yet. They are left out, never counted as zero."
        if self.incomplete:
            waiting += " If results arrive sooner for buyers, the figures are off until the rest are in."
        scope = (
            f"{len(self.sample.rows):,} tested customers stand for the audience, whatever the model chose."
            if self.representative
            else "The figures speak for the tested customers only: too few were drawn at random from the audience."
        )
        lines = [
            (
                "Results in",
                "warning" if self.incomplete else "ok",
                waiting if self.pending else "No result is pending.",
            ),
            ("Speaks for everyone", "ok" if self.representative else "warning", scope),
            *(("Column left out", "warning", f"'{name}': {why}") for name, why in self.leaks.items()),
        ]
        design = self.assessment["checks"]
        return pd.concat([design, pd.DataFrame(lines, columns=design.columns)], ignore_index=True)

    @cached_property
    def profit(self) -> Profit:
        """Profit by cut-off, with the curve's affordable peak as the best one."""
        return profit(self.sample, self.money, self.customers)

    @property
    def recommended(self) -> Profit:
        """The same with the verdict's cut-off as the best one: a peak that the evidence does not support is noise."""
        if self.verdict == Verdict.UNSURE:
            return self.profit
        return replace(self.profit, share=self.decision.share, best=self.decision.profit)

    def compare(self, marks: np.ndarray) -> tuple[float, Estimate, Estimate]:
        """The share that another rule sends to, its profit, and how much more the best cut-off earns.

        `marks` says for each of `sample["row"]` whether that rule sends to them.
        """
        sample, profit, marked = self.sample, self.recommended, np.asarray(marks, float)
        signal, weight = earnings(sample, self.money), sample["weight"] / max(1, sample["weight"].sum())

        def total(part: np.ndarray) -> Estimate:
            return sample.mean(signal, part, self.money.margin) * (float(abs(part) @ weight) * self.customers)

        theirs, gap = total(marked), total(part_in_top(sample["start"], sample["end"], profit.share) - marked)
        return float(marked @ weight), theirs, profit.margin_over(theirs, gap)

    @cached_property
    def decision(self) -> Decision:
        failed = self.checks[self.checks["status"] == "failed"]
        if len(failed):
            return Decision(Verdict.UNSURE, failed["text"].iloc[0])
        if self.effect.known and not self.representative:
            reason = "These results speak for the tested customers only. Run a round with an audit sample for the rest."
            return Decision(Verdict.UNSURE, reason)
        return decide(self.profit, self.targeting_gain.low > 0, self._threshold)

    @property
    def verdict(self) -> Verdict:
        return self.decision.verdict

    @property
    def advice(self) -> Advice:
        """Whether to stop testing, and why."""
        if self.incomplete:
            return Advice(False, f"Wait for the {self.pending:,} pending results before deciding.")
        kept = self.history["kept"].iloc[-1] if len(self.history) else np.nan
        return advise(self.decision, self.profit, kept, self.finished)

    @property
    def finished(self) -> bool:
        """Whether the plan has no round left, or the audience nobody left to test."""
        return self.rounds_left == 0 or self.assessment["untested"] <= self.pending

    @property
    def incomplete(self) -> bool:
        """Whether so many results are pending that it is too early to decide."""
        return self.pending > PENDING * (self.pending + self.results)

    @property
    def _threshold(self) -> float:
        return threshold(self.rounds, last_look=self.finished and not self.incomplete)
