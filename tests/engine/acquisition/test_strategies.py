"""What every strategy promises, then what each of the papers' strategies does."""

from dataclasses import fields, replace
from functools import cache
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.plain import refit_picks
from engine.acquisition import STRATEGIES, emcm
from engine.acquisition.base import Pool
from engine.acquisition.clusters import find_clusters
from engine.errors import InputError
from engine.example import generate_shop
from engine.models.base import Fit
from engine.models.scores import Scores, score

ROWS = np.arange(600)
every_strategy = pytest.mark.parametrize("name", STRATEGIES)


@cache
def scored_pool():
    audience, rng = generate_shop(len(ROWS)).audience, np.random.default_rng(0)
    without, offered = (audience.x[:, :5] @ rng.normal(mean, 1, (5, 30)) for mean in (0, 1))
    fit = Fit(lambda r: (without[r].mean(1), (offered - without)[r].mean(1)), lambda r: (without[r], offered[r]))
    clusters = find_clusters(audience, 0, 12)
    return Pool(audience, clusters, score(fit, len(ROWS), 0), ROWS[120:], ROWS[:100], ROWS[100:120])


def situations():
    pool = scored_pool()
    return {
        "scored": pool,
        "first round": replace(pool, scores=None, candidates=ROWS, labelled=ROWS[:0], pending=ROWS[:0]),
        "small panel": replace(pool, scores=replace(pool.scores, panel=ROWS[::60], draws=pool.scores.draws[::60])),
        "one cluster left": replace(pool, candidates=ROWS[120:][pool.clusters.label[120:] == pool.clusters.label[0]]),
        "one arm left": replace(pool, arms=np.ones(len(ROWS), bool)),
        "no doubt": replace(
            pool, scores=score(Fit(lambda r: (r * 0, r * 0), lambda r: (np.zeros((600, 2)),) * 2), 600, 0)
        ),
    }


def choose(name, pool, size, seed=0, **options):
    return STRATEGIES[name].load(options)(pool, size, np.random.default_rng(seed))


@every_strategy
def test_the_batch_is_exact_new_and_repeatable(name):
    for situation, pool in situations().items():
        for size in 1, min(37, len(pool.candidates)), len(pool.candidates):
            choice = choose(name, pool, size)
            assert len(choice.rows) == len(set(choice.rows) & set(pool.candidates)) == size, situation
            assert (choice.rows == choose(name, pool, size).rows).all()
            assert choice.parts is None or (choice.parts.shape == (size, 3) and np.isfinite(choice.parts).all())
            if choice.treated is not None:
                assert choice.treated.dtype == bool and choice.treated.shape == choice.probability.shape == (size,)
                assert ((choice.probability >= 0.1) & (choice.probability <= 0.9)).all()


def test_no_outcome_can_reach_a_strategy():
    assert {field.name for field in fields(Pool)} == {
        *("audience", "clusters", "scores", "candidates", "labelled", "pending", "weights", "arms"),
        *("design", "offers"),
    }
    assert not any("outcome" in field.name for field in fields(Scores))


@every_strategy
def test_logged_arms_serve_the_half_and_half_cap_alone(name):
    pool, arms = scored_pool(), ROWS % 4 > 0
    for seed in range(4):
        live, replayed = (choose(name, replace(pool, arms=logged), 60, seed).rows for logged in (None, arms))
        if name in ("umgnet", "epsilon-greedy"):
            assert arms[replayed].sum() == 30
            for rows in live, replayed:
                caps = np.ceil(np.bincount(pool.clusters.label) / 10)
                assert (np.bincount(pool.clusters.label[rows], minlength=12) <= caps).all()
        else:
            assert (live == replayed).all()


@given(st.integers(1, 200), st.tuples(*[st.floats(0.05, 1)] * 3), st.none() | st.floats(0.3, 0.7))
def test_umgnet_equals_a_greedy_walk(size, weights, treated_share):
    arms = None if treated_share is None else np.random.default_rng(size).random(len(ROWS)) < treated_share
    pool = replace(scored_pool(), weights=weights, arms=arms)
    criteria = np.column_stack([pool.scores.spread, pool.audience.degree, pool.clusters.distance])
    parts = weights * (criteria - criteria[120:].min(0)) / np.ptp(criteria[120:], axis=0)
    label, expected = pool.clusters.label, []
    for row in sorted(pool.candidates, key=lambda row: -parts[row].sum()):
        in_cluster = (label[expected] == label[row]).sum() * len(ROWS) < (label == label[row]).sum() * size
        in_arm = arms is None or (arms[expected] == arms[row]).sum() < (size + 1 - arms[row]) // 2
        if in_cluster and in_arm and len(expected) < size:
            expected.append(row)
    choice = choose("umgnet", pool, size)
    assert [row for row in choice.rows if row in expected] == expected
    np.testing.assert_allclose(choice.parts, parts[choice.rows], atol=1e-6)


def test_ties_do_not_favour_the_top_of_the_file():
    rows = choose("umgnet", replace(situations()["first round"], weights=(1, 0, 0)), 100).rows
    assert 240 < rows.mean() < 360


