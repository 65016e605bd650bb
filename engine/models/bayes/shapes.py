"""The shapes that one column can take in a term, and how likely each is before any data."""

import numpy as np
from scipy.special import ndtri

FAMILIES = LINE, SQUARE, STEP, RAMP, HINGE, WAVE = range(6)
FAMILY_PRIOR = np.array([0.36, 0.1, 0.22, 0.13, 0.11, 0.08])
CROWD_PRIOR = np.array([0, 0, 0.4, 0.4, 0.2, 0])
KNOTS = 128  # thresholds lie at these quantiles
ONE, ABOVE_LEAST, AT_LEAST, STRAIGHT = range(4)  # the first shapes; a yes/no column takes the middle two only


def _catalogue() -> np.ndarray:
    """Rows of: family, weight within it, coarse, two parameters, falling.

    The search scans the coarse shapes and reaches the others from them, so the coarse ones hold most of the weight.
    """
    rows = [(LINE, 0.0, 0, 0, 0, 0), (STEP, 0.05, 1, 0, 0, 0), (STEP, 0.05, 1, 0, 0, 1)]
    rows += [(LINE, 1, 1, 0, 0, 0), (SQUARE, 1, 1, 0, 0, 0)]
    for family, reach, finest, coarse in (STEP, 0, 1, 16), (RAMP, 6, 2, 128), (RAMP, 24, 4, 32), (HINGE, 0, 8, 32):
        for knot in range(finest, KNOTS, finest):
            weight = (min(knot & -knot, 16) / 16) ** 1.5
            for falling in 0, 1:
                ends = (knot, knot) if family == HINGE else (max(0, knot - reach), min(KNOTS, knot + reach))
                rows.append((family, weight, knot % coarse == 0, *ends, falling))
    for pitch in range(30):
        for phase in range(12):
            scanned = pitch % 6 == 3 and phase % 6 == 0 and pitch < 24
            rows.append((WAVE, 1 if scanned else 0.02, scanned, pitch, phase, 0))
    return np.array(rows, float)


_ROWS = _catalogue()
COUNT = len(_ROWS)
FAMILY, _FIRST, _SECOND = _ROWS[:, [0, 3, 4]].T.astype(int)
_FALLING = _ROWS[:, 5] > 0
WEIGHT = _ROWS[:, 1] / np.bincount(FAMILY, _ROWS[:, 1])[FAMILY]
COARSE = np.flatnonzero(_ROWS[:, 2])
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
            x *= 0.5
        elif kind == SQUARE:
            x = np.minimum(x * x, 16) * 0.35 - 0.35
        elif kind == WAVE:
            x = np.cos(x * (1.06**first).astype(np.float32) + (second * np.pi / 12).astype(np.float32))
        else:
            low, high = quantiles[column[at, None], first], quantiles[column[at, None], second]
            if kind == STEP:
                x = (x > low) != falling
            elif kind == HINGE:
                x = np.maximum((x - low) * np.where(falling, -0.7, 0.7).astype(np.float32), 0)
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
    odds = (WEIGHT * FAMILY_PRIOR[FAMILY]) ** 0.5 / (1.06 - (curves @ curves.T) ** 2) ** 3
    np.fill_diagonal(odds, 0)
    total = np.cumsum(odds, axis=1)
    return np.array([np.searchsorted(row, (np.arange(count) + 0.5) / count * row[-1]) for row in total])


_NEIGHBOURS = _neighbours()


def neighbour(shape: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return _NEIGHBOURS[shape, rng.integers(_NEIGHBOURS.shape[1], size=len(shape))]
