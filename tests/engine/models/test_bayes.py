"""The default model on worlds whose effects are known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from benchmarks.worlds import WORLDS
from engine.data.audience import Audience
from engine.models import bayes, fit_model
from engine.models.base import Fit, Labels
from engine.models.bayes.gaussian.calibration import calibrated
from engine.models.bayes.glm import baseline
from engine.models.bayes.glm import effect as effects
from engine.models.bayes.inputs import Inputs
from engine.models.scores import score


def trial(audience, outcomes, count, probability=0.5, rounds=None, seed=0):
    rows, probability = np.arange(count), np.broadcast_to(probability, count)
    treated = np.random.default_rng([seed, 99]).random(count) < probability
    rounds = np.ones(count, int) if rounds is None else rounds
    return fit_model("bayes", audience, Labels(rows, treated, probability, outcomes[rows, 1 * treated], rounds), seed)


def noisy(rng, baseline, effect):
    return np.column_stack([baseline, baseline + effect]) + rng.normal(size=(len(baseline), 2))


@pytest.mark.parametrize(
    ("name", "labels", "explained"),
    [
        ("yes-no", 3000, 0.6),
        ("rare", 12_000, 0.5),
        ("revenue", 10_000, 0.25),
        ("growing-noise", 800, 0.7),
        ("thresholds", 1200, 0.8),
        ("many-levels", 3000, 0.55),
        ("useless-columns", 500, 0.8),
        ("sparse-shop", 1500, 0.5),
        ("rotated-threshold", 1000, 0.7),
        ("rotated-product", 1000, 0.85),
        ("wide-mixed", 1500, 0.7),
    ],
)
def test_it_explains_the_effect_in_each_hard_case(name, labels, explained):
    data = WORLDS[name][0](np.random.default_rng(1), labels + 2000)
    unseen = np.arange(labels, len(data))
    uplift = trial(data.audience, data.outcomes, labels).predict(unseen)[1]
    assert 1 - np.mean((uplift - data.effect[unseen]) ** 2) / data.effect[unseen].var() > explained


@pytest.mark.parametrize("kind", ["normal", "wide", "rare", "skewed"])
def test_with_no_signal_it_shrinks_to_one_effect(kind):
    spreads = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(1200, 150 if kind == "wide" else 8))
        outcomes = noisy(rng, x[:, 0] + np.sin(x[:, 1]), 0.5)
        if kind in ("rare", "skewed"):
            outcomes = (rng.random((1200, 2)) < 0.04) * (1.0 if kind == "rare" else rng.lognormal(0, 1, (1200, 2)))
        uplift = trial(Audience.from_arrays(x), outcomes, 1000, seed=seed).predict(np.arange(1000, 1200))[1]
        spreads.append(uplift.std() / (2 * outcomes.std() / 1000**0.5))
    assert np.median(spreads) < 1  # standard errors of the mean effect


def test_without_features_it_is_the_difference_of_means():
    outcomes = noisy(np.random.default_rng(0), np.zeros(2000), 0.3)
    treated = np.arange(2000) % 2 == 0
    labels = Labels(np.arange(2000), treated, np.full(2000, 0.5), np.where(treated, *outcomes.T[::-1]), np.ones(2000))
    scores = score(fit_model("bayes", Audience.from_arrays(np.zeros((2000, 0))), labels, 0), 2000, 0)
    assert scores.uplift == pytest.approx(outcomes[treated, 1].mean() - outcomes[~treated, 0].mean(), abs=2e-3)
    assert scores.spread == pytest.approx(2 / 2000**0.5, rel=0.2)
    assert scores.high - scores.low == pytest.approx(2 * 1.645 * scores.spread, rel=0.15)


def test_an_offer_that_went_mostly_to_big_spenders_gets_no_credit_for_them():
    rng = np.random.default_rng(0)
    spend = rng.normal(size=3000)  # not among the features
    audience = Audience.from_arrays(rng.normal(size=(3000, 3)))
    chance = expit(spend).clip(0.1, 0.9)
    fit = trial(audience, noisy(rng, 2 * spend, 0), 3000, chance)
    assert abs(fit.predict(np.arange(3000))[1].mean()) < 0.15


def test_yes_no_predictions_are_chances_and_draws_centre_on_them(shop):
    rows = np.arange(len(shop.effect))
    outcomes = np.column_stack([shop.outcomes(rows, np.full(len(rows), arm)) for arm in (False, True)])
    fit = trial(shop.audience, outcomes, min(1500, len(rows)))
    (baseline, uplift), (without, offered) = fit.predict(rows), fit.draws(rows)
    for chance in baseline, baseline + uplift, without, offered:
        assert chance.min() >= -1e-6 and chance.max() <= 1 + 1e-6
    assert np.abs((offered - without).mean(1) - uplift).mean() < 0.005
    assert fit.draws(rows[7:9])[1] == pytest.approx(offered[7:9], abs=1e-5)


def test_intervals_cover_about_nine_in_ten():
    covered = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(700, 5))
        effect = np.tanh(x[:, 0]) + (x[:, 1] > rng.normal()) + 0.2 * x @ rng.normal(size=5)
        scores = score(trial(Audience.from_arrays(x), noisy(rng, x[:, 2], effect), 400, seed=seed), 700, 0)
        covered.append(((scores.low <= effect) & (effect <= scores.high))[400:].mean())
    assert 0.83 < np.mean(covered) < 0.97


def test_an_interval_is_stretched_by_each_customers_own_noise():
    """Doubt that is slight beside a big spender's noise still means an intricate effect among the quiet customers."""
    rng, rows = np.random.default_rng(0), np.arange(200)
    labels = Labels(rows, rows % 2 == 1, np.full(200, 0.5), rng.normal(size=200), np.ones(200, int))
    draws, noise = 0.4 * rng.choice([-1, 1], (200, 400)), np.where(rows < 100, 0.5, 200)
    fit = Fit(None, lambda rows: (0 * draws[rows], draws[rows]), lambda rows: (noise[rows], noise[rows]))
    # The quiet half has 0.16 / (0.5 / 100 + 0.5 / 100) = 16 parameters and the other next to none: the usual 8.
    stretch = calibrated(fit, Inputs(Audience.from_arrays(rng.normal(size=(200, 2))), labels), labels, 1.4).stretch
    assert stretch == pytest.approx(1.4, rel=0.01)


