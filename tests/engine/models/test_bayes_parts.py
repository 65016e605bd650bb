"""The default model's maths against brute force."""

from collections import Counter
from itertools import combinations, product
from math import factorial

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import multivariate_normal
from sklearn.linear_model import GammaRegressor, LogisticRegression

from engine.data.audience import Audience
from engine.models.base import Labels
from engine.models.bayes import sampler, shapes
from engine.models.bayes.gaussian.basis import BLOCKS, FLAT
from engine.models.bayes.gaussian.indices import Pursuit
from engine.models.bayes.gaussian.link import find_link
from engine.models.bayes.gaussian.shrinkage import Shrinkage
from engine.models.bayes.glm.families import Log, Logit
from engine.models.bayes.glm.regression import KNOWN, Groups, Regression
from engine.models.bayes.glm.sample import subsample
from engine.models.bayes.inputs import Inputs
from engine.models.bayes.noise import learn_noise
from engine.models.bayes.priors import PRIORS
from engine.models.bayes.terms import OFFER, Dictionary, TermPrior


def prepared(x, outcome, treated=None):
    rows = np.arange(len(x))
    labels = Labels(rows, rows % 2 == 0 if treated is None else treated, np.full(len(x), 0.5), outcome, 0 * rows)
    inputs = Inputs(Audience.from_arrays(x), labels)
    return inputs, inputs.batch(labels)


def test_the_sampler_visits_each_model_as_often_as_enumeration_says():
    rng = np.random.default_rng(0)
    inputs, _ = prepared(rng.normal(size=(30, 2)), rng.normal(size=30))
    line = shapes.STRAIGHT
    terms = np.array([[0, line, 0, 0], [1, line, 0, 0], [1, shapes.COUNT + line, 0, 0]])
    prior, x = TermPrior(Dictionary(inputs, PRIORS.terms), terms), rng.normal(size=(30, 3)) + rng.normal(size=(30, 1))
    y = x @ [0.45, 0.45, 0.45]

    exact, urn = Counter(), PRIORS.terms.size_counts
    for count in range(4):
        for model, sizes in product(combinations(range(3), count), product(range(4), repeat=count)):
            own, sizes = x[:, list(model)], list(sizes)
            chance = multivariate_normal.pdf(y, cov=np.eye(30) + own * prior.variances[sizes] @ own.T)
            for place, (term, size) in enumerate(zip(model, sizes, strict=True)):
                chance *= PRIORS.terms.another * np.exp(prior.log_chance(list(model[:place]))[term])
                chance *= (urn[size] + sizes[:place].count(size)) / (sum(urn) + place)
            exact[model] += chance * factorial(count)

    walk = sampler.Sampler(x.T @ x, x.T @ y, np.ones(3), prior, [], [])
    visits = Counter(tuple(sorted(walk.move(*dice).terms)) for dice in rng.random((20_000, 2)))
    assert sum(chance > 0.05 * exact.total() for chance in exact.values()) > 2
    for model, chance in exact.items():
        assert visits[model] / 20_000 == pytest.approx(chance / exact.total(), abs=0.025)


def test_the_chances_of_all_single_factor_terms_add_up():
    x = np.column_stack([np.random.default_rng(0).normal(size=50), np.arange(50) % 2])
    dictionary = Dictionary(prepared(x, x[:, 0])[0], PRIORS.terms)
    factors = np.unique(dictionary.factor(np.arange(2)[:, None], np.arange(1, shapes.COUNT)))
    prior = TermPrior(dictionary, np.array([[role, factor, 0, 0] for role in range(4) for factor in factors]))
    for present in [], [3, 900, 901]:
        assert np.exp(prior.log_chance(present)).sum() == pytest.approx(0.6)  # the chance of having one factor


def test_shrinkage_finds_the_variances_and_the_posterior_is_the_normal_one():
    rng = np.random.default_rng(0)
    group = np.repeat([FLAT, BLOCKS, BLOCKS + 1], [1, 100, 100])
    x = rng.normal(size=(len(group), 1000))
    y = np.r_[0, rng.normal(0, 0.1, 100), np.zeros(100)] @ x + rng.normal(0, 0.5, 1000)
    shrinkage, gram, none = Shrinkage(group, False), np.vstack([x, y]) @ np.vstack([x, y]).T, np.zeros(0)
    for _ in range(30):
        shrinkage.update(gram, none, 1000)
    assert shrinkage.noise == pytest.approx(0.25, rel=0.15)
    assert shrinkage.prior[1:101].mean() == pytest.approx(0.01, rel=0.4)
    assert shrinkage.prior[101:].mean() < 2e-4
    dual = shrinkage.prior * (x @ np.linalg.solve(x.T * shrinkage.prior @ x + shrinkage.noise * np.eye(1000), y))
    assert shrinkage.solve(gram, none)[0] == pytest.approx(dual, abs=1e-8)


