"""Uplift models. Each is a function `(audience, labels, seed, **options) -> Fit` and one line of `MODELS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.errors import InputError
from engine.models.base import Fit, Labels, Pair, with_buyers
from engine.models.earlier import carry_over
from engine.models.registry import Method, look_up

HELD_OUT, HELD_OUT_AN_OFFER = 10_000, 5  # past the larger of these, more of a hold-out teaches a model little


@dataclass(frozen=True)
class Model(Method):
    draws: bool = False
    calibrated: bool = False  # its draws' 90% intervals were measured to cover; if not, they only serve the strategies
    joint: bool = False  # it takes all the offers and the whole hold-out at once, and returns a fit for each offer


NEURAL, LEARNER = "engine.models.neural.training:fit", "engine.models.baselines:learner"
MODELS: dict[str, Model] = {
    "bayes": Model(
        "engine.models.bayes:fit", "Bayesian (recommended)", version=10, draws=True, calibrated=True, joint=True
    ),
    "umgnet": Model(NEURAL, "UMGNet", draws=True),
    "umgnet-ngcf": Model(NEURAL, "UMGNet with NGCF", {"encoder": "ngcf"}, draws=True),
    "umgnet-lgc": Model(NEURAL, "UMGNet with LGC", {"encoder": "lgc"}, draws=True),
    "umgnet-dr": Model(NEURAL, "UMGNet-DR", {"penalty": "treatment"}, draws=True),
    "bart": Model("engine.models.bart:fit", "BART", draws=True),
    "s-learner": Model(LEARNER, "S-learner", {"kind": "s"}),
    "t-learner": Model(LEARNER, "T-learner", {"kind": "t"}),
    "x-learner": Model(LEARNER, "X-learner", {"kind": "x"}),
    "r-learner": Model(LEARNER, "R-learner", {"kind": "r"}),
    "dr-learner": Model(LEARNER, "DR-learner", {"kind": "dr"}),
    "uplift-tree": Model("engine.models.baselines:uplift_tree", "Uplift tree"),
    "dragonnet": Model(NEURAL, "Dragonnet", {"encoder": "dense", "penalty": "targeted"}, draws=True),
    "cfr": Model(NEURAL, "CFR", {"encoder": "dense", "penalty": "balance"}, draws=True),
    "cevae": Model("engine.models.neural.cevae:fit", "CEVAE"),
    "netdeconf": Model(NEURAL, "NetDeconf", {"encoder": "gcn"}, draws=True),
}


def fit_model(
    name: str | Model, audience: Audience, labels: Labels, seed: int, options: Mapping[str, Any] | None = None
) -> Fit:
    """The fit of a sole offer."""
    return fit_offers(name, audience, labels, seed, options)[0]


def fit_offers(
    name: str | Model, audience: Audience, labels: Labels, seed: int, options: Mapping[str, Any] | None = None
) -> list[Fit]:
    """A fit for each offer against the shared hold-out."""
    model = name if isinstance(name, Model) else look_up(MODELS, name, "model")
    if not labels.usable:
        raise InputError("There are too few results to learn from. Record at least two in each group first.")
    return carry_over(partial(_fit_offers, model, model.load(options), audience, seed), labels)


def _fit_offers(model: Model, function: Callable, audience: Audience, seed: int, labels: Labels) -> list[Fit]:
    """Unless the model is `joint`, an offer with too few results of its own forecasts no effect."""

    def fitted(own: Labels) -> list[Fit]:
        if not own.usable or np.ptp(own.outcome) == 0:
            return [_constant(own if len(own) else labels, model.draws)] * own.offers
        fits = function(audience, own, seed) if model.joint else [function(audience, _sampled(own, seed), seed)]
        return [replace(with_buyers(fit, own), calibrated=model.calibrated) for fit in fits]

    trials = [labels] if model.joint or labels.offers == 1 else map(labels.against, range(labels.offers))
    return [fit for own in trials for fit in fitted(own)]


def _sampled(labels: Labels, seed: int) -> Labels:
    """All the offers, and a random sample of a hold-out that is far larger."""
    offered = int(labels.treated.sum())
    share = max(HELD_OUT, HELD_OUT_AN_OFFER * offered) / (len(labels) - offered)
    sample = labels.thinned(share, stream(seed, Stream.HOLDOUT_SAMPLE)) if share < 1 else labels
    return sample if np.ptp(sample.outcome) else labels


def _constant(labels: Labels, has_draws: bool) -> Fit:
    """The mean outcome and no effect, where no model has anything to learn."""
    outcome, bought = float(labels.outcome.mean()), float(np.mean(labels.outcome > 0))

    def predict(rows: np.ndarray) -> Pair:
        return np.full(len(rows), outcome), np.zeros(len(rows))

    def draws(rows: np.ndarray) -> Pair:
        return np.full((len(rows), 2), outcome), np.full((len(rows), 2), outcome)

    return Fit(predict, draws if has_draws else None, buyers=lambda rows: np.full(len(rows), bought))
