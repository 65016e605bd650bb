"""The shapes that one column can take in a term, and how likely each is before any data."""

import numpy as np
from scipy.special import ndtri

from engine.models.bayes.priors import PRIORS

LINE, SQUARE, STEP, RAMP, HINGE, WAVE = range(6)
KNOTS = 128  # thresholds lie at these quantiles
ONE, ABOVE_LEAST, AT_LEAST, STRAIGHT = range(4)  # the first shapes; a yes/no column takes the middle two only
# Shapes with a threshold: the family, and in knots its half-width and the spacing of all and of the coarse ones.
THRESHOLDED = (STEP, 0, 1, 16), (RAMP, 6, 2, 128), (RAMP, 24, 4, 32), (HINGE, 0, 8, 32)
ROUNDEST = 16  # a knot's weight grows with the largest power of two that divides it, up to this
FREQUENCIES, FREQUENCY_RATIO, PHASES = 30, 1.06, 12  # of waves
LINE_SCALE, SQUARE_SCALE, HINGE_SCALE = 0.5, 0.35, 0.7  # to vary about as much as a step
LARGEST_SQUARE = 16


def _catalogue() -> np.ndarray:
    """Rows of: family, weight within it, coarse, two parameters, falling.

    The search scans the coarse shapes and reaches the others from them, so the coarse ones hold most of the weight.
    """
    rows = [(LINE, 0.0, 0, 0, 0, 0), (STEP, 0.05, 1, 0, 0, 0), (STEP, 0.05, 1, 0, 0, 1)]
    rows += [(LINE, 1, 1, 0, 0, 0), (SQUARE, 1, 1, 0, 0, 0)]
    for family, reach, finest, coarse in THRESHOLDED:
        for knot in range(finest, KNOTS, finest):
            weight = (min(knot & -knot, ROUNDEST) / ROUNDEST) ** 1.5
            for falling in 0, 1:
                ends = (knot, knot) if family == HINGE else (max(0, knot - reach), min(KNOTS, knot + reach))
                rows.append((family, weight, knot % coarse == 0, *ends, falling))
    for frequency in range(FREQUENCIES):
        for phase in range(PHASES):
            scanned = frequency % 6 == 3 and phase % 6 == 0 and frequency < 24
            rows.append((WAVE, 1 if scanned else 0.02, scanned, frequency, phase, 0))
    return np.array(rows, float)


_ROWS = _catalogue()
COUNT = len(_ROWS)
FAMILY, _FIRST, _SECOND = _ROWS[:, [0, 3, 4]].T.astype(int)
_FALLING = _ROWS[:, 5] > 0
WEIGHT = _ROWS[:, 1] / np.bincount(FAMILY, _ROWS[:, 1])[FAMILY]
COARSE = np.flatnonzero(_ROWS[:, 2])
QUARTILE_RAMPS = COARSE[(FAMILY[COARSE] == RAMP) & ~_FALLING[COARSE]]
FLAG_SHAPE = np.where(_FALLING, AT_LEAST, ABOVE_LEAST)


def knots(ordered: np.ndarray) -> np.ndarray:
    """Columns x quantiles, from each column's sorted sample."""
    return ordered[:, np.linspace(0, ordered.shape[1] - 1, KNOTS + 1).round().astype(int)]


def evaluate(values: np.ndarray, quantiles: np.ndarray, column: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """Factors x customers. Steps rise by one, and the other shapes vary about as much."""
    family, out = FAMILY[shape], np.ones((len(shape), values.shape[1]), np.float32)
    for kind in np.unique(family[shape != ONE]):
        at = np.flatnonzero((family == kind) & (shape != ONE))
        x, first, second = values[column[at]], _FIRST[shape[at], None], _SECOND[shape[at], None]
        falling = _FALLING[shape[at], None]
        if kind == LINE:
            x *= LINE_SCALE
        elif kind == SQUARE:
            x = np.minimum(x * x, LARGEST_SQUARE) * SQUARE_SCALE - SQUARE_SCALE
        elif kind == WAVE:
            x = np.cos(x * (FREQUENCY_RATIO**first).astype(np.float32) + (second * np.pi / PHASES).astype(np.float32))
        else:
            low, high = quantiles[column[at, None], first], quantiles[column[at, None], second]
            if kind == STEP:
                x = (x > low) != falling
            elif kind == HINGE:
                x = np.maximum((x - low) * np.where(falling, -HINGE_SCALE, HINGE_SCALE).astype(np.float32), 0)
            else:
                x = np.abs(np.clip((x - low) / (high - low + 1e-6), 0, 1) - falling)
        out[at] = x
    return out


def _neighbours(count: int = 64) -> np.ndarray:
    """For each shape, a sample of those much like it or like its mirror image."""
    x = ndtri((np.arange(512) + 0.5) / 512)[None].astype(np.float32)
    curves = evaluate(x, knots(x), np.zeros(COUNT, int), np.arange(COUNT))
    curves -= curves.mean(1, keepdims=True)
    curves /= np.linalg.norm(curves, axis=1, keepdims=True) + 1e-9
    odds = (WEIGHT * np.array(PRIORS.terms.families)[FAMILY]) ** 0.5 / (1.06 - (curves @ curves.T) ** 2) ** 3
    np.fill_diagonal(odds, 0)
    total = np.cumsum(odds, axis=1)
    return np.array([np.searchsorted(row, (np.arange(count) + 0.5) / count * row[-1]) for row in total])


_NEIGHBOURS = _neighbours()


def neighbour(shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _NEIGHBOURS[shape, rng.integers(_NEIGHBOURS.shape[1], size=len(shape))]