def test_noise_that_grows_with_a_feature_is_measured_and_even_noise_is_left_even():
    rng = np.random.default_rng(0)
    x, treated, expected = rng.normal(size=(20, 3000)), rng.random(3000) < 0.5, rng.normal(size=3000)
    even = rng.normal(size=3000)
    assert np.ptp(learn_noise(expected, treated, x, expected + even).variance(expected, treated, x)) == 0
    truth = 0.8 * x[4] + 0.6 * treated
    learnt = learn_noise(expected, treated, x, expected + even * np.exp(truth / 2)).variance(expected, treated, x)
    assert (np.log(learnt) - truth).std() < 0.1


def test_a_multiplying_offer_gives_a_curve_and_noise_gives_none():
    rng = np.random.default_rng(0)
    x, treated = rng.normal(size=(800, 6)), np.arange(800) >= 400
    mean = np.exp(0.25 * x.sum(1)) * (1 + treated)
    inputs, batch = prepared(x, mean + rng.normal(0, 0.2, 800), treated)
    slope = find_link(batch, np.ones(800), -inputs.centre / inputs.scale).tangent(batch.blocks)[0]
    assert np.median(slope[1] / slope[0]) == pytest.approx(2, rel=0.1)
    assert np.corrcoef(np.log(slope[0]), x.sum(1))[0, 1] > 0.98
    assert find_link(prepared(rng.normal(size=(300, 90)), rng.normal(size=300))[1], np.ones(300), -np.inf) is None


def test_pursuit_finds_a_curved_mix_and_passes_over_lines_single_columns_and_noise():
    rng = np.random.default_rng(0)
    x, treated, mix = rng.normal(size=(6, 800)), np.arange(800) % 2 == 0, np.array([1, -1, 1, 0, 0, 0]) / 3**0.5
    known, noise = np.vstack([np.ones(800), treated]), rng.normal(0, 0.5, 800)

    def found(effect):
        return Pursuit(x, treated, treated * effect + noise, np.full(800, 4), known, np.full(2, 25)).search()

    [index] = found(np.tanh(3 * mix @ x))
    assert index.role == OFFER and abs(index.direction @ mix) / np.linalg.norm(index.direction) > 0.99
    assert found(mix @ x) == found(np.tanh(3 * x[0])) == found(0) == []


def newton(family, labels, x, size):
    """The coefficients of an intercept and `x`, with unit normal priors on the latter."""
    inputs = Inputs(Audience.from_arrays(x), labels)
    sample = subsample(inputs, labels, size, family.yes_no, np.random.default_rng(0))
    design = np.vstack([np.ones(len(sample.y)), sample.values])
    groups = Groups.of([(KNOWN, 1e3), (KNOWN, np.ones(x.shape[1]))], 1)
    regression = Regression(family, sample, design, groups, np.zeros(len(sample.y)))
    for _ in range(12):
        regression.step()
    return regression.mean, inputs.audience.x.astype(float)


@pytest.mark.parametrize("family", [Logit(), Log()], ids=["logit", "log"])
def test_the_generalised_linear_fit_is_scikit_learns(family):
    rng, rows = np.random.default_rng(0), np.arange(300)
    x = rng.normal(size=(300, 3))
    y = 1.0 * (rng.random(300) < expit(x[:, 0] - 1)) if family.yes_no else rng.exponential(np.exp(0.5 * x[:, 0]))
    mean, x = newton(family, Labels(rows, rows >= 150, np.full(300, 0.5), y, 0 * rows), x, 300)
    peer = (LogisticRegression(tol=1e-9) if family.yes_no else GammaRegressor(alpha=1 / 300, tol=1e-9)).fit(x, y)
    assert mean == pytest.approx(np.r_[peer.intercept_, peer.coef_.ravel()], abs=1e-4)


def test_a_sample_that_keeps_every_buyer_and_few_others_gives_the_same_chances():
    rng, rows = np.random.default_rng(0), np.arange(40_000)
    x = rng.normal(size=(40_000, 2))
    labels = Labels(
        rows, rows >= 38_000, np.full(40_000, 0.05), 1.0 * (rng.random(40_000) < expit(x[:, 0] - 4)), 0 * rows
    )
    sample = subsample(Inputs(Audience.from_arrays(x), labels), labels, 6000, True, rng)
    assert len(sample.y) == pytest.approx(6000, abs=4) and sample.y.sum() == labels.outcome.sum()
    assert np.sum(sample.arm == 1) == 2000
    assert newton(Logit(), labels, x, 6000)[0] == pytest.approx(newton(Logit(), labels, x, 40_000)[0], abs=0.06)
