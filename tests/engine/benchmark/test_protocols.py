from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Audience, Campaign, InputError
from engine.benchmark.dataset import Dataset
from engine.benchmark.measures import RANKING, effective_sample_size, measure
from engine.benchmark.protocols import Experiment
from engine.benchmark.simulations import simulate
from engine.campaign import snapshot_of
from engine.models import fit_offers
from engine.models.base import Fit

WORLD = simulate("linear-linear", 0, customers=600)
ARMS = np.random.default_rng(0).random(600) < 0.4
TRIAL = Dataset.trial(WORLD.audience, ARMS, WORLD.outcome(np.arange(600), ARMS))


class Peer:
    """Least squares in each arm, which notes what it was shown."""

    def __init__(self):
        self.seen = []

    def __call__(self, audience, labels, seed):
        self.seen.append(labels)
        x = np.c_[np.ones(len(audience)), audience.x]
        without, offered = (
            x @ np.linalg.lstsq(x[labels.rows[arm]], labels.outcome[arm])[0]
            for arm in (~labels.treated, labels.treated)
        )
        noise = np.random.default_rng(seed).normal(size=(2, len(x), 8))
        return Fit(
            lambda rows: (without[rows], (offered - without)[rows]),
            lambda rows: (without[rows, None] + noise[0, rows], offered[rows, None] + noise[1, rows]),
        )


@pytest.mark.parametrize("data", [WORLD, TRIAL], ids=["simulated", "replayed"])
@pytest.mark.parametrize("audit_share", [0, 0.45])
def test_rounds_spend_the_budget_once_each_outside_the_test_set(data, audit_share):
    peer = Peer()
    run = Experiment(data, peer, 0).rounds("uncertainty", 101, rounds=3, audit_share=audit_share)
    assert [len(labels) for labels in peer.seen] == [33, 67, 101]
    assert len(set(run.labels.rows) - set(run.test)) == 101
    np.testing.assert_array_equal(run.labels.outcome, WORLD.outcome(run.labels.rows, run.labels.treated))
    assert measure(WORLD, run.test, run.uplift)["pehe"] < 1


def test_a_replay_keeps_the_logged_arms_and_probabilities():
    labels = Experiment(TRIAL, Peer(), 0).rounds("umgnet", 100).labels
    np.testing.assert_array_equal(labels.treated, ARMS[labels.rows])
    assert set(labels.probability) == {ARMS.mean()}


def test_test_outcomes_never_reach_a_prediction():
    experiment = Experiment(WORLD, Peer(), 0)
    spoilt = WORLD.outcomes.copy()
    spoilt[experiment.test] = 1e6
    other = Experiment(replace(WORLD, outcomes=spoilt, effect=None), Peer(), 0)
    np.testing.assert_array_equal(experiment.rounds("emcm", 80).uplift, other.rounds("emcm", 80).uplift)


def test_a_benchmark_chooses_whom_a_live_campaign_chooses(workspace):
    settings = {"budget": 80, "rounds": 2, "seed": 3, "audit_share": 0.25, "strategy": "umgnet"}
    campaign = Campaign.create(workspace.path, "live", WORLD.audience, **settings)
    live, experiment = campaign.propose(), Experiment(replace(WORLD, test_share=0), Peer(), snapshot_of(campaign).seed)
    labels = experiment.rounds("umgnet", 80, rounds=2, audit_share=0.25).labels[np.arange(40)]
    assert set(zip(labels.rows.astype(str), labels.treated, strict=True)) == set(
        live[["customer_id", "treated"]].itertuples(False)
    )


def test_one_shot_fits_the_first_wave_once_and_the_order_of_calls_is_of_no_account():
    peer = Peer()
    shared = Experiment(WORLD, peer, 0)
    runs = [shared.one_shot(strategy, 60, size) for strategy in ("random", "emcm") for size in (0, 20, 40)]
    assert [len(labels) for labels in peer.seen] == [60, 80, 100, 80, 100]
    assert all((run.labels.rows[:60] == runs[0].labels.rows).all() for run in runs)
    np.testing.assert_array_equal(runs[-1].uplift, Experiment(WORLD, Peer(), 0).one_shot("emcm", 60, 40).uplift)


@pytest.mark.parametrize("data", [WORLD, TRIAL], ids=["simulated", "logged"])
def test_swapped_folds_train_on_everyone_once_and_test_on_the_rest(data):
    runs = list(Experiment(data, Peer(), 0).swapped_folds(20))
    assert sorted(np.concatenate([run.labels.rows for run in runs])) == list(range(600))
    assert all(len(run.labels) == 30 and sorted([*run.labels.rows, *run.test]) == list(range(600)) for run in runs)


