"""One offer against the hold-out, with customers ranked by its lift. Nothing here refits a model."""

from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.design.money import Money
from engine.errors import InputError
from engine.evaluation.decision import TESTED_ONLY, Advice, Decision, Verdict, advise, decide
from engine.evaluation.evidence import Evidence
from engine.evaluation.measure import MAIN
from engine.evaluation.metrics import part_in_top
from engine.evaluation.profit import SHARES, Priced, Profit, profit
from engine.evaluation.sample import Estimate, Sample, scaled


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Evidence):
    """Effects stay on the outcome's scale. The ranking, the gain, profit and the verdict follow which way is better."""

    named: str | None = None  # the offer asked for

    def __repr__(self) -> str:
        scope = "the audience" if self.representative else "the tested customers only"
        return f"<Evaluation of {scope}: {self.verdict}; effect {self.effect}>"

    @cached_property
    def place(self) -> int:
        """The offer's position: the one asked for, or else the one that earns most if sent to everyone."""
        return self.most_profitable() if self.named is None else self.design.place(self.named)

    @property
    def offer(self) -> str:
        return self.design.offers[self.place].name

    @property
    def money(self) -> Money:
        return self.design.money(self.place)

    @property
    def sample(self) -> Sample:
        return self.samples[self.place]

    @property
    def unlimited(self) -> Estimate:
        """The effect with the `limited` results counted in full."""
        return Estimate(*self._own["unlimited"].get(MAIN, astuple(self.effect)))

    @property
    def effect(self) -> Estimate:
        return self.effects[self.place]

    def top(self, share: float) -> Estimate:
        """The mean effect in the top `share` of the ranking."""
        if not 0 < share <= 1:
            raise InputError("The top share must be above 0 and at most 1: give 0.2 for the top 20%.")
        return Estimate.of(self.sample.means(self.sample["effect"], *self.sample.tops(np.array([share]))).iloc[0])

    @cached_property
    def targeting_gain(self) -> Estimate:
        """The Qini area: what the ranking adds to a random one per customer, averaged over every cut-off.

        The folds give its size. The forward test says whether zero is ruled out.
        """
        sample, z = self.sample, self._own["z"]
        if not self.effect.known:
            return Estimate()
        lead = 0.5 - (sample["start"] + sample["end"]) / 2
        size = float(np.average(abs(lead), weights=sample["weight"]))
        area = sample.mean(sample["effect"] - self.effect.value, lead) * (size * self.money.sign)
        if z > self.threshold and area.value > 0:
            return Estimate(area.value, max(area.low, area.value * (1 - self.threshold / z)), area.high)
        return Estimate(area.value, min(area.low, 0.0), area.high)

    @cached_property
    def curve(self) -> pd.DataFrame:
        """The uplift curve: value, low and high of the effect in each top `share`, and the model's `forecast` of it."""
        measured = self.sample.means(self.sample["effect"], *self.sample.tops(SHARES))
        return measured.assign(share=SHARES, forecast=self._own["forecast"])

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
        forecast = np.diff((self._own["forecast"] * SHARES)[9::10], prepend=0) * 10
        return measured.assign(decile=range(1, 11), forecast=forecast)

    @property
    def history(self) -> pd.DataFrame:
        """By `round`: `results` so far, forecasts for `everyone` and the `top` fifth, and how much of it was `kept`."""
        return self._own["history"]

    @property
    def segments(self) -> pd.DataFrame:
        """Each `segment`, best first, with its `customers` and its effect, measured on rows that did not find it.

        `reading` is 1 if the offer clearly helps there, -1 if it clearly harms, and otherwise 0.
        """
        found, sign = self._own["segments"], self.money.sign
        measured = self.sample.means(self.sample["effect"], np.eye(len(found), len(found) + 1), self._own["segment"])
        frame = found.assign(customers=(found["share"] * self.customers).round().astype(int)).join(measured)
        frame["reading"] = [sign * Estimate.of(line).sign() for _, line in measured.iterrows()]
        return frame.sort_values("value", ascending=sign < 0, ignore_index=True)

    @property
    def drivers(self) -> pd.DataFrame:
        """The features and products that go with the model's ranking: `kind`, `name`, `strength`, `detail`."""
        return self._own["drivers"]

    @cached_property
    def profit(self) -> Profit:
        """Profit by cut-off, with the curve's affordable peak as the best one."""
        return profit(self._priced, self.money.cap, self.customers)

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
        signal, weight = self._priced.earnings, sample["weight"] / max(1, sample["weight"].sum())

        def total(part: np.ndarray) -> Estimate:
            return sample.mean(signal, part, self._priced.scale) * (float(abs(part) @ weight) * self.customers)

        theirs, gap = total(marked), total(part_in_top(sample["start"], sample["end"], profit.share) - marked)
        return float(marked @ weight), theirs, profit.margin_over(theirs, gap)

    @cached_property
    def decision(self) -> Decision:
        if self.obstacle:
            return Decision(Verdict.UNSURE, self.obstacle)
        if self.effect.known and not self.representative:
            return Decision(Verdict.UNSURE, TESTED_ONLY)
        return decide(self.profit, self.targeting_gain.low > 0, self.threshold)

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
    def _own(self) -> dict[str, Any]:
        return self.assessment["offers"][self.place]

    @cached_property
    def _priced(self) -> Priced:
        expected = self.expected(self.place, self._own["unseen"].astype(float))
        return Priced(self.sample, self.earnings(self.place), self.scale(self.place), *expected)