def test_counts_get_the_orders_that_an_offer_adds_and_a_chance_of_buying():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 5))
    rate, effect = np.exp(0.8 * x[:, 0] - 0.5), 0.8 * (x[:, 1] > 0)
    fit = trial(Audience.from_arrays(x), 1.0 * rng.poisson(np.column_stack([rate, rate + effect])), 3000)
    rows = np.arange(3000, 5000)
    assert np.mean((fit.predict(rows)[1] - effect[rows]) ** 2) < 0.15 * effect.var()
    assert np.abs(fit.buying(rows) + np.expm1(-(rate + effect)[rows])).mean() < 0.06


def test_labels_beyond_those_searched_still_count(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6000, 4))
    audience, effect = Audience.from_arrays(x), 0.5 + 1.5 * (x[:, 1] > 0)
    outcomes = noisy(rng, x[:, 0], effect)
    whole = score(trial(audience, outcomes, 6000), 6000, 0)
    monkeypatch.setattr(bayes, "SMALL", 0)
    for stage, name in (baseline, "SEARCHED"), (effects, "SEARCHED"), (effects, "HELD_OUT"):
        monkeypatch.setattr(stage, name, 300)
    parted = score(trial(audience, outcomes, 6000), 6000, 0)
    assert np.median(np.abs(parted.uplift - effect)) < 0.08
    assert 0.5 < np.median(parted.spread) / np.median(whole.spread) < 2  # those searched alone would give 3


def test_one_huge_order_makes_no_segment():
    rng = np.random.default_rng(0)
    audience, outcomes = Audience.from_arrays(rng.normal(size=(1000, 6))), rng.exponential(size=(1000, 2))
    outcomes[0] = 500
    uplift = trial(audience, outcomes, 1000).predict(np.arange(1000))[1]
    assert np.ptp(uplift) < 15  # a segment of twenty around that customer would get 50


def test_the_order_of_the_labels_does_not_matter():
    rng = np.random.default_rng(0)
    audience = Audience.from_arrays(pd.DataFrame({"a": rng.normal(size=300), "b": pd.Categorical(np.arange(300) % 40)}))
    labels = Labels(np.arange(300), rng.random(300) < 0.5, np.full(300, 0.5), rng.normal(size=300), np.arange(300) % 2)
    first, second = (fit_model("bayes", audience, own, 0) for own in (labels, labels[rng.permutation(300)]))
    assert first.predict(labels.rows)[1] == pytest.approx(second.predict(labels.rows)[1], abs=1e-4)


@given(st.integers(4, 60), st.integers(0, 3), st.sampled_from([2, 3, 1000]), st.integers(0, 99))
def test_any_few_labels_give_finite_scores(count, width, levels, seed):
    rng, rows = np.random.default_rng(seed), np.arange(count)
    audience = Audience.from_arrays(rng.integers(levels, size=(80, width)) ** 2.0)
    labels = Labels(rows, rows % 2 == 0, np.full(count, 0.5), 1.0 * rng.integers(levels, size=count), rows // 20)
    scores = score(fit_model("bayes", audience, labels, seed), 80, 0)
    assert np.isfinite([scores.baseline, scores.uplift, scores.spread]).all() and (scores.low <= scores.high).all()


@pytest.mark.parametrize("columns", [0, 5])
def test_a_few_orders_in_one_arm_keep_their_mean_effect(columns):
    shares = []
    for seed in range(4):
        rng, treated = np.random.default_rng(seed), np.arange(600) % 2 == 0
        outcome = treated * (rng.random(600) < 0.05) * rng.lognormal(3, 1, 600)
        labels = Labels(np.arange(600), treated, np.full(600, 0.5), outcome, np.arange(600) // 300 + 1)
        fit = fit_model("bayes", Audience.from_arrays(rng.normal(size=(600, columns))), labels, seed)
        shares.append(fit.predict(labels.rows)[1].mean() / outcome[treated].mean())
    assert shares == pytest.approx([1] * 4, abs=0.2)
