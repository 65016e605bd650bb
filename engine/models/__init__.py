"""Uplift models. Each is a function `(audience, labels, seed, **options) -> Fit` and one line of `MODELS`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.errors import InputError
from engine.models.base import Fit, Labels, Pair, with_buyers
from engine.models.registry import Method, look_up

HELD_OUT, HELD_OUT_AN_OFFER = 10_000, 5  # past the larger of these, more of a hold-out teaches a model little


@dataclass(frozen=True)
class Model(Method):
    draws: bool = False
    calibrated: bool = False  # its draws' 90% intervals were measured to cover; if not, they only serve the strategies
    whole: bool = False  # it is quick enough to learn from the whole of a large hold-out


NEURAL, LEARNER = "engine.models.neural.training:fit", "engine.models.baselines:learner"
MODELS: dict[str, Model] = {
    "bayes": Model(
        "engine.models.bayes:fit", "Bayesian (recommended)", version=5, draws=True, calibrated=True, whole=True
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
    name: str, audience: Audience, labels: Labels, seed: int, options: Mapping[str, Any] | None = None
) -> Fit:
    model = look_up(MODELS, name, "model")
    if not labels.usable:
        raise InputError("There are too few results to learn from. Record at least two in each group first.")
    if np.ptp(labels.outcome) == 0:
        return _constant(labels, model.draws)
    fit = model.load(options)(audience, labels if model.whole else _sampled(labels, seed), seed)
    return replace(with_buyers(fit, labels), calibrated=model.calibrated)


def fit_offers(
    name: str, audience: Audience, labels: Labels, seed: int, options: Mapping[str, Any] | None = None
) -> list[Fit]:
    """A fit for each offer against the shared hold-out. One with too few results of its own forecasts no effect."""
    if labels.offers == 1 or not labels.usable:
        return [fit_model(name, audience, labels, seed, options)]
    trials = [labels.against(offer) for offer in range(labels.offers)]
    unknown = _constant(labels, MODELS[name].draws)
    return [fit_model(name, audience, own, seed, options) if own.usable else unknown for own in trials]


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
