import numpy as np
import pytest

from benchmarks.simulated import Look, ridge
from engine.data.audience import Audience
from engine.design.declared import Design
from engine.design.outcomes import Outcome
from engine.evaluation.assess import assess
from engine.evaluation.outliers import limited
from engine.evaluation.result import Evaluation
from engine.evaluation.trial import Trial
from engine.models.base import Labels
from engine.models.scores import score

AMOUNT = Design(outcome=Outcome("amount", "money"), margin=1.0)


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
    """The assessment of some labels, and the final model's scores. `more` are further fields of the trial."""

    def run(audience, labels, weight=1.0, fitter=ridge, design=AMOUNT, **more):
        def fit(part):
            return fitter(audience, part)

        scores = [score(one, len(audience), 0) for one in fit(limited(labels))]
        trial = Trial(audience, np.ones(len(audience), bool), labels, np.broadcast_to(weight, len(labels)), **more)
        return Look(assess(trial, scores, fit, design, 0), scores, 0)

    return run


@pytest.fixture(scope="session")
def evaluated(assessed):
    def run(audience, labels, weight=1.0, fitter=ridge, design=AMOUNT, **more):
        return Evaluation(assessed(audience, labels, weight, fitter, design, **more).assessment, design)

    return run
