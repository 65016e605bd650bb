"""What every model promises, checked on every entry of the registry."""

import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest

from engine.acquisition import STRATEGIES, mismatch
from engine.acquisition.base import Pool
from engine.acquisition.clusters import find_clusters
from engine.acquisition.rounds import plan_round
from engine.data.audience import Audience
from engine.errors import InputError
from engine.example import generate_shop
from engine.models import LEARNER, MODELS, NEURAL, fit_model
from engine.models.base import Labels
from engine.models.scores import score

pytestmark = pytest.mark.parametrize("model", MODELS)
SMALL = {  # enough to learn a plain effect
    NEURAL: {"epochs": 60, "members": 1, "draws": 10},
    LEARNER: {"trees": 10},
    MODELS["bart"].target: {"trees": 10, "tune": 150, "draws": 10},
    MODELS["cevae"].target: {"epochs": 30},
}
TINY = {"epochs": 2, "tune": 5, "trees": 3, "draws": 3}
EVERYONE, TESTED = np.arange(900), np.arange(600)


def fit(model, audience, labels, seed=0, tiny=False):
    options = SMALL.get(MODELS[model].target, {})
    if tiny:
        options = options | {name: value for name, value in TINY.items() if name in options}
    return fit_model(model, audience, labels, seed, options)


def trial(without, effect, rows=TESTED, probability=0.5, binary=False):
    rng, probability = np.random.default_rng(1), np.broadcast_to(probability, len(rows)).copy()
    treated = rng.random(len(rows)) < probability
    mean = without[rows] + treated * effect[rows]
    outcome = (rng.random(len(rows)) < mean).astype(float) if binary else mean + rng.normal(0, 5, len(rows))
    return Labels(rows, treated, probability, outcome, 1 + (probability > 0.5))


@cache
def planted(model, binary):
    """The offer works on the half of the audience whose first feature is positive."""
    x = np.random.default_rng(0).normal(size=(len(EVERYONE), 3))
    without, effect = (
        (0.1 + 0.1 * (x[:, 1] > 0), 0.7 * (x[:, 0] > 0)) if binary else (100 + 5 * x[:, 1], 30 * (x[:, 0] > 0))
    )
    audience = Audience.from_arrays(x)
    return audience, without, effect, score(fit(model, audience, trial(without, effect, binary=binary)), len(x), 0)


@pytest.mark.parametrize("binary", [False, True], ids=["money", "yes-no"])
def test_finds_a_planted_effect_among_unseen_customers(model, binary):
    _, without, effect, scores = planted(model, binary)
    unseen = EVERYONE[len(TESTED) :]
    assert np.corrcoef(scores.uplift[unseen], effect[unseen])[0, 1] > 0.5
    assert scores.uplift.mean() == pytest.approx(effect.mean(), rel=0.4)
    assert scores.baseline.mean() == pytest.approx(without.mean(), abs=0.3 * effect.mean())
    assert np.isfinite(scores.spread).all() == MODELS[model].draws
    assert scores.calibrated == (scores.low < scores.high).all() == MODELS[model].calibrated
    assert scores.buyers == pytest.approx((scores.baseline + scores.uplift).clip(0, 1), abs=1e-5)
    if MODELS[model].draws:
        assert np.corrcoef(scores.draws.mean(1), scores.uplift)[0, 1] > 0.9


def test_the_seed_alone_fixes_the_answer(model):
    """On a shop with blanks, categories, dates and customers who bought nothing."""
    shop = generate_shop(300, purchases_each=3)
    assert shop.audience.features.isna().any(axis=None) and (shop.audience.degree == 0).any()
    labels, rows, answers = trial(50 * shop.baseline, 50 * shop.effect, TESTED[:200]), EVERYONE[:300], []
    for noise in 1, 2:
        np.random.seed(noise)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(noise)
        fitted = fit(model, shop.audience, labels, seed=2**40, tiny=True)
        answers.append(np.column_stack([*fitted.predict(rows), *(fitted.draws(rows) if fitted.draws else ())]))
    assert np.isfinite(answers[0]).all()
    np.testing.assert_array_equal(*answers)
    few = np.array([250, 3])  # and a customer's score does not depend on who is scored with them
    np.testing.assert_allclose(np.column_stack(fitted.predict(few)), answers[0][few, :2], atol=1e-3)


@pytest.mark.parametrize("outcome", [[3.5, 0, -1, 0], [0, 1, 0, 0], [7, 7, 7, 7]], ids=["money", "rare", "constant"])
def test_copes_with_one_feature_and_four_labels(model, outcome):
    audience = Audience.from_arrays(pd.DataFrame({"age": [20, np.nan, 40, 50, 60, np.nan]}))
    labels = Labels(TESTED[:4], TESTED[:4] % 2 == 0, np.full(4, 0.5), np.array(outcome, float), np.ones(4, int))
    scores = score(fit(model, audience, labels, tiny=True), 6, 0)
    assert np.isfinite([scores.baseline, scores.uplift]).all()
    if len(set(outcome)) == 1:
        assert (scores.uplift == 0).all() and (scores.baseline == 7).all()


def test_lopsided_rounds_are_not_read_as_an_effect(model):
    """Pooled, a 90/10 round with a high base rate and a 10/90 round with a low one show an effect of 16."""
    audience, early = planted(model, False)[0], EVERYONE % 2 == 0
    labels = trial(100 + 20.0 * early, np.zeros(len(early)), EVERYONE, np.where(early, 0.9, 0.1))
    assert abs(fit(model, audience, labels).predict(EVERYONE)[1].mean()) < 7


def test_runs_with_every_strategy_or_says_why_not(model):
    audience, _, _, scores = planted(model, False)
    pool = Pool(audience, find_clusters(audience, 0), scores, EVERYONE[600:], TESTED, TESTED[:0])
    for name, strategy in STRATEGIES.items():
        if reason := mismatch(model, name):
            assert not MODELS[model].draws and MODELS[model].label in reason and strategy.label in reason
        else:
            assert len(set(plan_round(pool, name, 40, 0)["row"]) - set(TESTED)) == 40


def test_refuses_an_unknown_option(model):
    audience, without, effect, _ = planted(model, False)
    with pytest.raises(InputError, match="colour"):
        fit_model(model, audience, trial(without, effect), 0, {"colour": 1})
