"""The default model: Bayesian regression on shrunken linear blocks and a few sparse nonlinear terms.

It has two forms, each stated in equations where it is defined. `glm` models who buys and how much, under any number of
offers and any size of hold-out. `gaussian` spends a longer search on a small test of one offer whose outcome is a
measurement. They share their columns (`inputs`), terms (`shapes`, `terms`, `search`), `sampler` and `priors`.
"""

import numpy as np

from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.models.base import Fit, Labels
from engine.models.bayes import gaussian, glm

SMALL = 12_000  # labels
ZEROS = 0.05  # the share of each arm's outcomes past which zero means that nothing was bought


def fit(audience: Audience, labels: Labels, seed: int) -> list[Fit]:
    rng = stream(seed, Stream.MODEL)
    zeros = min(np.mean(labels.outcome[labels.treated == arm] == 0) for arm in (False, True))
    two_parts = bool(labels.binary or zeros >= ZEROS)
    if not two_parts and labels.offers == 1 and len(labels) <= SMALL:
        return [gaussian.fit(audience, labels, rng)]
    return glm.fit(audience, labels, two_parts, rng)
