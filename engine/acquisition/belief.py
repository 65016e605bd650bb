"""What is still unknown about customers' effects, as a few normal factors that `optimal` can reason with."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.acquisition.base import Pool
from engine.models.inputs import columns
from engine.models.scores import Scores

AXES, WAVES, RANK = 24, 16, 40  # factors for straight trends, for curves, and from the model's draws
HEDGE = 0.25  # variance allowed for what the model has missed, as a share of its own
KNOWN = 8192  # labelled customers enough to say where the labels lie
FAR = 2.5  # times the 90th percentile of the squared distance from the centre


class Belief(NamedTuple):
    factors: np.ndarray  # customers x factors; two rows' dot product is the covariance of their effects
    noise: np.ndarray  # the variance of one customer's outcome, as a reading of their effect
    likeness: np.ndarray  # customers close in this should go to opposite arms


def thin(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return rows if len(rows) <= count else np.sort(rng.choice(rows, count, replace=False))


def believe(pool: Pool, targets: np.ndarray, size: int, rng: np.random.Generator) -> Callable[[np.ndarray], Belief]:
    """The model's draws, hedged with a smooth prior that knows where the labels lie. `targets` are in the panel."""
    scores, smooth = pool.scores, Smooth(pool, targets, rng)
    known = thin(pool.labelled, KNOWN, rng)
    basis = smooth(known)[0].astype(float)
    # The prior is worth about 50 labels, or a tenth of all there will be.
    noise = max(50, (len(pool.labelled) + len(pool.pending) + size) / 10) / 10
    precision = np.eye(basis.shape[1]) + basis.T @ basis * len(pool.labelled) / max(1, len(known)) / noise
    hedge = np.linalg.inv(np.linalg.cholesky(precision)).T.astype(np.float32)

    if scores is None or not scores.spread[targets].any():

        def unscored(rows: np.ndarray) -> Belief:
            basis, points, strangeness = smooth(rows)
            return Belief(basis @ hedge / strangeness[:, None] ** 0.25, noise * strangeness, points)

        return unscored

    unit = float(np.sqrt(np.mean(scores.spread[targets].astype(float) ** 2)))
    draws, basis = _draws(scores, targets) / unit, smooth(targets)[0]
    axes = np.linalg.eigh(draws.T @ draws)[1][:, -RANK:]
    stand_in = np.linalg.solve(basis.T @ basis + np.eye(basis.shape[1]), basis.T @ draws @ axes).astype(np.float32)
    hedge *= np.sqrt(HEDGE / np.mean(((basis @ hedge) ** 2).sum(1)))
    centre, spread = scores.baseline[targets].mean(), scores.baseline[targets].std() + 1e-12
    usual = np.mean(_variance(pool, scores, targets))
    # Without the model's word for it, the noise follows from how sure so many labels have made it of the mean effect.
    implied = max(1, len(pool.labelled)) * max(np.sum(draws.mean(0) ** 2), 0.05)

    def scored(rows: np.ndarray) -> Belief:
        basis, points, strangeness = smooth(rows)
        factors, kept = basis @ stand_in, np.isin(rows, scores.panel)
        factors *= (scores.spread[rows] / unit / (np.linalg.norm(factors, axis=1) + 1e-12))[:, None]
        factors[kept] = _draws(scores, rows[kept]) / unit @ axes
        # Halfway to even noise: quiet customers are the cheapest to learn from only if the model's form is right.
        noise = 4 * np.sqrt(usual * _variance(pool, scores, rows)) / unit**2 if usual else np.full(len(rows), implied)
        factors = np.hstack([factors, basis @ hedge]) / strangeness[:, None] ** 0.25
        likeness = np.column_stack(
            [(scores.baseline[rows] - centre) / spread, points, factors[:, : axes.shape[1]][:, -6:]]
        )
        return Belief(factors.astype(np.float32), (noise * strangeness).astype(np.float32), likeness)

    return scored


class Smooth:
    """A prior for the effect that needs no outcomes: a constant, straight trends and gentle curves."""

    def __init__(self, pool: Pool, targets: np.ndarray, rng: np.random.Generator) -> None:
        from sklearn.utils.extmath import randomized_svd

        self.audience, x = pool.audience, columns(pool.audience, targets)
        self.axes = randomized_svd(x, min(AXES, *x.shape), n_iter=1, random_state=0)[2].T
        self.axes /= np.sqrt(((x @ self.axes) ** 2).sum(1).mean()) + 1e-6
        self.waves = 1.5 * rng.normal(size=(self.axes.shape[1], WAVES // 2)).astype(np.float32)
        self.far = FAR * np.quantile((x**2).sum(1), 0.9) + 1e-6

    def __call__(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The factors; the principal components; and by how much an outlier's outcome is discounted."""
        x = columns(self.audience, rows)
        points = x @ self.axes
        angles, size = points @ self.waves, (0.6 / WAVES) ** 0.5
        factors = np.hstack(
            [np.ones((len(x), 1)), points, size * np.cos(angles), size * np.sin(angles)], dtype=np.float32
        )
        return factors, points, np.maximum(1, np.einsum("ij,ij->i", x, x) / self.far) ** 2


def _draws(scores: Scores, rows: np.ndarray) -> np.ndarray:
    draws = scores.draws[np.searchsorted(scores.panel, rows)]
    return (draws - draws.mean(1, keepdims=True)) / draws.shape[1] ** 0.5


def outcome_variance(pool: Pool, scores: Scores, rows: np.ndarray, arm: int) -> np.ndarray:
    """Without the offer (0) or with it (1); zero for a model that does not say."""
    return scores.variance[arm, rows].astype(float)


def _variance(pool: Pool, scores: Scores, rows: np.ndarray) -> np.ndarray:
    return np.mean([outcome_variance(pool, scores, rows, arm) for arm in (0, 1)], 0)
