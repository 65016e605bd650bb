"""A model's forecasts, moved toward what results that it did not learn from support.

Each forecast f (of the uplift, the outcome with the offer, and the chance of buying) becomes

    level + slope x (f - mean of f).

The unseen results measure both the level and the slope, each with a standard error. Each has a spike-and-slab prior:
probably the model is right (its own level, a slope of 1), and otherwise the truth is anywhere in a wide normal. A good
model is thus left nearly alone, and one that the results contradict is overruled. The uplift has a third possibility,
that the offer does nothing (level and slope 0). The posterior means are used, with the level kept inside its
measured range, so that a list never contradicts what has been proved.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from engine.evaluation.refits import BUYERS, OFFERED, UPLIFT
from engine.evaluation.sample import Estimate, Sample
from engine.models.scores import Scores

LEVEL_SLAB = 3.0  # standard errors by which a wrong level typically misses
SLOPE_SLAB = (0.3, 0.5)  # mean and standard deviation: a wrong spread is mostly too wide


class Prior(NamedTuple):
    """Chances before the unseen results are read."""

    level_right: float
    slope_right: float
    does_nothing: float

    def among(self, offers: int) -> "Prior":
        """The more offers are tried, the likelier that one which looks good only had luck."""
        return self._replace(does_nothing=float(expit(logit(self.does_nothing) + np.log(offers))))


# A calibrated Bayesian model has weighed these doubts itself, and the folds' noise would only cost it profit.
CALIBRATED, OTHER = Prior(0.95, 0.98, 0.01), Prior(0.7, 0.6, 0.1)


@dataclass(frozen=True)
class Forecast:
    """Calibrated forecasts for those who could go on a list, in random order, which is how ties fall."""

    rows: np.ndarray  # positions in the audience
    values: np.ndarray  # (uplift, outcome with the offer, chance of buying) x offers x rows


def model_forecasts(scores: list[Scores], rows: np.ndarray) -> np.ndarray:
    """The final model's own forecasts for some customers: 3 x offers x rows."""
    values = np.empty((3, len(scores), len(rows)), np.float32)
    for offer, own in enumerate(scores):
        values[:, offer] = own.uplift[rows], (own.baseline + own.uplift)[rows], own.buyers[rows]
    return values


def forecast_for(
    assessment: dict[str, Any], scores: list[Scores], rows: np.ndarray, rng: np.random.Generator
) -> Forecast:
    """`rows` are the customers who could go on the list."""
    rows = rng.permutation(rows)
    values = model_forecasts(scores, rows)
    for offer, own in enumerate(assessment["offers"]):
        values[:, offer] = calibrated(values[:, offer] - own["calibration"]["centre"][:, None], own["calibration"])
    return Forecast(rows, values)


def calibrated(centred: np.ndarray, calibration: dict[str, Any]) -> np.ndarray:
    """One offer's three forecasts, given as differences from their means."""
    values = calibration["level"][:, None] + calibration["slope"][:, None] * centred
    values[OFFERED], values[BUYERS] = values[OFFERED].clip(*calibration["bounds"]), values[BUYERS].clip(0, 1)
    return values.astype(np.float32)


def calibrate(
    samples: list[Sample], signals: np.ndarray, unseen: np.ndarray, centre: np.ndarray, prior: Prior
) -> dict[str, Any]:
    """The arrays are each three long: `signals` measure what `unseen` forecasts, and `centre` is the final mean."""
    level, slope, nothing = np.zeros(3), np.zeros(3), 0.0
    for which, own in enumerate(samples):
        mean, trend = own.mean(signals[which]), own.slope(signals[which], unseen[which])
        slab = centre[which], LEVEL_SLAB * mean.error
        level[which], level_evidence = _posterior(mean, centre[which], prior.level_right, slab)
        slope[which], slope_evidence = _posterior(trend, 1.0, prior.slope_right, SLOPE_SLAB)
        if which == UPLIFT and mean.known:
            log_odds = _log_density(mean, 0) + _log_density(trend, 0) - level_evidence - slope_evidence
            nothing = float(expit(logit(prior.does_nothing) + log_odds))
            level[which], slope[which] = (1 - nothing) * level[which], (1 - nothing) * slope[which]
        level[which] = np.clip(level[which], mean.low, mean.high)
    return {"centre": centre, "level": level, "slope": slope.clip(0), "nothing": nothing}


def _posterior(measured: Estimate, spike: float, chance: float, slab: tuple[float, float]) -> tuple[float, float]:
    """The posterior mean, and the log of the marginal likelihood. `slab` is a normal's mean and standard deviation."""
    if not measured.known or measured.error == 0:
        return (measured.value if measured.known else spike), 0.0
    centre, spread = slab
    right = np.log(chance) + _log_density(measured, spike)
    wrong = np.log(1 - chance) + _log_density(measured, centre, spread)
    within_slab = centre + (measured.value - centre) * spread**2 / (spread**2 + measured.error**2)
    return float(spike + expit(wrong - right) * (within_slab - spike)), float(np.logaddexp(right, wrong))


def _log_density(measured: Estimate, centre: float, spread: float = 0.0) -> float:
    """Of the measurement, up to a constant, if the truth is normal about `centre`."""
    if not measured.known or measured.error == 0:
        return 0.0
    variance = measured.error**2 + spread**2
    return float(-((measured.value - centre) ** 2 / variance + np.log(variance)) / 2)
