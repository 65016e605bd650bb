import numpy as np
import pytest

from benchmarks.calibration import ridge
from engine.data.audience import Audience
from engine.evaluation.assess import assess
from engine.models.base import Labels
from engine.models.scores import score


@pytest.fixture(scope="session")
def trial():
    """`trial(effect)` tests everyone in an audience of three normal features; `effect` is a function of them."""

    def make(effect, size=4000, chance=0.5, noise=1.0, seed=0):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(size, 3))
        probability = np.broadcast_to(chance(x) if callable(chance) else chance, size)
        treated = rng.random(size) < probability
        outcome = 5 + x[:, 2] + treated * effect(x) + noise * rng.normal(size=size)
        return Audience.from_arrays(x), Labels(np.arange(size), treated, probability, outcome, np.zeros(size, int))

    return make


@pytest.fixture(scope="session")
def assessed():
    def run(audience, labels, weight=1.0, fitter=ridge, seed=0):
        def fit(part):
            return fitter(audience, part)

        scores = score(fit(labels), len(audience), seed)
        return assess(audience, labels, np.broadcast_to(weight, len(labels)), scores, fit, seed)

    return run