@given(st.integers(10, 300))
def test_swapped_folds_of_a_given_size_have_exactly_that_many(size):
    runs = list(Experiment(TRIAL, Peer(), 0).swapped_folds(max(2, round(600 / size)), size))
    assert all(len(run.labels) == size and sorted([*run.labels.rows, *run.test]) == list(range(600)) for run in runs)
    assert len({run.labels.rows.tobytes() for run in runs}) == len(runs)


def two_offers(customers):
    """The first offer works where x is above zero and the second, less well, below. Their chances are uneven."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=customers)
    effect = np.column_stack([np.zeros(customers), 2 * x, -x]).clip(0)
    chances = np.where(x[:, None] > 0, [0.15, 0.35], [0.4, 0.25])
    arm = (rng.random(customers)[:, None] < chances[:, ::-1].cumsum(1)).sum(1)
    outcome = x + effect[np.arange(customers), arm] + rng.normal(0, 0.3, customers)
    return Dataset.trial(Audience.from_arrays(x[:, None]), arm, outcome, chances), effect[:, 1:]


def test_several_offers_are_measured_by_the_effect_of_each_customers_best():
    data, effect = two_offers(200_000)
    guess = effect + np.random.default_rng(1).normal(0, 0.5, effect.shape)
    rows = np.arange(len(data))
    gained = effect[rows, guess.argmax(1)][np.argsort(-guess.max(1))]
    curve = np.r_[0, np.cumsum(gained - gained.mean())] / len(rows)
    expected = [gained[:40_000].mean(), gained[:80_000].mean(), 1000 * np.trapezoid(curve) / len(rows), gained.mean()]
    assert [measure(data, rows, guess)[name] for name in RANKING] == pytest.approx(expected, rel=0.04)


@pytest.mark.parametrize("strategy, audit_share", [("optimal", None), ("optimal", 0), ("umgnet", 0.5), ("emcm", 0)])
def test_a_replay_of_several_offers_learns_who_should_get_which(strategy, audit_share):
    data, effect = two_offers(1500)
    run = Experiment(data, partial(fit_offers, "bayes"), 0).rounds(strategy, 240, 2, audit_share)
    np.testing.assert_array_equal(run.labels.arm, data.arm[run.labels.rows])
    np.testing.assert_array_equal(run.labels.chances, data.chances[run.labels.rows])
    assert len(run.labels) == 240 and np.mean(run.uplift.argmax(1) == effect[run.test].argmax(1)) > 0.85


def test_a_budget_beyond_the_pool_is_refused():
    with pytest.raises(InputError, match="300 customers outside the test set"):
        Experiment(WORLD, Peer(), 0).rounds("random", 301)


def test_measures_in_a_simulation_are_the_true_effects_of_the_top():
    rows, guess = np.arange(500), np.random.default_rng(1).normal(size=500) + WORLD.effect[:500]
    ranked = WORLD.effect[np.argsort(-guess)]
    curve = np.r_[0, np.cumsum(ranked - ranked.mean())] / 500
    expected = [ranked[:100].mean(), ranked[:200].mean(), 1000 * np.trapezoid(curve) / 500]
    found = measure(WORLD, rows, guess)
    assert [found["up20"], found["up40"], found["qini"]] == pytest.approx(expected)
    assert found["pehe"] == pytest.approx(np.mean((guess - WORLD.effect[:500]) ** 2))


def test_known_effects_go_before_logged_arms_that_were_not_random():
    rows, effect = np.arange(600), np.ones(600)
    confounded = Dataset.trial(WORLD.audience, ARMS, 10.0 * ARMS, effect=effect)
    assert measure(confounded, rows, WORLD.effect)["up20"] == pytest.approx(1)
    assert measure(confounded, rows, WORLD.effect, per_arm=True)["up20"] == pytest.approx(10)


def curve(level, slope, labels=(200, 250, 300, 400)):
    return pd.Series(level * (np.array(labels) / 200) ** slope, labels)


@given(st.floats(0.2, 3), st.floats(-2, -0.1))
def test_a_method_worth_k_labels_for_one_needs_a_kth_of_them(worth, slope):
    assert effective_sample_size(curve(worth**slope, slope), curve(1, slope), 400) == pytest.approx(1 / worth)


def test_second_wave_labels_are_counted_alone_and_a_flat_curve_has_no_size():
    # 200 / 450 = (200 / 300) ** 2, so 100 more labels do what 250 do at random.
    assert effective_sample_size(curve(1, -2), curve(1, -1), 450, first_wave=200) == pytest.approx(0.4)
    assert np.isnan(effective_sample_size(curve(2, 0.01), curve(2, -0.01), 400))
    assert np.isnan(effective_sample_size(curve(1, -1, [200]), curve(1, -1), 200))
