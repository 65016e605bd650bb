"""Quasi-likelihoods: a link from the linear predictor to the mean, and a variance for each mean."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from engine.models.base import Pair
from engine.models.bayes import priors

POWERS, POWER_ODDS = np.array([1, 1.5, 2]), np.array([-4, -2, 0])  # of the mean in the variance, with prior log odds
LEAST_DISPERSION = 1e-5  # an outcome without noise must not make the precision singular


@dataclass(frozen=True)
class Family:
    """The identity link with even noise, for a standardised outcome."""

    dispersion: float = 1
    yes_no: ClassVar = False
    priors: ClassVar = priors.IDENTITY
    largest_step: ClassVar = np.inf  # of a customer's linear predictor, within which Newton's method is safe

    def link(self, mean: float) -> float:
        return mean

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        return predictor

    def slope(self, mean: np.ndarray) -> np.ndarray:
        """Of the mean in the linear predictor."""
        return np.ones_like(mean)

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return np.full_like(mean, self.dispersion)

    def derivatives(self, predictor: np.ndarray, y: np.ndarray) -> Pair:
        """The log-likelihood's gradient and expected curvature in the linear predictor."""
        mean = self.mean(predictor)
        slope = self.slope(mean)
        weight = slope / self.variance(mean)
        return weight * (y - mean), weight * slope

    def shortfall(self, predictor: np.ndarray, y: np.ndarray) -> float:
        """What to add to the best level for the fitted means to add up to the outcomes' total, which money rests on.

        Zero for a canonical link. Otherwise the likelihood weighs large means less, and tends to leave them too low.
        """
        gradient, curvature = self.derivatives(predictor, y)
        mean = self.mean(predictor)
        return float(np.sum(y - mean) / self.slope(mean).sum() - gradient.sum() / curvature.sum())

    def refitted(self, predictor: np.ndarray, y: np.ndarray, parameters: float) -> Self:
        """With Pearson's estimate of the dispersion, and one label's worth of the present one."""
        mean = self.mean(predictor)
        ratio = (np.sum((y - mean) ** 2 / self.variance(mean)) + 1) / (max(0, len(y) - parameters) + 1)
        return replace(self, dispersion=max(LEAST_DISPERSION, self.dispersion * float(ratio)))


@dataclass(frozen=True)
class Logit(Family):
    """Yes or no."""

    yes_no: ClassVar = True
    priors: ClassVar = priors.LOGIT
    largest_step: ClassVar = 2

    def link(self, mean: float) -> float:
        return np.log(mean / (1 - mean))

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        odds = np.exp(predictor.clip(-15, 15))  # several times faster than scipy's expit
        odds /= 1 + odds
        return odds

    def slope(self, mean: np.ndarray) -> np.ndarray:
        return mean * (1 - mean)

    variance = slope

    def refitted(self, predictor: np.ndarray, y: np.ndarray, parameters: float) -> Self:
        return self


@dataclass(frozen=True)
class Log(Family):
    """Amounts over their mean, with a variance of dispersion x mean^power. A few may be negative.

    Unlike a regression on the amounts' logarithms, this is consistent for the mean whatever their distribution.
    """

    power: float = 2
    priors: ClassVar = priors.LOG
    largest_step: ClassVar = 1

    def link(self, mean: float) -> float:
        return np.log(mean)

    def mean(self, predictor: np.ndarray) -> np.ndarray:
        return np.exp(predictor.clip(-8, 8))

    def slope(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def variance(self, mean: np.ndarray) -> np.ndarray:
        return self.dispersion * mean**self.power

    def refitted(self, predictor: np.ndarray, y: np.ndarray, parameters: float) -> Self:
        """The power is chosen by a Laplace likelihood, which outliers sway less than a normal one."""
        spread = self.mean(predictor) ** (POWERS[:, None] / 2)
        size = (np.abs(y - self.mean(predictor)) / spread).mean(1) + 1e-9
        power = POWERS[np.argmax(POWER_ODDS - np.log(spread).sum(1) - len(y) * np.log(size))]
        return Family.refitted(replace(self, power=float(power)), predictor, y, parameters)
