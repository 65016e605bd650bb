"""What is still unknown about customers' effects, as a few normal factors that `optimal` can reason with.

Customer i's effect is z_i . u plus what is known, with u standard normal. The factors z are the principal axes of the
model's draws, and beside them a smooth prior for what the model has missed, reduced where the labels already lie.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from engine.acquisition.base import Pool
from engine.models.inputs import columns
from engine.models.scores import Scores

AXES, WAVES, RANK = 24, 16, 40  # factors for straight trends, for curves, and from the model's draws
FREQUENCY, CURVED = 1.5, 0.6  # of the curves' random Fourier features, and twice their variance over the trends'
MISSED = 0.25  # variance allowed for what the model has missed, as a share of its own
KNOWN = 8192  # labelled customers enough to say where the labels lie
LEAST_NOISE, NOISE_A_LABEL = 5, 0.01  # over the smooth prior's variance, so that its weight keeps up with the labels'
LEAST_MEAN_VARIANCE = 0.05  # of the mean effect, as a share of a customer's
PAIRED_AXES = 6  # of the draws, along which the arms are balanced
FAR = 2.5  # times the 90th percentile of the squared distance from the centre, past which a customer is an outlier


class Belief(NamedTuple):
    factors: np.ndarray  # customers x factors; two rows' dot product is the covariance of their effects
    noise: np.ndarray  # the variance of one customer's outcome, as a reading of their effect
    likeness: np.ndarray  # customers close in this should go to opposite arms


def thin(rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    return rows if len(rows) <= count else np.sort(rng.choice(rows, count, replace=False))


def believe(pool: Pool, targets: np.ndarray, size: int, rng: np.random.Generator) -> Callable[[np.ndarray], Belief]:
    """The belief about any rows, before a batch of `size`. `targets` stand for the audience, and are in the panel."""
    smooth = Smooth(pool, targets, rng)
    noise = max(LEAST_NOISE, NOISE_A_LABEL * (len(pool.labelled) + len(pool.pending) + size))
    root = smooth.posterior_root(thin(pool.labelled, KNOWN, rng), len(pool.labelled), noise)
    if pool.scores is not None and pool.scores.spread[targets].any():
        return FromDraws(pool, pool.scores, targets, smooth, root)

    def from_prior(rows: np.ndarray) -> Belief:
        basis, points, discount = smooth(rows)
        return _discounted(Belief(basis @ root, np.full(len(rows), noise, np.float32), points), discount)

    return from_prior


class Smooth:
    """A prior for the effect that needs no outcomes: a constant, straight trends and gentle curves."""

    def __init__(self, pool: Pool, targets: np.ndarray, rng: np.random.Generator) -> None:
        from sklearn.utils.extmath import randomized_svd

        self.audience, x = pool.audience, columns(pool.audience, targets)
        self.axes = randomized_svd(x, min(AXES, *x.shape), n_iter=1, random_state=0)[2].T
        self.axes /= np.sqrt(((x @ self.axes) ** 2).sum(1).mean()) + 1e-6
        self.waves = FREQUENCY * rng.normal(size=(self.axes.shape[1], WAVES // 2)).astype(np.float32)
        self.far = FAR * np.quantile((x**2).sum(1), 0.9) + 1e-6

    def __call__(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The basis; the principal components; and by how much an outlier's outcome is discounted."""
        x = columns(self.audience, rows)
        points = x @ self.axes
        angles, size = points @ self.waves, (CURVED / WAVES) ** 0.5
        basis = np.hstack(
            [np.ones((len(x), 1)), points, size * np.cos(angles), size * np.sin(angles)], dtype=np.float32
        )
        return basis, points, np.maximum(1, np.einsum("ij,ij->i", x, x) / self.far) ** 2

    def posterior_root(self, sample: np.ndarray, labels: int, noise: float) -> np.ndarray:
        """A square root of the coefficients' covariance after so many `labels`, of which `sample` is a random part."""
        basis = self(sample)[0].astype(float)
        precision = np.eye(basis.shape[1]) + basis.T @ basis * labels / max(1, len(sample)) / noise
        return np.linalg.inv(np.linalg.cholesky(precision)).T.astype(np.float32)


class FromDraws:
    """In units of the effect's typical spread. Outside the panel, the smooth basis predicts the draws' axes."""

    def __init__(self, pool: Pool, scores: Scores, targets: np.ndarray, smooth: Smooth, root: np.ndarray) -> None:
        self.scores, self.smooth = scores, smooth
        self.unit = float(np.sqrt(np.mean(scores.spread[targets].astype(float) ** 2)))
        draws, basis = scores.factors(targets) / self.unit, smooth(targets)[0]
        self.axes = np.linalg.eigh(draws.T @ draws)[1][:, -RANK:]
        gram = basis.T @ basis + np.eye(basis.shape[1])
        self.slopes = np.linalg.solve(gram, basis.T @ draws @ self.axes).astype(np.float32)
        self.root = root * np.sqrt(MISSED / np.mean(((basis @ root) ** 2).sum(1)))
        self.centre, self.spread = scores.baseline[targets].mean(), scores.baseline[targets].std() + 1e-12
        self.usual_variance = self._variance(targets).mean()
        # If the model gives no variance, it follows from how sure so many labels have made it of the mean effect.
        self.implied_noise = max(1, len(pool.labelled)) * max(np.sum(draws.mean(0) ** 2), LEAST_MEAN_VARIANCE)

    def __call__(self, rows: np.ndarray) -> Belief:
        basis, points, discount = self.smooth(rows)
        factors, in_panel = basis @ self.slopes, np.isin(rows, self.scores.panel)
        factors *= (self.scores.spread[rows] / self.unit / (np.linalg.norm(factors, axis=1) + 1e-12))[:, None]
        factors[in_panel] = self.scores.factors(rows[in_panel]) / self.unit @ self.axes
        baseline = (self.scores.baseline[rows] - self.centre) / self.spread
        likeness = np.column_stack([baseline, points, factors[:, -PAIRED_AXES:]])
        return _discounted(Belief(np.hstack([factors, basis @ self.root]), self._noise(rows), likeness), discount)

    def _noise(self, rows: np.ndarray) -> np.ndarray:
        """Halfway to even noise: quiet customers are the cheapest to learn from only if the model's form is right."""
        if not self.usual_variance:
            return np.full(len(rows), self.implied_noise)
        return 4 * np.sqrt(self.usual_variance * self._variance(rows)) / self.unit**2

    def _variance(self, rows: np.ndarray) -> np.ndarray:
        return self.scores.variance[:, rows].mean(0, dtype=float)


def _discounted(belief: Belief, discount: np.ndarray) -> Belief:
    """An outlier would teach most if the model held that far out, which is unlikely. So it counts for less."""
    factors, noise = belief.factors / discount[:, None] ** 0.25, belief.noise * discount
    return Belief(factors.astype(np.float32), noise.astype(np.float32), belief.likeness)
