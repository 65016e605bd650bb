"""How far the draws' 90% interval must be stretched to hold nine in ten true effects.

The search misses more of an intricate effect than of a plain one, and the draws know nothing of what it missed. So

    stretch = scale x (parameters / 8)^0.6

where `parameters` is the variance of a customer's effect over that of a plain difference of means among customers as
noisy as they are, averaged: about how many parameters the effect has. The constants were set on the tuning worlds of
`benchmarks/worlds.py`.
"""

from dataclasses import replace

import numpy as np

from engine.models.base import Fit, Labels
from engine.models.bayes.inputs import Inputs

CUSTOMERS = 256  # whose draws are measured
USUAL_PARAMETERS, POWER = 8, 0.6
STRETCHES = 0.7, 2
WIDE, WIDTH_POWER = 30, -0.3  # past so many features, the blocks' own hedge for each makes up for some of it


def calibrated(fit: Fit, inputs: Inputs, labels: Labels, scale: float) -> Fit:
    assert fit.draws and fit.variance
    rows = inputs.reference_rows[:: -(-len(inputs.reference_rows) // CUSTOMERS)]
    without, offered = fit.draws(rows)
    draws, counts = (offered - without).astype(float), np.bincount(labels.treated, minlength=2).clip(1)
    variance = draws.var(1) + 1e-30
    parameters = np.mean(variance / (1 / counts @ np.array(fit.variance(rows)) + 1e-30))
    width = max(1, inputs.audience.x.shape[1] / WIDE)
    stretch = np.clip(scale * (parameters / USUAL_PARAMETERS) ** POWER * width**WIDTH_POWER, *STRETCHES)
    # The mean effect's own uncertainty is exact, and is never cut.
    return replace(fit, stretch=float(max(stretch, (draws.mean(0).var() / variance.mean()) ** 0.5)))
