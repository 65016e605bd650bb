"""Means over any group of the audience, with 95% intervals, from the tested customers who stand for it.

Row i has a sampling weight w_i, a signal s_i whose expectation is the quantity wanted (see `signals`), and a part c_i
in the group, which is negative to subtract. The estimate is the weighted (Hajek) mean

    m = sum(c w s) / M,    M = sum(|c| w).

Its variance is taken arm by arm, between the sandwich estimate S and the value P that the whole sample's residual
variance predicts. With r_i the signed inverse chance of the row's arm, k the residuals' kurtosis and n the arm's
effective number of rows in the group:

    S = sum(w^2 (c s - |c| m)^2)
    P = sum(w^2 c^2 r^2) x residual variance
    D = sum over arms of (P - S) k / (k + n)
    Var(m) = (sum over arms of S + max(D, D / 2)) / M^2 x F x design effect x N / (N - parameters fitted)

F allows for the correlation between folds, and the design effect for customers with a row in several rounds. The
interval is Student's, with the arms' harmonic mean size and quantile t.

A few offers that met few buyers show both a low mean and a low variance, and a large hold-out does not offset that. So
on the side to which m is skewed, the variance is taken at the interval's end, as in Wilson's interval:

    (end - m)^2 = t^2 (Var(m) + g |end - m|),    g = A |third cumulant of m| / Var(m)
    A = |sum(w^3 r^3)| / sum(w^3 |r|^3) x the group's share of the rows

A is near zero for equal arms, whose skews cancel, and for a small group, which P already guards.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from engine.evaluation.metrics import part_in_top

UPPER = 0.975  # the quantile at the top of a 95% interval
Z95 = float(ndtri(UPPER))
LEAST_ROWS = 3  # in each arm of a group, below which nothing is said of it
EXCESS_REMOVED = 0.5  # of a group's variance above the pooled one: it may be luck, or its customers may spend more
EXTREME_RANK = 0.001  # ranks nearer an end than this count as this, which keeps normal scores finite
ROUNDING = 1e-9
LEAST_PRICED, LARGE_OUTCOMES = 100, 10  # rows in each arm, and large outcomes among them, to price a group on its own
ALWAYS_PRICED = 0.1  # a top share this large is priced on its own, however small the test


@dataclass(frozen=True)
class Estimate:
    """A measured figure and its 95% interval. With too few results, the value is NaN and the interval endless."""

    value: float = np.nan
    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def of(cls, row: pd.Series) -> "Estimate":
        return cls(float(row["value"]), float(row["low"]), float(row["high"]))

    @property
    def known(self) -> bool:
        return not np.isnan(self.value)

    @property
    def error(self) -> float:
        """The standard error that the interval implies."""
        return (self.high - self.low) / (2 * Z95)

    def widened(self, comparisons: int) -> "Estimate":
        """With an interval such that this many of them all hold together 95% of the time (Bonferroni)."""
        if not self.known:
            return self
        stretch = float(ndtri(1 - (1 - UPPER) / max(1, comparisons))) / Z95
        return Estimate(self.value, *(self.value + (end - self.value) * stretch for end in (self.low, self.high)))

    def __mul__(self, factor: float) -> "Estimate":
        if factor == 0:
            return NOTHING
        return Estimate(self.value * factor, *sorted((self.low * factor, self.high * factor)))

    def differs(self, other: "Estimate") -> int:
        """1 or -1 if this figure is clearly above or below an independent one, and otherwise 0."""
        gap, half = self.value - other.value, np.hypot(self.high - self.low, other.high - other.low) / 2
        return Estimate(gap, gap - half, gap + half).sign()

    def sign(self, z: float = Z95) -> int:
        """1 or -1 if the figure is `z` standard errors clear of zero, and otherwise 0."""
        stretch = z / Z95
        above, below = self.value > (self.value - self.low) * stretch, -self.value > (self.high - self.value) * stretch
        return int(above) - int(below)


NOTHING = Estimate(0.0, 0.0, 0.0)


def scaled(estimates: pd.DataFrame, factor: np.ndarray | float) -> pd.DataFrame:
    """A frame of estimates times a positive factor."""
    return estimates.assign(**{name: estimates[name] * factor for name in ("value", "low", "high")})


def normal_score(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """A place in the ranking on the scale of a standard normal, highest first."""
    return -ndtri(np.clip((start + end) / 2, EXTREME_RANK, 1 - EXTREME_RANK))


@dataclass(frozen=True)
class Groups:
    """Several groups at once. Rows that are alike in all of them share a cell, so sums run over cells, not rows."""

    parts: np.ndarray  # groups x cells: c in the equations
    cell: np.ndarray  # of each row

    def total(self, values: np.ndarray, by: np.ndarray) -> np.ndarray:
        """For each group, the sum of the rows' `values` times `by`, which is some function of `parts`."""
        return by @ np.bincount(self.cell, values, self.parts.shape[1])


