from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

from engine.acquisition import AB_TEST
from engine.acquisition.base import Pool
from engine.data.audience import Audience
from engine.design.declared import Design
from engine.design.offers import Offer
from engine.design.outcomes import Outcome
from engine.evaluation import power
from engine.evaluation.next_round import REALISED, next_round
from engine.evaluation.power import Prospect
from engine.models.base import Fit
from engine.models.scores import score


def prospect(mean=0.05, spread=None, lift=0.02, customers=100_000, **design):
    return Prospect(Design().changed(**AB_TEST | design), customers, mean, spread, lift)


def detected(sizes, rates, signs, z=1.96):
    seen = np.random.default_rng(0).binomial(sizes, rates, (4000, len(rates))) / sizes
    return np.mean(seen @ signs > z * np.sqrt((seen * (1 - seen) / sizes).sum(1)))


def test_the_smallest_lift_and_gap_are_detected_four_times_in_five():
    plan = prospect(strategy="umgnet", audit_share=0.5).power(8000)
    assert detected(2000, [0.05 + plan.lift, 0.05], [1, -1]) == pytest.approx(0.8, abs=0.025)
    assert detected(1500, [0.05 + plan.gap, 0.05, 0.05, 0.05], [1, -1, -1, 1]) == pytest.approx(0.8, abs=0.025)
    assert prospect(lift=plan.lift, strategy="umgnet", audit_share=0.5).needed == pytest.approx(8000, abs=1)


def test_power_among_everyone_with_several_offers_when_less_is_better():
    churn = Outcome("left", "yes/no", better="lower")
    lift = prospect(0.2, customers=20_000, holdout="everyone", offers=["a", "b"], outcome=churn).power(4000).lift
    sizes = np.array([2000, 16_000])
    assert detected(sizes, [0.2 - lift, 0.2], [-1, 1], norm.isf(0.0125)) == pytest.approx(0.8, abs=0.025)
    assert prospect(lift=0.001, customers=20_000, holdout="everyone").needed == np.inf


def test_power_for_amounts_and_the_cost_of_the_test():
    plan = prospect(20, 10, margin=0.3, offers=[Offer("a", contact_cost=1, discount=0.1)]).power(128)
    assert plan.lift == pytest.approx(5, rel=0.02)  # the textbook's 64 in each arm for half a standard deviation
    assert (plan.cost, plan.break_even) == pytest.approx((64 * 3, 15))
    assert prospect(strategy="umgnet", audit_share=0).power(1000).lift == np.inf


@pytest.mark.parametrize("holdout", ["paired", "everyone"])
def test_earnings_are_those_of_simulated_tests_and_roll_outs(holdout, monkeypatch):
    monkeypatch.setattr(power, "VARIED", 0)
    offers = [Offer("a", contact_cost=1), Offer("b", contact_cost=1.3)]
    plan, rng = prospect(10, 30, 2, 50_000, holdout=holdout, margin=0.5, offers=offers), np.random.default_rng(0)
    offered, held = (1000, 1000) if holdout == "paired" else (1500, 47_000)
    true, error = rng.normal(2, 1.5, (200_000, 2)), 900 / offered + 900 / held
    believed = 2 + (true + rng.normal(0, error**0.5, true.shape) - 2) * 2.25 / (2.25 + error)
    profit, forecast = (np.column_stack([0 * lift[:, 0], 0.5 * lift - [1, 1.3]]) for lift in (true, believed))
    rolled = (50_000 - 2 * offered) * profit[np.arange(len(true)), forecast.argmax(1)]
    assert plan.earnings(3000) == pytest.approx(np.mean(offered * profit.sum(1) + rolled), rel=0.01)


def test_the_suggested_budget_earns_the_most_and_follows_what_is_at_stake():
    plan = prospect(holdout="everyone", margin=30, offers=[Offer("a", contact_cost=0.6)])
    best = plan.suggested
    assert best.earnings >= 0.998 * max(map(plan.earnings, range(500, 90_000, 500))) and best.untested < 1
    assert replace(plan, customers=10_000).suggested.budget < best.budget < plan.customers / 2
    capped = replace(plan, design=plan.design.priced(cap=1000))
    assert capped.suggested.earnings < best.earnings / 3
    assert prospect().suggested is None
    assert prospect(customers=40, holdout="everyone", margin=5).suggested.budget == 2  # a test would teach nothing


def test_another_round_is_worth_what_normal_updating_says():
    count, noise = 5000, np.random.default_rng(0).normal(size=300)
    draws = np.tile(0.1 + 0.02 * (noise - noise.mean()) / noise.std(), (count, 1))
    scores = score(Fit(lambda r: (0.2 + 0 * r, 0.1 + 0 * r), lambda r: (0 * draws[r], draws[r])), count, 0)
    design, rows = Design(offers=(Offer("a", contact_cost=1.05),), margin=10), np.arange(count)
    pool = Pool(
        Audience.from_arrays(rows[:, None]), None, scores, rows, rows[:0], rows[:0], None, None, design, (scores,)
    )
    worth = next_round(pool, 1000, count, variance=0.2)
    moved = 10 * 0.02**2 / np.sqrt(0.02**2 + 2 * 0.2 / 500)
    each = moved * norm.pdf(0.05 / moved) - 0.05 * norm.sf(0.05 / moved)
    assert (worth.gain, worth.spend, worth.cost) == pytest.approx((REALISED * 4500 * each, 525, 25), rel=0.02)
