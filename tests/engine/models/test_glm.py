"""The default model on who buys and how much: large hold-outs, several offers, revenue and earlier campaigns."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from engine.data.audience import Audience
from engine.models import fit_model, fit_offers
from engine.models.base import Labels
from engine.models.scores import score

X = np.random.default_rng(0).normal(size=(20_000, 5))
AUDIENCE, ROWS, ODDS = Audience.from_arrays(X), np.arange(3000), -3 + X[:, 0] - 0.5 * (X[:, 1] > 0)


def campaign(odds, chances, seed=0, drift=(0,), basket=None):
    """Everyone in each round. `odds` is arms x customers, and `chances` broadcasts to customers x offers."""
    rng, rounds = np.random.default_rng(seed), np.repeat(np.arange(len(drift)), len(X))
    rows = np.tile(np.arange(len(X)), len(drift))
    chances = np.broadcast_to(chances, (len(X), len(odds) - 1))[rows]
    arm = ((rng.random((len(rows), 1)) > chances.cumsum(1)).sum(1) + 1) % len(odds)
    outcome = 1.0 * (rng.random(len(rows)) < expit(np.array(odds)[arm, rows] + np.array(drift)[rounds]))
    if basket is not None:
        outcome *= np.array(basket)[arm, rows] * rng.lognormal(-0.32, 0.8, len(rows))
    return Labels(rows, arm > 0, chances.sum(1), outcome, rounds, arm, chances)


def joined(past, own):
    past = replace(past, earlier=np.ones(len(past), bool))
    return Labels(**{name: np.concatenate([values, vars(own)[name]]) for name, values in vars(past).items()})


def effect(odds):
    return (expit(odds) - expit(ODDS))[ROWS]


def explained(fit, truth):
    return 1 - np.mean((fit.predict(ROWS)[1] - truth) ** 2) / truth.var()


def test_with_few_offers_the_hold_out_says_who_gains_most():
    fit = fit_model("bayes", AUDIENCE, campaign([ODDS, ODDS + 0.8], 0.025), 0)
    assert np.corrcoef(fit.predict(ROWS)[1], effect(ODDS + 0.8))[0, 1] > 0.8  # from some 60 buyers
    assert np.abs(fit.predict(ROWS)[0] - expit(ODDS[ROWS])).mean() < 0.005


def test_tilted_chances_and_a_drifting_base_rate_are_not_read_as_an_effect():
    labels = campaign([ODDS, ODDS], 0.1 * expit(2 * X[:, :1]), drift=(-0.5, 0, 0.6))
    baseline, uplift = fit_model("bayes", AUDIENCE, labels, 0).predict(ROWS)
    true_form = np.column_stack([X[:, 0], X[:, 1] > 0])
    oracle = LogisticRegression(C=1000).fit(true_form[labels.rows], labels.outcome).predict_proba(true_form[ROWS])[:, 1]
    assert np.abs(uplift).mean() < 0.006
    assert np.polyfit(oracle, baseline, 1)[0] == pytest.approx(1, abs=0.05)


def test_offers_share_what_they_have_in_common_and_keep_what_they_do_not():
    common, other = ODDS + 1.5 * (X[:, 2] > 0), ODDS + 1.5 * (X[:, 3] > 0)
    labels = campaign([ODDS, common, common, common], [0.15, 0.15, 0.005])
    shared, alone = fit_offers("bayes", AUDIENCE, labels, 0)[2], fit_model("bayes", AUDIENCE, labels.against(2), 0)
    assert explained(shared, effect(common)) > max(0.8, explained(alone, effect(common)))
    fits = fit_offers("bayes", AUDIENCE, campaign([ODDS, common, other, ODDS], 0.2), 0)
    assert min(explained(fits[0], effect(common)), explained(fits[1], effect(other))) > 0.8
    assert np.abs(fits[2].predict(ROWS)[1]).mean() < 0.15 * effect(common).mean()


def test_revenue_is_who_buys_times_how_much():
    basket = 40 * np.exp(0.5 * X[:, 4])
    scores = score(
        fit_model("bayes", AUDIENCE, campaign([ODDS, ODDS + 1], 0.5, basket=[basket, 1.3 * basket]), 0), 3000, 0
    )
    chance, basket = expit(ODDS + 1)[ROWS], basket[ROWS]
    truth = basket * (1.3 * chance - expit(ODDS[ROWS]))
    assert np.mean((scores.uplift - truth) ** 2) < 0.1 * truth.var()
    assert np.abs(scores.buyers - chance).mean() < 0.012
    variance = chance * (1.3 * basket) ** 2 * (np.exp(0.64) - chance)
    assert np.median(scores.variance[1] / variance) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("kind", ["counts", "a few refunds", "gains and losses", "losses"])
def test_the_mean_effect_on_other_amounts_is_the_difference_of_means(kind):
    rng, labels = np.random.default_rng(1), campaign([0 * ODDS - 1, 0 * ODDS - 0.5], 0.5)
    size = rng.exponential(1 + 0.3 * labels.treated)
    amounts = {"counts": 1 + size // 1, "a few refunds": size - 0.2, "gains and losses": size - 1, "losses": -size}
    y = labels.outcome * amounts[kind]
    fit = fit_model("bayes", AUDIENCE, replace(labels, outcome=y), 0)
    assert fit.predict(ROWS)[1].mean() == pytest.approx(y[labels.treated].mean() - y[~labels.treated].mean(), rel=0.05)
    assert fit.buying(ROWS).mean() == pytest.approx(np.mean(y[labels.treated] > 0), abs=0.04)


@pytest.mark.parametrize("buyers", [(30, 0), (0, 30), (30, 1), (1, 1), (30, 0, 5), (0, 0, 2)], ids=str)
def test_an_arm_may_have_one_buyer_or_none(buyers):
    arm, rows = np.repeat(np.arange(len(buyers)), 200).astype(np.int8), np.arange(200 * len(buyers))
    outcome = (rows % 200 < np.array(buyers)[arm]) * np.random.default_rng(0).uniform(40, 60, len(rows))
    chances = np.full((len(rows), len(buyers) - 1), 1 / len(buyers))
    fits = fit_offers("bayes", AUDIENCE, Labels(rows, arm > 0, chances.sum(1), outcome, 0 * rows, arm, chances), 0)
    for fit, count in zip(fits, buyers[1:], strict=True):
        assert fit.predict(rows)[1].mean() == pytest.approx(50 * (count - buyers[0]) / 200, abs=1.2)


def test_an_earlier_campaign_teaches_until_the_offer_stops_working():
    works = ODDS + 1.2 * (X[:, 2] > 0)
    past = campaign([ODDS, works], 0.2)
    follow_up = campaign([ODDS, works], 0.01, seed=1)
    assert explained(fit_model("bayes", AUDIENCE, joined(past, follow_up), 0), effect(works)) > 0.85
    for now in ODDS, 2 * ODDS - works, ODDS + 1.2 * (X[:, 2] < 0):
        own = campaign([ODDS, now], 0.2, seed=2)
        warm, cold = (fit_model("bayes", AUDIENCE, labels, 0).predict(ROWS)[1] for labels in (joined(past, own), own))
        assert warm == pytest.approx(cold)


@settings(max_examples=40)
@given(st.integers(4, 80), st.integers(1, 4), st.sampled_from([0.05, 0.5, 0.97]), st.integers(0, 3), st.integers(0, 99))
def test_any_few_labels_of_any_offers_give_finite_scores(count, offers, rate, kind, seed):
    rng, rows = np.random.default_rng(seed), np.arange(count)
    arm = rows % 2 * rng.integers(1, offers + 1, count)
    amount = [1, rng.lognormal(0, 3, count), rng.normal(size=count), 1e9 + rng.integers(2, size=count)][kind]
    chances, outcome = np.full((count, offers), 0.5 / offers), 1.0 * amount * (rng.random(count) < rate)
    labels = Labels(rows, arm > 0, chances.sum(1), outcome, rows // 20, arm, chances, rows, rows < seed % 3 * 12)
    fits = fit_offers("bayes", Audience.from_arrays(X[:100, : seed % 4]), labels, seed)
    assert len(fits) == offers
    for scores in (score(fit, 100, 0) for fit in fits):
        assert np.isfinite([scores.baseline, scores.uplift, scores.spread, *scores.variance]).all()
        assert ((scores.buyers >= 0) & (scores.buyers <= 1)).all()
        assert np.abs(scores.uplift).max() <= 20 * np.abs(outcome).max()
