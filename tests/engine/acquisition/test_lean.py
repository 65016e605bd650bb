from dataclasses import replace

import numpy as np
import pytest

from engine.acquisition.base import Pool
from engine.acquisition.clusters import find_clusters
from engine.acquisition.doubt import expected_loss
from engine.acquisition.lean import FLOOR, INFLATION, lean
from engine.acquisition.rounds import plan_round
from engine.data.audience import Audience
from engine.design.declared import Design
from engine.design.offers import Offer
from engine.design.outcomes import Outcome
from engine.models.base import Fit
from engine.models.scores import score

COUNT, SIZE = 4000, 200
RNG = np.random.default_rng(0)
X = RNG.normal(size=(COUNT, 3))
AUDIENCE = Audience.from_arrays(X, RNG.random((COUNT, 30)) < RNG.random((COUNT, 1)) / 2)
CLUSTERS, ROWS = find_clusters(AUDIENCE, 0, count=5), np.arange(COUNT)
RISING = 0.1 + 0.05 * X[:, 0]  # breaks even at x1 = 0, with a margin of 10 and a contact cost of 1


def scores_of(uplift, sd=0.02):
    draws = uplift[:, None] + sd * np.random.default_rng(1).normal(size=(1, 400))
    fit = Fit(lambda rows: (0.4 + 0 * rows, uplift[rows]), lambda rows: (0 * draws[rows], draws[rows]))
    return score(fit, COUNT, 0)


def pool_of(*uplifts, holdout="everyone", **design):
    offers = tuple(Offer(f"Offer {k}", contact_cost=1) for k in range(max(1, len(uplifts))))
    design = Design(**{"offers": offers, "margin": 10, "holdout": holdout} | design)
    each = tuple(map(scores_of, uplifts))
    return Pool(AUDIENCE, CLUSTERS, each[0] if each else None, ROWS, ROWS[:0], ROWS[:0], design=design, offers=each)


def chance_of(pool):
    return plan_round(pool, "optimal", SIZE, 0)["probability"].to_numpy()


def test_the_expected_loss_is_what_draws_of_the_profit_show():
    pool = pool_of(RISING, offers=(Offer("Voucher", 0.2, voucher=1.5),))
    scores = pool.scores
    uplift = RISING[:50, None] + scores.spread[:50, None] * RNG.normal(size=(1, 100_000))
    profit = 10 * uplift - 0.2 - 1.5 * (0.4 + uplift)
    brute = profit.clip(0).mean(1) - profit.mean(1).clip(0)
    assert expected_loss(pool.design, pool.offers, ROWS[:50])[:, 0] == pytest.approx(brute, abs=1e-3)


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_chances_lean_to_the_break_even_but_keep_the_floor_and_the_range(better):
    outcome = Outcome("it", "yes/no", better=better)
    chance = chance_of(pool_of(outcome.sign * RISING, outcome=outcome)) / (SIZE / COUNT)
    assert chance[np.abs(X[:, 0]) < 0.2].mean() > 1.1 > 0.9 > chance[np.abs(X[:, 0]) > 1.5].mean()
    assert chance.min() >= FLOOR and np.mean(1 / chance) <= INFLATION[1]


def test_a_cap_moves_the_doubt_to_where_the_money_runs_out():
    cap = np.count_nonzero(X[:, 0] > 1)
    chance = chance_of(pool_of(RISING, cap=cap))
    assert X[chance == chance.max(), 0].mean() == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("holdout", ["paired", "everyone"])
def test_a_clearly_losing_offer_gets_little_more_than_the_floor(holdout):
    batch = plan_round(pool_of(RISING, 0 * RISING, 0.2 - RISING, holdout=holdout), "optimal", 600, 0)
    held, *sent = np.bincount(batch["arm"])
    assert sent[1] / sum(sent) == pytest.approx(FLOOR / 3, abs=0.015)
    assert holdout == "everyone" or held == pytest.approx(max(sent), abs=12)


def test_each_weight_steers_the_batch():
    for weights, values in ((0, 1, 0), AUDIENCE.degree), ((0, 0, 1), CLUSTERS.distance):
        chance = chance_of(replace(pool_of(RISING), weights=weights))
        assert np.average(values, weights=chance) > values.mean() + 0.25 * values.std()


def test_without_costs_or_results_chances_lean_to_those_who_show_a_trend_best():
    chance, far = chance_of(pool_of(margin=None)), (AUDIENCE.embedding**2).sum(1) + (X**2).sum(1)
    assert np.corrcoef(chance, far)[0, 1] > 0.5 and chance.min() >= FLOOR * SIZE / COUNT


def test_forecasts_that_remove_noise_make_room_for_a_stronger_lean():
    def inflation(slope):
        draws = 0.1 * X @ np.random.default_rng(1).normal(size=(3, 99))
        fit = Fit(
            lambda rows: (slope * X[rows, 0], 0 * X[rows, 0]),
            lambda rows: (0 * draws[rows], draws[rows]),
            lambda rows: (np.ones(len(rows)), np.ones(len(rows))),
        )
        scores = score(fit, COUNT, 0)
        pool = replace(pool_of(margin=None, holdout="paired"), scores=scores, offers=(scores,))
        return np.mean(1 / lean(pool, SIZE, np.random.default_rng(0)).odds)

    # With a slope of 0.7, a plain A/B test's variance is 1.49 times what is left after adjusting.
    assert inflation(0) <= INFLATION[1] and 1.4 < inflation(0.7) <= 1.49 * INFLATION[1]


def test_logged_chances_are_the_true_ones():
    """Weighted by their logged chances, each arm of a leaning round adds up to the whole audience."""
    pool, value = pool_of(RISING, 0.2 - RISING / 2, holdout="paired"), 1 + np.abs(X[:, 0])
    totals = []
    for seed in range(120):
        batch = plan_round(pool, "optimal", 600, seed)
        chances = np.column_stack([1 - batch["probability"], batch["p1"], batch["p2"]])
        own = chances[np.arange(len(batch)), batch["arm"]] * batch["drawn"]
        totals.append(np.bincount(batch["arm"], value[batch["row"]] / own))
    assert np.mean(totals, 0) == pytest.approx(value.sum(), rel=0.015)
