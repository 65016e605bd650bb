"""How noisy each customer's outcome is: log variance = curve(expected outcome) + slopes . (arm, features)."""

from typing import NamedTuple

import numpy as np

LEVEL_Z, FEATURE_Z = 2.5, 3.3  # standard errors by which the expected outcome or arm, and a feature, must predict it
MOST_PREDICTORS, NEWTON_STEPS = 4, 4
RANGE = 3.5  # the log of the variance stays this close to its mean
FEATURE_RANGE = 3  # standard deviations
LARGEST_EXCESS = 20  # of a residual over its expected size, in one Newton step
FEW = 60  # buyers; with fewer, the noise is taken as nearly even
LEAST_EVEN = 0.05  # even noise mixed in when nearly all outcomes are alike
CLEAR_CHI_SQUARE = 20  # a term's robust score test, past which its large residuals are its own signal
# The curve's knots: these quantiles of the expected outcome, and their normal scores.
QUANTILES = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99])
NORMAL_SCORES = np.array([-2.33, -1.64, -1.04, -0.52, 0, 0.52, 1.04, 1.64, 2.33])


class Noise(NamedTuple):
    levels: np.ndarray
    curve: np.ndarray
    slopes: np.ndarray

    def variance(self, expected: np.ndarray, treated: np.ndarray | float, x: np.ndarray) -> np.ndarray:
        """`x` is features x customers."""
        used = np.flatnonzero(self.slopes[1:])
        line = self.slopes[0] * (treated - 0.5) + self.slopes[1 + used] @ x[used].clip(-FEATURE_RANGE, FEATURE_RANGE)
        return np.exp(np.interp(expected, self.levels, self.curve) + line.clip(-RANGE, RANGE))


def even_noise(width: int) -> Noise:
    return Noise(np.zeros(1), np.zeros(1), np.zeros(1 + width))


def learn_noise(expected: np.ndarray, treated: np.ndarray, x: np.ndarray, y: np.ndarray) -> Noise:
    """Regress the residuals' size, which outliers sway less than their square, on whatever clearly predicts it."""
    levels, size = np.quantile(expected, QUANTILES), np.abs(y - expected) + 1e-9
    size += size.mean() * _even_share(y)
    ranks = np.interp(expected, levels, NORMAL_SCORES)
    table = np.vstack([ranks, treated - 0.5, x.clip(-FEATURE_RANGE, FEATURE_RANGE)], dtype=np.float32)
    centres = table.mean(1)
    table -= centres[:, None]
    # The more features there are, the higher the best of them scores by chance.
    thresholds = np.r_[LEVEL_Z, LEVEL_Z, np.full(len(x), max(FEATURE_Z, np.sqrt(2 * np.log(len(x)) + 5)))]
    slopes, used = _forward_selection(table, size, thresholds)
    # Where most outcomes are zero, the variance grows more slowly than the square of the typical residual.
    line = slopes[used] @ table[used]
    slopes *= min((1, 1.5, 2), key=lambda power: np.mean(size**2 * np.exp(-(power * line).clip(-RANGE, RANGE))))
    return Noise(levels, slopes[0] * NORMAL_SCORES - slopes @ centres, slopes[1:])


def overdispersion(
    terms: np.ndarray, means: np.ndarray, gram: np.ndarray, cross: np.ndarray, errors: np.ndarray
) -> np.ndarray:
    """The sandwich variance of each term's score over its nominal variance, and at least one.

    A few big spenders would otherwise pass for a segment. The terms are first centred on the columns `means`, whose
    cross-products with themselves and with the terms are `gram` and `cross`.
    """
    squares = terms - np.linalg.solve(gram, cross).T @ means
    score = squares @ errors
    squares *= squares
    sandwich = squares @ errors**2 + 1e-12
    excess = np.maximum(0, sandwich / (squares.sum(1) * np.mean(errors**2) + 1e-12) - 1)
    return 1 + excess * np.exp(-((score**2 / sandwich / CLEAR_CHI_SQUARE) ** 2))


def _forward_selection(table: np.ndarray, size: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, list[int]]:
    """A gamma regression of `size` with a log link, on the rows of `table` whose score tests pass their thresholds."""
    norms = np.sqrt(np.einsum("ij,ij->i", table, table)) + 1e-6
    slopes, used, excess = np.zeros(len(table)), list[int](), size / size.mean() - 1
    while len(used) < MOST_PREDICTORS:
        margin = np.abs(table @ excess.astype(np.float32)) / norms / (excess.std() + 1e-9) - thresholds
        if margin.max() < 0:
            break
        used.append(int(margin.argmax()))
        chosen = table[used].astype(float)
        inverse = np.linalg.inv(chosen @ chosen.T + np.eye(len(used)))
        for _ in range(NEWTON_STEPS):
            slopes[used] += inverse @ (chosen @ excess.clip(max=LARGEST_EXCESS))
            ratio = size * np.exp(-(slopes[used] @ chosen).clip(-RANGE, RANGE))
            excess = ratio / ratio.mean() - 1
    return slopes, used


def _even_share(y: np.ndarray) -> float:
    """How much even noise to mix in. Where few buy, a group that has met no order yet would otherwise look exact."""
    alike = np.unique(y, return_counts=True)[1].max()
    return (alike / len(y)) ** 2 * (LEAST_EVEN + (FEW / (len(y) - alike + 1)) ** 2)