def test_epsilon_greedy_draws_half_its_batches_at_random():
    best = set(choose("umgnet", scored_pool(), 30).rows)
    assert 35 < sum(set(choose("epsilon-greedy", scored_pool(), 30, seed).rows) == best for seed in range(100)) < 65


@pytest.mark.parametrize("name, field", [("uncertainty", "spread"), ("type-s", "type_s")])
def test_rankings_take_the_top(name, field):
    values = getattr(scored_pool().scores, field)
    assert sorted(values[choose(name, scored_pool(), 25).rows]) == sorted(values[120:])[-25:]


@given(st.integers(0, 1000), st.integers(1, 30))
def test_closed_form_emcm_picks_what_refits_pick(seed, labels):
    rng = np.random.default_rng(seed)
    known = rng.normal(size=(labels, 6)), rng.uniform(1, 3.5, labels), rng.normal(size=labels)
    offered = rng.normal(size=(15, 6)), rng.uniform(1, 3.5, 15), rng.normal(size=(3, 15))
    regression = emcm.Regression(6)
    regression.add(*known)
    assert list(islice(regression.picks(*offered), 8)) == refit_picks(known, *offered, 8)


@pytest.mark.parametrize("zeta", [0, 5])
def test_emcm_as_a_whole_picks_what_refits_pick(zeta):
    pool = replace(scored_pool(), candidates=ROWS[120:140])
    scores, known, rows = pool.scores, ROWS[:120], pool.candidates
    terms, weight = emcm.polynomial(pool, scores, known), 1.0 + zeta * scores.type_s
    taught = terms(known), weight[known], scores.uplift[known]
    expected = refit_picks(taught, terms(rows), weight[rows], scores.draws[rows].T, 3)
    assert list(choose("emcm", pool, 3, zeta=zeta, draws=30).rows) == list(rows[expected])


def test_emcm_subsamples_in_proportion_to_type_s_error():
    pool = scored_pool()
    pool = replace(pool, scores=replace(pool.scores, type_s=np.array([0, 0.1, 0.3])[ROWS % 3]))
    picks = np.concatenate([choose("emcm", pool, 20, seed, subsample=1).rows for seed in range(20)])
    assert np.bincount(picks % 3) / len(picks) == pytest.approx([0, 0.25, 0.75], abs=0.07)


def test_emcm_treats_in_proportion_to_variance():
    pool, share = scored_pool(), np.array([0.01, 0.3, 0.99])
    pool = replace(pool, scores=replace(pool.scores, offer_variance_share=share[ROWS % 3]))
    choice = choose("emcm", pool, 480)
    for group, chance in enumerate([0.1, 0.3, 0.9]):
        assert (choice.probability[choice.rows % 3 == group] == chance).all()
        assert choice.treated[choice.rows % 3 == group].mean() == pytest.approx(chance, abs=0.1)
    assert choose("emcm", pool, 5, proportional=False).treated is None


@pytest.mark.parametrize(
    "name, options",
    [("emcm", {"zeta": -1}), ("emcm", {"draws": 0}), ("emcm", {"subsample": 0}), ("epsilon-greedy", {"epsilon": 2})],
)
def test_impossible_settings_are_refused(name, options):
    with pytest.raises(InputError):
        choose(name, scored_pool(), 5, **options)


def test_emcm_by_the_paper_takes_the_largest_l1_change():
    rng = np.random.default_rng(0)
    x, weight, draws = rng.normal(size=(40, 6)), rng.uniform(1, 3, 40), rng.normal(size=(3, 40))
    ours, refit = emcm.Regression(6), emcm.Regression(6)
    left = list(range(40))
    for pick in islice(ours.picks(x, weight, draws, norm=1), 15):
        now = np.linalg.solve(refit.gram, refit.moment)[:, None]
        grams = refit.gram + np.einsum("i,ij,ik->ijk", weight, x, x)
        after = np.linalg.solve(grams, refit.moment[:, None] + np.einsum("i,ij,di->ijd", weight, x, draws))
        assert pick == left.pop(np.abs(after - now).sum(1).mean(1)[left].argmax())
        refit.add(x[[pick]], weight[[pick]], draws[:, [pick]].mean(0))


def test_umgnet_by_the_paper_uses_the_variance_and_ignores_purchases():
    pool = replace(scored_pool(), weights=(1, 0, 1))
    choice, variance = choose("umgnet", pool, 30, paper=True), pool.scores.spread**2
    assert choice.parts[:, 0] == pytest.approx((variance[choice.rows] - variance[120:].min()) / np.ptp(variance[120:]))
    shuffled = replace(pool.audience, graph=pool.audience.graph[ROWS[::-1]])
    other = replace(pool, audience=shuffled, clusters=find_clusters(shuffled, 0, 12))
    assert (choose("umgnet", other, 30, paper=True).rows == choice.rows).all()
    assert (choose("umgnet", other, 30).rows != choose("umgnet", pool, 30).rows).any()
