"""Profit against the share targeted, and the best cut-off without the luck of having picked it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.evaluation.sample import NOTHING, Z95, Estimate, Sample, scaled

SHARES = np.arange(1, 101) / 100
JITTER = 0.5  # picking with this much extra noise is like picking on four fifths of the rows
WALKS = 1000  # simulated errors of the curve, each also used with its sign turned
# Only the forecast can say how a list differs from the group measured for it. Forecasts overshoot at the very top, so
# this much of that step is taken, with this much of it as a standard error.
STEP_TAKEN, STEP_ERROR = 0.5, 0.7


@dataclass(frozen=True)
class Priced:
    """Ranked, tested customers, with what an offer to each earns."""

    sample: Sample
    earnings: np.ndarray  # each row's own noisy reading
    scale: float  # how far that moves for one unit of outcome
    forecast: np.ndarray  # the profit that a model which never saw the row expects
    spend: np.ndarray  # the spend that it expects

    def tops(self, shares: np.ndarray) -> pd.DataFrame:
        """For one customer in each top share: value, low and high as measured, and the `forecast` of the same.

        A share too small to measure gives way to the least that is not.
        """
        wider, place = np.unique(np.maximum(shares, self.sample.least_share), return_inverse=True)
        groups = self.sample.tops(wider)
        measured = self.sample.means(self.earnings, *groups, self.scale)
        return measured.assign(forecast=self.sample.averages(self.forecast, *groups)).iloc[place].reset_index(drop=True)

    def expected(self, values: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The mean of forecast `values` in each top share. One that holds no tested customer takes the next one's."""
        return pd.Series(self.sample.averages(values, *self.sample.tops(shares))).bfill().fillna(0).to_numpy()


def extrapolated(measured: pd.DataFrame, forecast: np.ndarray) -> pd.DataFrame:
    """Move `Priced.tops` to groups whose forecast differs from the measured groups' (a difference estimator)."""
    step = forecast - measured["forecast"].fillna(0)
    half = np.hypot((measured["high"] - measured["low"]) / 2, Z95 * STEP_ERROR * step)
    value = measured["value"] + STEP_TAKEN * step
    return pd.DataFrame({"value": value, "low": value.fillna(0) - half, "high": value.fillna(0) + half})


@dataclass(frozen=True)
class Profit:
    """Totals for the whole audience, against sending to nobody."""

    curve: pd.DataFrame  # share, value, low, high, spending, affordable
    share: float  # the best affordable cut-off; 0 if none pays
    best: Estimate  # the profit there, less the luck of having picked it
    limit: float  # the largest share that the cap allows
    against_everyone: pd.DataFrame  # by share: value, low and high of what leaving the others out saves

    def at(self, share: float) -> Estimate:
        """The profit at the nearest cut-off. One that is affordable loses the same share to luck as the best one."""
        point = self.curve.iloc[abs(self.curve["share"] - share).argmin()]
        if point["share"] in (0, 1) or not point["affordable"]:
            return Estimate.of(point)
        if point["share"] == self.share:
            return self.best
        peak = self.curve.loc[self.curve["affordable"], "value"].max()
        return lowered(Estimate.of(point), max(0.0, point["value"]) * (1 - self.best.value / peak) if peak > 0 else 0)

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


def profit(priced: Priced, cap: float | None, customers: int) -> Profit:
    sample, limit = priced.sample, _limit(priced, cap, customers)
    shares = np.union1d(SHARES, [limit] if limit else [])
    curve = scaled(extrapolated(priced.tops(shares), priced.expected(priced.forecast, shares)), shares * customers)
    curve = curve.assign(share=shares, spending=_spending(priced, shares, customers), affordable=shares <= limit)
    nobody = pd.DataFrame([vars(NOTHING) | {"share": 0.0, "spending": 0.0, "affordable": True}])
    curve = pd.concat([nobody, curve], ignore_index=True)[list(nobody)]

    options = curve[curve["affordable"] & curve["value"].notna()]
    peak = options.loc[options["value"].idxmax()]
    parts, cell = sample.tops(shares)
    left_out = scaled(sample.means(-priced.earnings, 1 - parts[:-1], cell, priced.scale), (1 - shares[:-1]) * customers)
    # Cut-offs that are priced from one and the same group leave no luck to pick.
    picked = sample.least_share < limit and 0 < peak["share"] < 1
    best = lowered(Estimate.of(peak), _luck(options) if picked else 0)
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
    steps = np.random.default_rng(0).normal(size=(WALKS, len(value))) * np.sqrt(np.diff(variance, prepend=0))
    error = np.r_[steps, -steps].cumsum(1)
    pick = (value + JITTER * error).argmax(1)
    return max(0.0, float(value.max() - (value[pick] - error[np.arange(len(pick)), pick] / JITTER).mean()))


def _spending(priced: Priced, shares: np.ndarray, customers: int) -> np.ndarray:
    """The expected spend on each top share, on one rising line."""
    totals = np.maximum.accumulate(priced.expected(priced.spend, SHARES) * SHARES * customers)
    return np.interp(shares, np.r_[0, SHARES], np.r_[0, totals])


def _limit(priced: Priced, cap: float | None, customers: int) -> float:
    """The largest share whose expected spend is within the cap, in whole customers."""
    if cap is None or customers == 0:
        return 1.0
    shares = np.r_[0, SHARES]
    totals = _spending(priced, shares, customers)
    if totals[-1] <= cap:
        return 1.0
    return float(np.floor(np.interp(cap, totals, shares) * customers + 1e-6) / customers)
