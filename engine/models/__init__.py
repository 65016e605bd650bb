"""Uplift models. Each is a function `(audience, labels, seed, **options) -> Fit` and one line of `MODELS`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.data.audience import Audience
from engine.errors import InputError
from engine.models.base import Fit, Labels, Pair
from engine.models.registry import Method, look_up


@dataclass(frozen=True)
class Model(Method):
    draws: bool = False


NEURAL, LEARNER = "engine.models.neural.training:fit", "engine.models.baselines:learner"
MODELS: dict[str, Model] = {
    "bayes": Model("engine.models.bayes:fit", "Bayesian (recommended)", version=4, draws=True),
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
    name: str, audience: Audience, labels: Labels, seed: int, options: Mapping[str, Any] | None = None
) -> Fit:
    model = look_up(MODELS, name, "model")
    if not labels.usable:
        raise InputError("There are too few results to learn from. Record at least two in each group first.")
    if np.ptp(labels.outcome) == 0:
        return _constant(float(labels.outcome[0]), model.draws)
    return model.load(options)(audience, labels, seed)


def fit_offers(
    name: str, audience: Audience, labels: Labels, seed: int, options: Mapping[str, Any] | None = None
) -> list[Fit]:
    """A fit for each offer against the shared hold-out. One with too few results of its own forecasts no effect."""
    if labels.offers == 1 or not labels.usable:
        return [fit_model(name, audience, labels, seed, options)]
    trials = [labels.against(offer) for offer in range(labels.offers)]
    unknown = _constant(float(labels.outcome.mean()), MODELS[name].draws)
    return [fit_model(name, audience, own, seed, options) if own.usable else unknown for own in trials]


def _constant(outcome: float, has_draws: bool) -> Fit:
    """Everyone did the same, so no model has anything to learn."""

    def predict(rows: np.ndarray) -> Pair:
        return np.full(len(rows), outcome), np.zeros(len(rows))

    def draws(rows: np.ndarray) -> Pair:
        return np.full((len(rows), 2), outcome), np.full((len(rows), 2), outcome)

    return Fit(predict, draws if has_draws else None)
