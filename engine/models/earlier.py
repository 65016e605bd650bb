"""Learning from earlier campaigns, whose offers may since have stopped working.

Either an offer's effect is unchanged, and all the labels are pooled; or it has changed, and only this campaign's count.
The forecast averages the two fits by their posterior chances. These follow from two numbers measured now, the mean
effect and its slope along the earlier forecast. For each, with m as measured, v its variance and f as forecast:

    unchanged   m ~ Normal(f, s)              s = v (1 + offers now / offers then) + (DRIFT f)^2
    changed     m ~ Normal(0, s + f^2 + v)    about as large as the old effect, or as what could now be detected
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import expit, logit

from engine.models.base import Fit, Labels, mixture

UNCHANGED = 0.85  # the prior chance; most offers work next month much as they did last month
DRIFT = 0.15  # the standard deviation of an unchanged effect, as a share of itself
FLAT = 1e-4  # a forecast whose range is under this share of its size has no slope to measure
NEGLIGIBLE = 0.05  # a posterior chance that is not worth a fit


def carry_over(fit: Callable[[Labels], list[Fit]], labels: Labels) -> list[Fit]:
    """`fit` gives a fit for each offer, and takes all labels alike."""
    past, own = labels[labels.earlier], labels[~labels.earlier]
    if not (past.usable and own.usable):
        return fit(labels)
    chances = [chance_unchanged(then, past.against(k), own.against(k)) for k, then in enumerate(fit(past))]
    # An offer that only one of the campaigns has tried is as likely to have changed as the others.
    known = [chance for chance in chances if chance is not None]
    usual = float(np.mean(known)) if known else UNCHANGED
    pooled, alone = cache(lambda: fit(labels)), cache(lambda: fit(own))

    def averaged(offer: int, chance: float) -> Fit:
        if min(chance, 1 - chance) < NEGLIGIBLE:
            return (pooled if chance > 0.5 else alone)()[offer]
        return mixture(pooled()[offer], alone()[offer], chance)

    return [averaged(offer, usual if chance is None else chance) for offer, chance in enumerate(chances)]


def chance_unchanged(then: Fit, past: Labels, own: Labels) -> float | None:
    """For one offer, whose fit `then` saw only the `past`. None unless both campaigns have tried it."""
    if not (past.usable and own.usable):
        return None
    measured, forecast, variance = _effect_along(own, *then.predict(own.rows))
    both = variance * (1 + own.treated.sum() / past.treated.sum()) + (DRIFT * forecast) ** 2
    log_bayes_factor = _log_density(measured - forecast, both) - _log_density(measured, both + forecast**2 + variance)
    return float(expit(logit(UNCHANGED) + log_bayes_factor))


def _effect_along(labels: Labels, baseline: np.ndarray, uplift: np.ndarray) -> tuple[np.ndarray, ...]:
    """The mean effect and its slope along `uplift`: as measured, as forecast, and the measurement's variance.

    This is Robinson's regression on the offer less its logged chance, which is unbiased whatever the baseline.
    """
    weight = 1 / (np.abs(baseline) + np.abs(baseline).mean() + 1e-12)  # those who buy more vary more
    controls = np.column_stack(
        [baseline, labels.probability * uplift, labels.round[:, None] == np.unique(labels.round)]
    )
    root = np.sqrt(weight)
    residual = labels.outcome - controls @ np.linalg.lstsq(controls * root[:, None], labels.outcome * root)[0]
    centred_arm = labels.treated - labels.probability
    precision = weight * centred_arm**2
    directions = np.array([np.ones(len(labels)), uplift - np.average(uplift, weights=precision)])
    directions = directions[: 1 + (np.ptp(uplift) > FLAT * np.abs(uplift).max())]
    information = directions**2 @ precision
    # The noisier arm's, or a few offers that met no buyer would look exact.
    noise = max(np.mean((weight * residual**2)[arm]) for arm in (labels.treated, ~labels.treated)) + 1e-12
    measured, forecast = directions @ (weight * centred_arm * residual), directions @ (precision * uplift)
    return measured / information, forecast / information, noise / information


def _log_density(error: np.ndarray, variance: np.ndarray) -> float:
    return float(-0.5 * np.sum(error**2 / variance + np.log(variance)))
