"""How far each customer's chance of each offer departs from an even draw's.

Chances follow the weighted criteria, raised to the highest power that keeps the range of the mean effect narrow enough.
That effect's variance is the sum over customers of their outcome's variance divided by their chance.
"""

from typing import Literal, NamedTuple

import numpy as np

from engine.acquisition.base import CRITERIA, Pool
from engine.acquisition.belief import thin
from engine.acquisition.doubt import expected_loss
from engine.acquisition.optimal import information
from engine.models.scores import Scores

FLOOR = 0.25  # no chance of any offer is below this share of an even draw's
INFLATION = 1.02, 1.15  # of the mean effect's variance over an even draw's; more than the second earned no more
MOST_SAVED = 2  # times that, where forecasts remove so much noise that the range is still no wider
RANGE = 0.82  # of an A/B test's, with everyone as the hold-out
QUIETER = 0.55  # the hold-out's variance over the offer's, until it is measured
LARGEST = 20  # times the mean; a criterion counts for no more, so that outliers do not fill the batch
FAR = 2  # standard deviations beyond which a degree or distance counts for no more
POWERS = np.geomspace(8, 0.01, 60)
SAMPLE = 10_000  # candidates enough to choose the power

Aim = Literal["doubt", "information"]


class Lean(NamedTuple):
    odds: np.ndarray  # candidates x offers, relative to an even draw
    parts: np.ndarray | None = None  # candidates x CRITERIA: each one's weighted part, where 1 is the average sum


def aim(pool: Pool) -> Aim:
    """What the first weight stands for: doubtful decisions once there are costs and results, and else information."""
    known = pool.design.margin is not None and any(scores.spread.any() for scores in pool.offers)
    return "doubt" if known else "information"


def lean(pool: Pool, size: int, rng: np.random.Generator) -> Lean:
    rows, count = pool.candidates, len(pool.design.offers)
    weights = np.array(pool.weights or (1, 0, 0)) / sum(pool.weights or (1,))
    shares, worth = np.ones(count), np.ones((len(rows), 1))
    if aim(pool) == "doubt":
        worth = expected_loss(pool.design, pool.offers, rows)
        shares = _relative(np.sqrt(worth.mean(0, dtype=float)))  # as errors fall with the root of the number tested
    elif weights[0]:
        worth = information(pool, size, rng)[:, None]
    parts = _degree_and_distance(pool, weights)
    sample, odds = thin(np.arange(len(rows)), SAMPLE, rng), np.empty((len(rows), count))
    for place in range(count):
        own = weights[0] * _relative(worth[:, place % worth.shape[1]])
        merit = own + parts[:, 1] + parts[:, 2]
        parts[:, 0] += own * shares[place] / count
        variance, limit = _room(pool, pool.offers[place] if pool.offers else pool.scores, rows[sample])
        if weights[1:].any():  # asked for, so they get all the room there is
            limit = max(limit, INFLATION[1])
        odds[:, place] = _odds(_sharpened(merit, sample, variance, limit), shares[place])
    return Lean(odds, parts)


def _degree_and_distance(pool: Pool, weights: np.ndarray) -> np.ndarray:
    """Candidates x CRITERIA, with the first left at zero."""
    rows, parts = pool.candidates, np.zeros((len(pool.candidates), len(CRITERIA)), np.float32)
    for place, values in enumerate([pool.audience.degree, pool.clusters.distance], 1):
        if weights[place]:
            standard = (values[rows] - values[rows].mean()) / (values[rows].std() + 1e-12)
            parts[:, place] = weights[place] * _relative(np.exp(standard.clip(-FAR, FAR)))
    return parts


def _sharpened(merit: np.ndarray, sample: np.ndarray, variance: np.ndarray, limit: float) -> np.ndarray:
    """To the highest power at which the `sample`, with its relative `variance`, keeps the inflation within `limit`."""
    merit = merit.clip(max=min(LARGEST, merit[sample].max()))  # the power is not known to be safe past the sample
    return merit ** next((p for p in POWERS if np.mean(variance / _odds(merit[sample] ** p)) <= limit), 0)


def _odds(merit: np.ndarray, share: float = 1) -> np.ndarray:
    return FLOOR + (1 - FLOOR) * share * _relative(merit)


def _relative(values: np.ndarray) -> np.ndarray:
    mean = values.mean(dtype=float)
    return values / mean if mean > 0 else np.ones(len(values))


def _room(pool: Pool, scores: Scores | None, rows: np.ndarray) -> tuple[np.ndarray, float]:
    """The relative variance of the outcomes that the chances bear on, and the inflation that can be afforded."""
    without, offered = QUIETER * np.ones(len(rows)), np.ones(len(rows))
    if scores and (known := scores.variance[:, rows].astype(float)).any(1).all():
        without, offered = known
    if pool.design.holdout == "paired":
        saved = _saved_by_adjusting(scores, rows) if scores and aim(pool) == "information" else 1
        return _relative(without + offered), INFLATION[1] * saved
    # The hold-out is so large that only the offer's half of an A/B test's variance is left.
    return _relative(offered), float(np.clip(RANGE**2 * (1 + without.sum() / offered.sum()), *INFLATION))


def _saved_by_adjusting(scores: Scores, rows: np.ndarray) -> float:
    """A plain A/B test's variance over that of the same test with each outcome adjusted by the model's forecast."""
    baseline, uplift, noise = scores.baseline[rows], scores.uplift[rows], scores.variance[:, rows].mean(1).sum()
    if not noise:
        return 1
    plain = noise + baseline.var() + (baseline + uplift).var()
    adjusted = noise + uplift.var() / 2 + np.mean(scores.spread[rows] ** 2)
    return float(np.clip(plain / adjusted, 1, MOST_SAVED))
