from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from engine.design.declared import Design
from engine.design.offers import Offer
from engine.design.outcomes import Outcome
from engine.errors import InputError
from engine.evaluation.decision import threshold
from engine.evaluation.rollout import actual


def priced(evaluation, **amounts):
    return replace(evaluation, design=evaluation.design.priced(**amounts))


@pytest.fixture(scope="module")
def world(trial, evaluated):
    """The outcome is about 5 without the offer, which adds 1 + x1."""
    audience, labels = trial(lambda x: 1 + x[:, 0], size=8000)
    return audience.x, evaluated(audience, labels)


def test_profit_pays_the_discount_to_those_who_would_have_bought_anyway(world):
    x, evaluation = world
    profit = priced(evaluation, margin=0.5, contact_cost=0.1, discount=0.05, voucher=0.2).profit
    each = 0.5 * (1 + x[:, 0]) - 0.1 - 0.05 * (6 + x[:, 0] + x[:, 2]) - 0.2
    truth = np.r_[0, each[np.argsort(-x[:, 0])].cumsum()][::80]
    np.testing.assert_allclose(profit.curve["value"], truth, atol=250)
    assert profit.share == pytest.approx(truth.argmax() / 100, abs=0.1)
    assert profit.best.low < truth.max() < profit.best.high
    assert profit.over_everyone.value == pytest.approx(profit.best.value - profit.everyone.value)


@pytest.mark.parametrize("cap", [10, 1000, 2500])
def test_the_cut_off_spends_the_cap(world, cap):
    x, evaluation = world
    decision = priced(evaluation, contact_cost=0.1, discount=0.05, cap=cap).decision
    chosen = x[np.argsort(-x[:, 0])[: round(decision.share * len(x))]]
    assert decision.verdict == "target this group"
    assert (0.1 + 0.05 * (6 + chosen[:, 0] + chosen[:, 2])).sum() == pytest.approx(cap, rel=0.02, abs=1)


def test_the_profit_at_the_best_cut_off_is_not_inflated(trial, evaluated):
    runs = [evaluated(*trial(lambda x: 0, size=300, seed=seed)).profit for seed in range(40)]
    inside = [run for run in runs if 0 < run.share < 1]
    peak, quoted = np.mean([(run.curve["value"].max(), run.best.value) for run in inside], axis=0)
    assert peak > 15 and abs(quoted) < 0.35 * peak


def test_the_managers_rule_is_priced_on_the_same_customers(world):
    x, evaluation = world
    share, theirs, gap = evaluation.compare(x[evaluation.sample["row"], 1] > 0)
    assert share == pytest.approx(0.5, abs=0.02) and theirs.low < (1 + x[x[:, 1] > 0, 0]).sum() < theirs.high
    assert gap.low > 0 and gap.value == pytest.approx(evaluation.profit.best.value - theirs.value)
    assert evaluation.compare(np.zeros(len(x)))[1].value == 0


@pytest.mark.parametrize(
    ("effect", "cost", "verdict"),
    [
        (lambda x: 1 + x[:, 0], 1, "target this group"),
        (lambda x: -0.5 + x[:, 0], 0, "target this group"),
        (lambda x: 1, 0, "send to everyone"),
        (lambda x: 5 + x[:, 0], 0, "send to everyone"),
        (lambda x: -1, 0, "send to nobody"),
        (lambda x: 1 + x[:, 0], 9, "send to nobody"),
        (lambda x: 0, 0, "not enough evidence yet"),
    ],
)
def test_verdicts_and_advice(trial, evaluated, effect, cost, verdict):
    audience, labels = trial(effect)
    labels = replace(labels, round=1 + labels.rows % 2)
    evaluation = evaluated(audience, labels[labels.rows < 3000], 4 / 3)
    evaluation = replace(priced(evaluation, contact_cost=cost), rounds_left=2)
    assert evaluation.verdict == verdict
    assert evaluation.advice.stop == (verdict != "not enough evidence yet")
    assert replace(evaluation, rounds_left=0).advice.stop
    assert "pending" in replace(evaluation, pending=900).advice.reason


def test_early_looks_need_more_and_all_looks_together_risk_five_percent(world):
    for rounds in (1, 2, 4, 20):
        assert rounds * stats.norm.sf(threshold(rounds, False)) + stats.norm.sf(threshold(rounds, True)) <= 0.05 + 1e-9
    assert stats.norm.sf(threshold(4, True, offers=5)) == pytest.approx(0.025 / 5)
    found = world[1].assessment
    borderline = replace(world[1], assessment=found | {"offers": [found["offers"][0] | {"z": 2.2}], "untested": 100})
    assert borderline.targeting_gain.low > 0 >= replace(borderline, rounds_left=1).targeting_gain.low


@pytest.mark.parametrize("bad", [{"margin": 0}, {"discount": -1}, {"cap": np.nan}])
def test_impossible_money_is_refused(bad):
    with pytest.raises(InputError):
        Design().priced(**bad)


def test_a_roll_out_is_measured_against_its_hold_out_without_the_pending():
    outcome = np.r_[np.arange(900) % 10 < 3, np.arange(100) % 10 < 1, np.full(50, np.nan)]
    arm = np.where(np.isin(np.arange(1050), range(900, 1000)), 0, 1 + np.arange(1050) // 450 % 2)
    offers = [Offer("Letter", contact_cost=0.5, discount=2), Offer("Voucher", voucher=4)]
    design = Design().changed(offers=offers, outcome=Outcome("bought", "yes/no"), margin=10)
    effect, each = actual(arm, outcome, design)
    assert (effect.value, each.value) == pytest.approx((0.2, 10 * 0.2 - (0.5 + 2 * 0.3 + 4 * 0.3) / 2))
    assert effect.low > 0.1 and not actual(arm[arm > 0], outcome[arm > 0], design)[0].known
    guarded = design.changed(guardrails=[Outcome("left", "yes/no", cost=3)])
    assert actual(arm, outcome, guarded, {"left": 1.0 * (arm == 1)})[1].value == pytest.approx(each.value - 1.5)
