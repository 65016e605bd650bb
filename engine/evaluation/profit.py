"""Profit against the share targeted, and the best cut-off without the luck of having picked it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.design.money import Money
from engine.evaluation.sample import Z95, Estimate, Sample, scaled

SHARES = np.arange(1, 101) / 100
NOTHING = Estimate(0.0, 0.0, 0.0)
JITTER = 0.5  # picking with this much extra noise is like picking on four fifths of the rows


@dataclass(frozen=True)
class Profit:
    """Totals for the whole audience, against sending to nobody."""

    curve: pd.DataFrame  # share, value, low, high, spending, affordable
    share: float  # the best affordable cut-off; 0 if none pays
    best: Estimate  # the profit there, less the luck of having picked it
    limit: float  # the largest share that the cap allows
    against_everyone: pd.DataFrame  # by share: value, low and high of what leaving the others out saves

    def at(self, share: float) -> Estimate:
        """The profit at the nearest cut-off. One that is affordable is never quoted above the best one."""
        point = self.curve.iloc[abs(self.curve["share"] - share).argmin()]
        if point["share"] in (0, 1) or not point["affordable"]:
            return Estimate.of(point)
        if point["share"] == self.share:
            return self.best
        return lowered(Estimate.of(point), max(0.0, point["value"] - self.best.value))

    @property
    def everyone(self) -> Estimate:
        return self.at(1)

    @property
    def over_everyone(self) -> Estimate:
        """How much more the best cut-off earns than sending to everyone."""
        if self.share in (0, 1):
            return self.everyone * (self.share - 1)
        return self.margin_over(self.everyone, Estimate.of(self.against_everyone.loc[self.share]))

    def margin_over(self, other: Estimate, gap: Estimate) -> Estimate:
        """Move a `gap`, measured on those whom two choices treat differently, to match their quoted profits."""
        return lowered(gap, gap.value - (self.best.value - other.value))


def earnings(sample: Sample, money: Money) -> np.ndarray:
    """Each row's reading of what contacting such a customer earns."""
    return money.margin * sample["effect"] - money.spending(sample["offered"], sample["buyers"])


def profit(sample: Sample, money: Money, customers: int) -> Profit:
    limit = _limit(sample, money, customers)
    shares = np.union1d(SHARES, [limit] if limit else [])
    signal, (parts, group) = earnings(sample, money), sample.tops(shares)
    curve = scaled(sample.means(signal, parts, group, money.margin), shares * customers)
    spending = _spending(sample, money, shares)["value"] * shares * customers
    curve = curve.assign(share=shares, spending=spending, affordable=shares <= limit)
    nobody = pd.DataFrame([vars(NOTHING) | {"share": 0.0, "spending": 0.0, "affordable": True}])
    curve = pd.concat([nobody, curve], ignore_index=True)[list(nobody)]

    options = curve[curve["affordable"] & curve["value"].notna()]
    peak = options.loc[options["value"].idxmax()]
    left_out = scaled(sample.means(-signal, 1 - parts[:-1], group, money.margin), (1 - shares[:-1]) * customers)
    best = lowered(Estimate.of(peak), _luck(options) if 0 < peak["share"] < 1 else 0)
    return Profit(curve, float(peak["share"]), best, limit, left_out.set_index(shares[:-1]))


def lowered(estimate: Estimate, luck: float) -> Estimate:
    """Take luck off an estimate. The luck is itself uncertain, so the interval's top stays."""
    if np.isnan(luck):
        return Estimate()
    return Estimate(estimate.value - luck, estimate.low - luck, estimate.high - min(luck, 0))


def _luck(curve: pd.DataFrame) -> float:
    """How far the curve's peak overstates the profit there.

    The curve's error is a random walk. With a fresh copy e of it, curve + a e and curve - e / a are independent, so a
    cut-off picked on the first is priced fairly by the second: cross-validation, averaged over every split.
    """
    value = curve["value"].to_numpy()
    variance = np.maximum.accumulate(((curve["high"] - curve["low"]).to_numpy() / (2 * Z95)) ** 2)
    steps = np.random.default_rng(0).normal(size=(1000, len(value))) * np.sqrt(np.diff(variance, prepend=0))
    error = np.r_[steps, -steps].cumsum(1)
    pick = (value + JITTER * error).argmax(1)
    return max(0.0, float(value.max() - (value[pick] - error[np.arange(len(pick)), pick] / JITTER).mean()))


def _spending(sample: Sample, money: Money, shares: np.ndarray) -> pd.DataFrame:
    signal = money.spending(sample["offered"], sample["buyers"])
    return sample.means(signal, *sample.tops(shares), scale=money.discount / 2)


def _limit(sample: Sample, money: Money, customers: int) -> float:
    """The largest share whose cost stays under the cap even at the top of its interval, in whole customers."""
    if money.cap is None or customers == 0:
        return 1.0
    each = _spending(sample, money, SHARES)["high"].replace(np.inf, np.nan).bfill().fillna(money.contact_cost)
    reach = money.cap / (each.to_numpy().clip(max(money.contact_cost, 1e-12)) * customers)
    short = np.flatnonzero(reach < SHARES)
    if not len(short):
        return 1.0
    return float(np.floor(max(reach[short[0]], short[0] / 100) * customers + 1e-6) / customers)
