"""How much each group of columns is shrunk, and how large the noise is: both learnt from the marginal likelihood.

Coefficient i of group g is N(0, variance[g] x local[i]). With q[i] = 1 - posterior variance / prior variance, the share
of it that the data determine, MacKay's fixed-point updates under the prior of `Priors.variance_shape` are

    variance[g] <- (sum of mean[i]² / local[i] + shape x variance[g]) / (sum of q[i] + rate x variance[g])
    noise       <- squared error / (labels - sum of q[i])
"""

from typing import NamedTuple

import numpy as np

from engine.models.bayes.gaussian.basis import BLOCKS, FLAT, LINK, RANDOM
from engine.models.bayes.priors import PRIORS

SPARSE_START, DENSE_START = 0.002, 0.3  # variances before the first update
RANDOM_LOCAL = 0.25  # a random feature's share of its group's variance
LEAST_NOISE, LEAST_VARIANCE = 1e-5, 1e-9  # an outcome without noise must not make the precision singular


class Solution(NamedTuple):
    """The normal posterior of the coefficients."""

    mean: np.ndarray
    covariance: np.ndarray
    prior: np.ndarray  # variances
    error: float  # the weighted sum of squared residuals

    @property
    def determined(self) -> np.ndarray:
        return 1 - self.covariance.diagonal() / self.prior


class Shrinkage:
    """Variances are in units of the outcome's. All groups start small, or the shared blocks large if `dense`.

    A `gram` holds the grouped columns, then some terms whose prior variances are `terms`, then the outcome.
    """

    def __init__(self, group: np.ndarray, dense: bool) -> None:
        self.group, self.noise = group, 1.0
        self.variance = np.full(group.max() + 1, SPARSE_START)
        self.variance[FLAT] = PRIORS.flat_variance
        if dense:
            self.variance[BLOCKS::2] = DENSE_START
        self.local = np.where((group >= RANDOM) & (group < BLOCKS), RANDOM_LOCAL, 1)

    @property
    def prior(self) -> np.ndarray:
        return self.variance[self.group] * self.local

    def solve(self, gram: np.ndarray, terms: np.ndarray) -> Solution:
        prior, moment = np.r_[self.prior, terms], gram[-1, :-1]
        covariance = np.linalg.inv(gram[:-1, :-1] / self.noise + np.diag(1 / prior))
        mean = covariance @ moment / self.noise
        return Solution(mean, covariance, prior, max(0, gram[-1, -1] - mean @ (2 * moment - gram[:-1, :-1] @ mean)))

    def update(self, gram: np.ndarray, terms: np.ndarray, count: int, groups: bool = True) -> np.ndarray:
        """One step for the noise, and perhaps for the `groups`. Returns the coefficients from before it."""
        solution = self.solve(gram, terms)
        determined = solution.determined.clip(0)
        self.noise = max(LEAST_NOISE, (solution.error + self.noise) / max(1, count - determined.sum() + 1))
        if groups:
            variance = self._group_variances(solution.mean, determined, count)
            self._update_local_scales(solution)
            self.variance = variance
        return solution.mean

    def log_evidence(self, gram: np.ndarray, terms: np.ndarray, count: int) -> float:
        """The log marginal likelihood at the best noise level, less the fitted variances' penalty, up to a constant."""
        mean, covariance, prior, error = solution = self.solve(gram, terms)
        misfit = count * np.log(error / count + LEAST_NOISE) + mean**2 @ (1 / prior)
        occam = np.log(prior).sum() - np.linalg.slogdet(covariance)[1]
        determined = np.bincount(self.group, solution.determined[: len(self.group)])[FLAT + 1 :]
        local = self.local[self.group >= BLOCKS]
        penalty = PRIORS.variance_penalty * np.minimum(1, determined / 2).sum()
        penalty += PRIORS.tail_freedom / 4 * np.sum(np.log(local) + 1 / local - 1)
        return float(-0.5 * (misfit + occam) - penalty)

    def _group_variances(self, mean: np.ndarray, determined: np.ndarray, count: int) -> np.ndarray:
        grouped, old = len(self.group), self.variance
        squares = np.bincount(self.group, mean[:grouped] ** 2 / self.local) + PRIORS.variance_shape * old
        freedom = np.bincount(self.group, determined[:grouped]) + PRIORS.variance_rate * old + 1e-3
        variance = (squares / freedom).clip(LEAST_VARIANCE, PRIORS.flat_variance)
        variance[FLAT] = PRIORS.flat_variance
        variance[LINK] = min(variance[LINK], PRIORS.link_variance_cap)
        variance[RANDOM:BLOCKS] = variance[RANDOM:BLOCKS].clip(max=PRIORS.random_variance_cap * self.noise / count)
        return variance

    def _update_local_scales(self, solution: Solution) -> None:
        """The EM step of Student's t.

        A column has one scale in both roles: what matters to the outcome is likelier to matter to the effect.
        """
        blocks, freedom = np.flatnonzero(self.group >= BLOCKS), PRIORS.tail_freedom
        second_moment = (solution.mean**2 + solution.covariance.diagonal())[blocks] / self.variance[self.group[blocks]]
        self.local[blocks] = np.tile((freedom + second_moment.reshape(2, -1).sum(0)) / (freedom + 2), 2)
