"""Means over any group of the audience, with 95% intervals, from the tested customers who stand for it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from engine.evaluation.metrics import part_in_top

Z95 = float(ndtri(0.975))
LEAST_ROWS = 3  # in each arm of a group, below which nothing is said of it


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

    def __mul__(self, factor: float) -> "Estimate":
        if factor == 0:
            return Estimate(0.0, 0.0, 0.0)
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


def scaled(estimates: pd.DataFrame, factor: np.ndarray | float) -> pd.DataFrame:
    """A frame of estimates times a positive factor."""
    return estimates.assign(**{name: estimates[name] * factor for name in ("value", "low", "high")})


def normal_score(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """A place in the ranking on the scale of a standard normal, highest first."""
    return -ndtri(np.clip((start + end) / 2, 0.001, 0.999))


@dataclass(frozen=True, eq=False)
class Sample:
    rows: pd.DataFrame  # row, treated, weight, start and end in the ranking, and the columns of `signals`
    noise: float  # variance of the outcome about its prediction
    tails: float  # its kurtosis: about the number of rows that it takes to meet one large outcome
    fitted: int  # parameters used up in adjusting the outcomes
    wobble: float  # the share of the ranking's variance that is down to these rows' luck

    def __getitem__(self, column: str) -> np.ndarray:
        return self.rows[column].to_numpy()

    @cached_property
    def _standing(self) -> np.ndarray:
        return normal_score(self["start"], self["end"])

    def tops(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `parts` and `group` that pick out each of the rising top `shares`, merging rows that go together."""
        start, end = self["start"], self["end"]
        first = shares.searchsorted(start, "right").clip(max=len(shares) - (shares[-1] >= 1))
        cut = first < shares.searchsorted(end, "left")  # tied with others, and a share falls inside the tie
        _, example, group = np.unique(np.where(cut, -1 - start - np.pi * end, first), True, True)
        whole = np.arange(len(shares))[:, None] >= first[example]
        inside = np.array([part_in_top(start[example], end[example], share) for share in shares])
        return np.where(cut[example], inside, whole), group

    def mean(self, signal: np.ndarray, part: np.ndarray | float = 1.0, scale: float = 1.0) -> Estimate:
        """The mean over one group, given as each row's `part` in it."""
        count = len(signal)
        return Estimate.of(self.means(signal, np.ones((1, count)) * part, np.arange(count), scale).iloc[0])

    def means(self, signal: np.ndarray, parts: np.ndarray, group: np.ndarray, scale: float = 1.0) -> pd.DataFrame:
        """Value, low and high for each line of `parts`, in which a row counts `parts[line, group[row]]` times.

        A negative part subtracts. `scale` is how far the signal moves for one unit of outcome.
        """
        weight, treated, size, square = self["weight"], self["treated"], abs(parts), parts**2

        def total(by: np.ndarray, values: np.ndarray) -> np.ndarray:
            return by @ np.bincount(group, values, parts.shape[1])

        with np.errstate(divide="ignore", invalid="ignore"):
            mass = total(size, weight)
            value = total(parts, weight * signal) / mass
            variance, shortfall, counts = np.zeros(len(parts)), np.zeros(len(parts)), []
            exposure = (weight * self["lever"]) ** 2
            for arm in (treated, ~treated):
                own = arm * weight**2
                counts.append(total(size, arm * weight) ** 2 / total(square, own))
                seen = total(square, own * signal**2) + value**2 * total(square, own)
                seen -= 2 * value * total(parts * size, own * signal)
                # A small group may have met no large outcome yet, and would look more certain than it is.
                usual = total(square, arm * exposure) * self.noise * scale**2
                shortfall += (usual - seen) * self.tails / (self.tails + counts[-1])
                variance += seen
            # It may also have met one by luck, but that is only half believed: its customers may really spend more.
            variance = (variance + np.maximum(shortfall, shortfall / 2)).clip(0) / mass**2
            # Each fold's outcomes helped to rank the other folds, so the folds' errors lean the same way.
            tilt = total(parts, weight * self._standing) / weight.sum()
            variance *= 1 + self.wobble * tilt**2 * exposure.sum() / total(square, exposure)
            variance *= len(weight) / max(1, len(weight) - self.fitted)
            freedom = 4 / (1 / counts[0] + 1 / counts[1]) - 2
            half = stdtrit(freedom, 0.975) * np.sqrt(variance)
        known = np.minimum(*counts) >= LEAST_ROWS - 1e-9
        value, half = np.where(known, value, 0), np.where(known, half, np.inf)
        return pd.DataFrame({"value": np.where(known, value, np.nan), "low": value - half, "high": value + half})
