from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.acquisition import optimal
from engine.acquisition.base import Pool
from engine.acquisition.clusters import Clusters
from engine.acquisition.pairing import pair_arms
from engine.data.audience import Audience
from engine.models import scores as scoring
from engine.models.base import Fit

NOBODY = np.empty(0, int)


def pool_of(x, unsure=None, labelled=100):
    """With `unsure`, customers x factors, the effect's draws are those factors times standard normals."""
    count, scores = len(x), None
    clusters = Clusters(np.zeros(count, int), np.linalg.norm(x, axis=1), x[:, :2])
    if unsure is not None:
        draws = unsure @ np.random.default_rng(0).normal(size=(unsure.shape[1], 200))
        fit = Fit(lambda rows: (0.0 * rows, 0.0 * rows), lambda rows: (0 * draws[rows], draws[rows]))
        scores = scoring.score(fit, count, 0)
    known = np.arange(0 if unsure is None else labelled)
    return Pool(Audience.from_arrays(x), clusters, scores, np.arange(len(known), count), known, NOBODY)


def choose(pool, size):
    return optimal.choose(pool, size, np.random.default_rng(0))


def normal(*shape):
    return np.random.default_rng(1).normal(size=shape)


def test_the_gain_is_what_a_refit_would_show():
    factors, noise = normal(40, 5).astype(np.float32), np.linspace(1, 4, 40)

    def variance(tested):
        own = factors[tested].astype(float)
        explained = factors @ own.T @ np.linalg.inv(own @ own.T + np.diag(noise[tested])) @ own
        return np.mean(((factors - explained) * factors).sum(1))

    posterior = optimal.Posterior(factors)
    posterior.add(factors[:3], noise[:3])
    refits = [variance([0, 1, 2]) - variance([0, 1, 2, row]) for row in range(3, 40)]
    assert posterior.gain(factors[3:], noise[3:]) == pytest.approx(refits, rel=1e-3)


def test_the_first_round_measures_a_trend_better_than_chance():
    x = normal(3000, 3)
    terms = np.column_stack([np.ones(3000), x])
    chosen, random = terms[choose(pool_of(x), 100).rows], terms[:100]
    assert np.trace(np.linalg.inv(chosen.T @ chosen)) < 0.7 * np.trace(np.linalg.inv(random.T @ random))


def test_the_batch_spreads_over_what_is_unknown_and_allows_for_pending_outcomes():
    kind = np.arange(3000) % 6
    pool = pool_of(normal(3000, 2), np.eye(6)[kind] * [1.2, 1, 1, 0.05, 0.05, 0.05])
    counts = np.bincount(kind[choose(pool, 90).rows], minlength=6)
    assert counts[:3].min() > 15 and counts[3:].sum() < 10

    pending = pool.candidates[kind[pool.candidates] == 0][:200]
    waiting = replace(pool, pending=pending, candidates=np.setdiff1d(pool.candidates, pending))
    assert np.sum(kind[choose(waiting, 90).rows] == 0) < 5


@pytest.mark.parametrize("scored", [False, True])
def test_outliers_do_not_fill_the_batch(scored):
    x = normal(4000, 4)
    x[-60:] *= 25
    pool = pool_of(x, np.column_stack([np.ones(4000), x]) if scored else None)
    assert np.sum(choose(pool, 100).rows >= 3940) <= 15


def test_weights_move_the_batch_and_its_parts():
    pool = pool_of(normal(1000, 3))
    far = choose(replace(pool, weights=(0, 0, 2)), 50)
    assert set(far.rows) == set(np.argsort(-pool.clusters.distance)[:50])
    assert not far.parts[:, :2].any() and far.parts[:, 2].max() == pytest.approx(2)
    informative = choose(pool, 50)
    assert informative.parts[:, 0].max() == pytest.approx(1) and not informative.parts[:, 1:].any()


def test_a_batch_larger_than_the_kept_draws_still_follows_the_model(monkeypatch):
    monkeypatch.setattr(scoring, "PANEL_CELLS", 200 * 300)
    monkeypatch.setattr(optimal, "SHORTLIST", 500)
    x = normal(6000, 2)
    rows = choose(pool_of(x, 1.0 * (x[:, :1] > 0)), 600).rows
    assert len(set(rows)) == 600 and np.mean(x[rows, 0] > 0) > 0.6


@given(st.integers(1, 400), st.integers(0, 5))
def test_twins_go_to_opposite_arms(count, seed):
    rng = np.random.default_rng(seed)
    twin = rng.permutation(count) // 2
    treated = pair_arms(np.column_stack([twin, twin % 3]) + 0.01 * rng.random((count, 2)), rng)
    assert abs(2 * treated.sum() - count) <= 1
    assert (np.bincount(twin, treated)[: count // 2] == 1).all()


def test_everyone_has_an_even_chance_of_the_offer():
    points = normal(7, 2)
    share = np.mean([pair_arms(points, np.random.default_rng(seed)) for seed in range(1000)], axis=0)
    assert share == pytest.approx(0.5, abs=0.06)
    assert (choose(pool_of(normal(200, 2)), 9).probability == 0.5).all()
