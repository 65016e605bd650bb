"""The default model: Bayesian regression on shrunken linear blocks and a few sparse nonlinear terms.

It has two forms, each stated in equations where it is defined. `glm` models who buys and how much, under any number of
offers and any size of hold-out. `gaussian` spends a longer search on a small test of one offer whose outcome is a
measurement. A small test of counts averages the two, as an offer may add orders or multiply them. The forms share their
columns (`inputs`), terms (`shapes`, `terms`, `search`), `sampler` and `priors`.
"""

from dataclasses import replace

import numpy as np

from engine import progress
from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.models.base import Fit, Labels, mixture
from engine.models.bayes import gaussian, glm

SMALL = 12_000  # labels
ZEROS = 0.05  # the share of each arm's outcomes past which zero means that nothing was bought
REPEATS = 0.02  # the share of counts above one, below which they are as good as yes or no
STRETCH = 1.3  # of the 90% intervals of both forms together; set on the tuning worlds


def fit(audience: Audience, labels: Labels, seed: int) -> list[Fit]:
    rng = stream(seed, Stream.MODEL)
    zeros = min(np.mean(labels.outcome[labels.treated == arm] == 0) for arm in (False, True))
    two_parts, small = bool(labels.binary or zeros >= ZEROS), labels.offers == 1 and len(labels) <= SMALL
    if small and not two_parts:
        return [gaussian.fit(audience, labels, rng)]
    if not (small and _counts(labels.outcome)):
        return glm.fit(audience, labels, two_parts, rng)
    with progress.stage(0, 0.3):
        [ratios] = glm.fit(audience, labels, two_parts, rng)
    with progress.stage(0.3, 1):
        differences = gaussian.fit(audience, labels, rng)
    return [replace(mixture(ratios, differences, 0.5), buyers=ratios.buyers, stretch=STRETCH)]


def _counts(outcome: np.ndarray) -> bool:
    """Whole numbers that often are one and often are more, unlike amounts that are merely rounded."""
    return bool((outcome == outcome.round()).all() and min(np.mean(outcome == 1), np.mean(outcome > 1)) >= REPEATS)
