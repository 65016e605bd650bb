"""How noisy each customer's outcome is."""

from typing import NamedTuple

import numpy as np

from engine.models.bayes.inputs import Batch

CLEAR = 3.3  # standard errors by which a column must predict the residuals' size
RANGE = 3.5  # the log of the variance stays this close to its mean
FEW = 60  # buyers; with fewer, the noise is taken as nearly even
_SCORES = np.array([-2.33, -1.64, -1.04, -0.52, 0, 0.52, 1.04, 1.64, 2.33])
_SHARES = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99])


class Noise(NamedTuple):
    """The log of the variance: a curve in the expected outcome, plus a line in the arm and the features."""

    levels: np.ndarray
    curve: np.ndarray
    slopes: np.ndarray

    def variance(self, expected: np.ndarray, treated: np.ndarray | float, x: np.ndarray) -> np.ndarray:
        """`x` is features x customers."""
        used = np.flatnonzero(self.slopes[1:])
        line = self.slopes[0] * (treated - 0.5) + self.slopes[1 + used] @ x[used].clip(-3, 3)
        return np.exp(np.interp(expected, self.levels, self.curve) + line.clip(-RANGE, RANGE))


def first_noise(batch: Batch, width: int) -> Noise:
    """Even, or for a yes/no outcome p(1 - p), held back from zero."""
    if not batch.binary:
        return Noise(np.zeros(1), np.zeros(1), np.zeros(1 + width))
    no, yes = batch.y.min(), batch.y.max()
    rate = -no / (yes - no)
    chance = np.linspace(0, 1, 33) ** 2 if rate < 0.5 else 1 - np.linspace(1, 0, 33) ** 2
    evenness = 1 / 3 + _scarcity(batch.y)
    tempered = (chance + evenness * rate) / (1 + evenness)
    return Noise(no + (yes - no) * chance, np.log(tempered * (1 - tempered) / (rate * (1 - rate))), np.zeros(1 + width))


def learn_noise(expected: np.ndarray, treated: np.ndarray, x: np.ndarray, y: np.ndarray) -> Noise:
    """Regress the residuals' size, which outliers sway less than their square, on whatever clearly predicts it."""
    levels, size = np.quantile(expected, _SHARES), np.abs(y - expected) + 1e-9
    size += size.mean() * _scarcity(y)
    table = np.vstack([np.interp(expected, levels, _SCORES), treated - 0.5, x.clip(-3, 3)], dtype=np.float32)
    centres = table.mean(1)
    table -= centres[:, None]
    spread = np.sqrt(np.einsum("ij,ij->i", table, table)) + 1e-6
    bar = np.r_[2.5, 2.5, np.full(len(x), max(CLEAR, np.sqrt(2 * np.log(len(x)) + 5)))]
    slopes, used = np.zeros(len(table)), list[int]()
    excess = size / size.mean() - 1
    while len(used) < 4:
        clarity = np.abs(table @ excess.astype(np.float32)) / spread / (excess.std() + 1e-9) - bar
        if clarity.max() < 0:
            break
        used.append(int(clarity.argmax()))
        chosen = table[used].astype(float)
        inverse = np.linalg.inv(chosen @ chosen.T + np.eye(len(used)))
        for _ in range(4):
            slopes[used] += inverse @ (chosen @ excess.clip(max=20))
            ratio = size * np.exp(-(slopes[used] @ chosen).clip(-RANGE, RANGE))
            excess = ratio / ratio.mean() - 1
    # Where most outcomes are zero, the variance grows more slowly than the square of the typical residual.
    line = slopes[used] @ table[used]
    power = min((1, 1.5, 2), key=lambda power: np.mean(size**2 * np.exp(-(power * line).clip(-RANGE, RANGE))))
    slopes *= power
    return Noise(levels, slopes[0] * _SCORES - slopes @ centres, slopes[1:])


def _scarcity(y: np.ndarray) -> float:
    """How much even noise to mix in. Where few buy, a group that has met no order yet would otherwise look exact."""
    alike = np.unique(y, return_counts=True)[1].max()
    return (alike / len(y)) ** 2 * (0.05 + (FEW / (len(y) - alike + 1)) ** 2)