@dataclass(frozen=True, eq=False)
class Sample:
    rows: dict[str, np.ndarray]  # weight, inverse (r), start and end in the ranking, and any others
    residual_variance: float  # of the outcome about its prediction
    kurtosis: float  # of those residuals: about the number of rows that it takes to meet one large outcome
    fitted: int  # parameters used up in adjusting the outcomes
    design_effect: float = 1.0
    instability: float = 0.0  # the share of the ranking's variance that is sampling error from these same rows

    def __getitem__(self, column: str) -> np.ndarray:
        return self.rows[column]

    def __len__(self) -> int:
        return len(self["weight"])

    @property
    def least_share(self) -> float:
        """The smallest top share with results enough to be priced on its own."""
        needed = max(LEAST_PRICED, LARGE_OUTCOMES * self.kurtosis)
        return min(ALWAYS_PRICED, needed / max(1, min(int(arm.sum()) for arm in self._arms)))

    def averages(self, values: np.ndarray, parts: np.ndarray, cell: np.ndarray) -> np.ndarray:
        """Each group's weighted mean of values that carry no noise, such as forecasts. NaN for an empty group."""
        groups = Groups(parts, cell)
        with np.errstate(invalid="ignore"):
            return groups.total(self["weight"] * values, parts) / groups.total(self["weight"], abs(parts))

    def slope(self, signal: np.ndarray, on: np.ndarray, scale: float = 1.0) -> Estimate:
        """The regression coefficient of a signal on values without noise."""
        if not len(self) or np.ptp(on) == 0:
            return Estimate()
        weight = self["weight"] / self["weight"].sum()
        centred = on - weight @ on
        return self.mean(signal - weight @ signal, centred, scale) * float(
            weight @ abs(centred) / (weight @ centred**2)
        )

    def tops(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `parts` and `cell` of the `Groups` that are each of the rising top `shares`."""
        start, end = self["start"], self["end"]
        first = shares.searchsorted(start, "right").clip(max=len(shares) - (shares[-1] >= 1))
        cut = first < shares.searchsorted(end, "left")  # tied with others, and a share falls inside the tie
        tie = -1 - start - np.pi * end  # a key for the span that no other span or share has
        _, example, cell = np.unique(np.where(cut, tie, first), True, True)
        whole = np.arange(len(shares))[:, None] >= first[example]
        inside = np.array([part_in_top(start[example], end[example], share) for share in shares])
        return np.where(cut[example], inside, whole), cell

    def mean(self, signal: np.ndarray, part: np.ndarray | None = None, scale: float = 1.0) -> Estimate:
        """The mean over everyone, or over one group, given as each row's `part` in it."""
        parts = np.ones((1, 1)) if part is None else np.asarray(part, float)[None]
        cell = np.zeros(len(self), int) if part is None else np.arange(len(self))
        return Estimate.of(self.means(signal, parts, cell, scale).iloc[0])

    def means(self, signal: np.ndarray, parts: np.ndarray, cell: np.ndarray, scale: float = 1.0) -> pd.DataFrame:
        """Value, low and high for each of the `Groups`. `scale` is how far the signal moves for one unit of outcome."""
        groups, weight = Groups(parts, cell), self["weight"]
        with np.errstate(divide="ignore", invalid="ignore"):
            mass, mean = groups.total(weight, abs(parts)), self.averages(signal, parts, cell)
            sizes = np.array([self._effective_size(groups, arm) for arm in self._arms])
            sandwich = np.array([self._sandwich_variance(groups, arm, signal, mean) for arm in self._arms])
            pooled = np.array([self._pooled_variance(groups, arm) for arm in self._arms]) * scale**2
            variance = self._blended_variance(sandwich, pooled, sizes) / mass**2
            variance *= self._fold_inflation(groups) * self.design_effect * len(self) / max(1, len(self) - self.fitted)
            cumulant = self._asymmetry(groups) * self._third_cumulant(groups, signal, mean) / mass**3
            return _intervals(mean, variance, cumulant, sizes)

    @cached_property
    def _arms(self) -> tuple[np.ndarray, np.ndarray]:
        return self["inverse"] > 0, self["inverse"] < 0

    @cached_property
    def _squared_influence(self) -> np.ndarray:
        """(w r)^2: how much of a row's residual variance reaches a total."""
        return (self["weight"] * self["inverse"]) ** 2

    @cached_property
    def _normal_score(self) -> np.ndarray:
        return normal_score(self["start"], self["end"])

    def _effective_size(self, groups: Groups, arm: np.ndarray) -> np.ndarray:
        """Kish's n: the number of equally weighted rows that would be as precise."""
        weight = arm * self["weight"]
        return groups.total(weight, abs(groups.parts)) ** 2 / groups.total(weight**2, groups.parts**2)

    def _sandwich_variance(self, groups: Groups, arm: np.ndarray, signal: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """S, with the square multiplied out."""
        squared, parts = arm * self["weight"] ** 2, groups.parts
        squares = groups.total(squared * signal**2, parts**2) + mean**2 * groups.total(squared, parts**2)
        return squares - 2 * mean * groups.total(squared * signal, parts * abs(parts))

    def _third_cumulant(self, groups: Groups, signal: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """sum(w^3 (c s - |c| m)^3), with the cube multiplied out."""
        weight, parts = self["weight"], groups.parts
        term, signed, total = weight * weight * weight, parts * parts * parts, np.zeros(len(parts))
        for factor, by in (-(mean**3), abs(signed)), (3 * mean**2, signed), (-3 * mean, abs(signed)), (1, signed):
            total, term = total + factor * groups.total(term, by), term * signal
        return total

    def _asymmetry(self, groups: Groups) -> np.ndarray:
        """A."""
        weight, cubes = self["weight"], self._squared_influence * self["weight"] * self["inverse"]
        share = groups.total(weight, abs(groups.parts)) ** 2 / groups.total(weight, groups.parts**2) / weight.sum()
        return share * abs(cubes.sum()) / abs(cubes).sum()

    def _pooled_variance(self, groups: Groups, arm: np.ndarray) -> np.ndarray:
        """P."""
        return groups.total(arm * self._squared_influence, groups.parts**2) * self.residual_variance

    def _blended_variance(self, sandwich: np.ndarray, pooled: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """S + max(D, D / 2). A small group may have met no large outcome yet, and would look too certain."""
        shortfall = ((pooled - sandwich) * self.kurtosis / (self.kurtosis + sizes)).sum(0)
        return (sandwich.sum(0) + np.maximum(shortfall, EXCESS_REMOVED * shortfall)).clip(0)

    def _fold_inflation(self, groups: Groups) -> np.ndarray:
        """F = 1 + instability x the squared correlation between being in the group and the ranking.

        Each fold's outcomes helped to rank the other folds, so the folds' errors lean the same way.
        """
        if not self.instability:
            return np.ones(len(groups.parts))
        weight, influence = self["weight"], self._squared_influence
        covariance = groups.total(weight * self._normal_score, groups.parts) / weight.sum()
        return 1 + self.instability * covariance**2 * influence.sum() / groups.total(influence, groups.parts**2)


def _intervals(mean: np.ndarray, variance: np.ndarray, cumulant: np.ndarray, sizes: np.ndarray) -> pd.DataFrame:
    """Endless where an arm has too few rows. `sizes` is arms x groups."""
    t = stdtrit(4 / (1 / sizes).sum(0) - 2, UPPER)
    known = (sizes.min(0) >= LEAST_ROWS - ROUNDING) & np.isfinite(variance)
    growth = np.where(variance > 0, t**2 / 2 * cumulant / variance, 0)
    below, above = (side + np.sqrt(side**2 + t**2 * variance) for side in ((-growth).clip(0), growth.clip(0)))
    ends = {"low": np.where(known, mean - below, -np.inf), "high": np.where(known, mean + above, np.inf)}
    return pd.DataFrame({"value": np.where(known, mean, np.nan), **ends})
