import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.acquisition.arms import balanced_arms
from engine.acquisition.audit import audience_weights, next_in_line, tickets
from engine.acquisition.base import Pool
from engine.acquisition.clusters import find_clusters
from engine.acquisition.rounds import plan_round
from engine.data.audience import Audience


@given(st.lists(st.tuples(st.integers(0, 5), st.booleans()), min_size=1, max_size=60), st.integers(0, 99))
def test_arms_split_every_cluster_and_the_batch_to_within_one(customers, seed):
    cluster, audit = map(np.array, zip(*customers, strict=True))
    sign = 2 * balanced_arms([2 * cluster + audit, cluster], np.random.default_rng(seed)) - 1
    assert abs(sign.sum()) <= 1
    assert np.abs(np.bincount(cluster, sign)).max() <= 1


def test_everyone_has_an_even_chance_of_the_offer():
    cluster, rng = np.array([0, 0, 0, 1, 2, 2, 3]), np.random.default_rng(0)
    chance = np.mean([balanced_arms([cluster], rng) for _ in range(2000)], axis=0)
    assert np.abs(chance - 0.5).max() < 0.04


def test_the_audit_sample_stays_random_after_a_strategy_has_taken_the_extremes():
    x = np.random.default_rng(0).normal(size=(600, 2))
    audience, none = Audience.from_arrays(x), np.empty(0, int)
    clusters, audited, chosen = find_clusters(audience, 0, count=1), [], []
    for seed in range(40):
        free = np.arange(600)
        for number in (1, 2, 3):
            pool = Pool(audience, clusters, None, free, none, none, (0, 0, 1))
            batch = plan_round(pool, "umgnet", 100, seed, number, budget_left=400 - 100 * number)
            free = np.setdiff1d(free, batch["row"])
        audited += list(batch["row"][batch["audit"]])
        chosen += list(batch["row"][~batch["audit"]])
    assert abs(clusters.distance[audited].mean() - clusters.distance.mean()) < 0.05
    assert clusters.distance[chosen].mean() > clusters.distance.mean() + 0.2


def test_weights_are_unbiased_when_newcomers_have_not_caught_up():
    value, cohort = np.r_[np.zeros(300), np.ones(900)], np.r_[np.zeros(300, int), np.ones(900, int)]
    for seed in range(5):
        ticket = tickets(1200, seed)
        assert (ticket[:300] == tickets(300, seed)).all()
        first = next_in_line(ticket, np.arange(300), 60)
        rows = np.r_[first, next_in_line(ticket, np.setdiff1d(np.arange(1200), first), 60)]
        everyone = np.ones(120, bool)
        weight = audience_weights(ticket, cohort, rows, everyone, everyone)
        assert value[rows].mean() <= 0.5
        assert np.isclose(np.average(value[rows], weights=weight), value.mean())
