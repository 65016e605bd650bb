"""How much each group of columns is shrunk, and how large the noise is: both learnt from the marginal likelihood."""

import numpy as np

from engine.models.bayes.basis import BLOCKS, CROWD, FREE, LINK

LIFT = 0.4  # degrees of freedom that a group keeps when the data says nothing for it
TAILS = 1.5  # of the Student's t that lets a block's few strong columns escape its shrinkage
WEAK = 48  # caps the crowd's variance, so that it cannot take the place of a term strong enough to be found
PRICE = 2  # log odds that a group pays for having had its variance fitted


class Shrinkage:
    """Variances are in units of the outcome's. All groups start small, or the shared blocks large if `dense`."""

    def __init__(self, group: np.ndarray, dense: bool) -> None:
        self.group, self.noise = group, 1.0
        self.variance = np.full(group.max() + 1, 0.002)
        self.variance[FREE] = 25
        if dense:
            self.variance[BLOCKS::2] = 0.3
        self.unit = np.where((group >= CROWD) & (group < BLOCKS), 0.25, 1)  # each column's share of its group's

    @property
    def prior(self) -> np.ndarray:
        return self.variance[self.group] * self.unit

    def solve(self, gram: np.ndarray, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
        """The coefficients' mean and covariance, their prior variances, and the squared error.

        `gram` holds the grouped columns, then some terms whose prior variances are `terms`, then the outcome.
        """
        prior, moment = np.r_[self.prior, terms], gram[-1, :-1]
        precision = gram[:-1, :-1] / self.noise + np.diag(1 / prior)
        covariance = np.linalg.inv(precision)
        mean = covariance @ moment / self.noise
        return mean, covariance, prior, max(0, gram[-1, -1] - mean @ (2 * moment - gram[:-1, :-1] @ mean))

    def learn(self, gram: np.ndarray, terms: np.ndarray, count: int, groups: bool = True) -> np.ndarray:
        """One of MacKay's fixed-point steps, for the noise and perhaps the `groups`. Returns the coefficients."""
        mean, covariance, prior, error = self.solve(gram, terms)
        learnt = (1 - covariance.diagonal() / prior).clip(0)
        self.noise = max(1e-5, (error + self.noise) / max(1, count - learnt.sum() + 1))
        if groups:
            fixed, blocks = len(self.group), np.flatnonzero(self.group >= BLOCKS)
            size, share = (np.bincount(self.group, part) for part in (mean[:fixed] ** 2 / self.unit, learnt[:fixed]))
            # A column has one scale in both roles: what matters to the outcome is likelier to matter to the effect.
            second = (mean**2 + covariance.diagonal())[blocks] / self.variance[self.group[blocks]]
            self.unit[blocks] = np.tile((TAILS + second.reshape(2, -1).sum(0)) / (TAILS + 2), 2)
            self.variance[1:] = ((size + LIFT * self.variance) / (share + 2 * self.variance + 1e-3))[1:].clip(1e-9, 25)
            self.variance[LINK] = min(self.variance[LINK], 0.1)  # a tangent holds only for small moves of the curve
            self.variance[CROWD:BLOCKS] = self.variance[CROWD:BLOCKS].clip(max=WEAK * self.noise / count)
        return mean

    def evidence(self, gram: np.ndarray, terms: np.ndarray, count: int) -> float:
        """The log marginal likelihood at the best noise level, less the price of the variances, up to a constant."""
        mean, covariance, prior, error = self.solve(gram, terms)
        misfit = count * np.log(error / count + 1e-5) + mean**2 @ (1 / prior)
        occam = np.log(prior).sum() - np.linalg.slogdet(covariance)[1]
        share = np.bincount(self.group, (1 - covariance.diagonal() / prior)[: len(self.group)])[1:]
        unit = self.unit[self.group >= BLOCKS]
        price = PRICE * np.minimum(1, share / 2).sum() + TAILS / 4 * np.sum(np.log(unit) + 1 / unit - 1)
        return float(-0.5 * (misfit + occam) - price)
