from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.simulated import default_model, ridge
from engine.data.audience import Audience
from engine.design.declared import Design
from engine.design.offers import Offer
from engine.design.outcomes import Outcome
from engine.evaluation.outliers import limit
from engine.models.base import Fit, Labels

BOUGHT = Design().changed(outcome=Outcome("bought", "yes/no"), margin=30)


def yes_no(chance, size=8000, seed=0):
    """`chance(x, treated)` is the chance of a yes."""
    rng = np.random.default_rng(seed)
    x, treated = rng.uniform(-1, 1, (size, 3)), np.arange(size) % 2 == 0
    outcome = 1.0 * (rng.random(size) < chance(x, treated))
    return x, Audience.from_arrays(x), Labels(np.arange(size), treated, np.full(size, 0.5), outcome, np.ones(size, int))


def test_a_discount_that_sure_buyers_cash_changes_the_order(assessed):
    x, audience, labels = yes_no(lambda x, treated: 0.4 + 0.35 * x[:, 0] + 0.15 * treated)
    best = assessed(audience, labels, design=BOUGHT).recommend(BOUGHT.priced(discount=8, contact_cost=0.1), labels.rows)
    each, chosen = 30 * 0.15 - 0.1 - 8 * (0.55 + 0.35 * x[:, 0]), best.sends["customer_id"]
    assert each[chosen].sum() > 0.85 * each.clip(0).sum() and x[chosen[:100], 0].mean() < -0.8
    parts = best.course.breakdown
    assert parts["discount"] == pytest.approx(8 * (0.55 + 0.35 * x[chosen, 0]).sum(), rel=0.05)
    assert parts["contact"] + parts["discount"] == pytest.approx(best.spend)
    assert 30 * parts["extra_outcome"] - best.spend == pytest.approx(best.profit.value)
    assert best.course.return_on_spend.value == pytest.approx(best.profit.value / best.spend)
    values = [best.at(share).profit.value for share in (0.32, 0.5, 0.6, 0.75)]
    assert len(set(np.round(values))) == 4 and values == pytest.approx(best.curve["value"][[32, 50, 60, 75]], rel=0.01)
    assert best.at(1).profit.value == pytest.approx(best.to_everyone["Offer"].profit.value)


def test_where_lower_is_better_everything_but_the_effect_turns_round(assessed, evaluated):
    x, audience, labels = yes_no(lambda x, treated: 0.3 - 0.12 * treated * (1 + x[:, 0]))
    churn = Design().changed(outcome=Outcome("left", "yes/no", better="lower"), margin=30).priced(contact_cost=3)
    stayed = replace(labels, outcome=1 - labels.outcome), 1, ridge, BOUGHT.priced(contact_cost=3)
    lower, higher = evaluated(audience, labels, design=churn), evaluated(audience, *stayed)
    assert lower.effect.high < 0 and astuple(lower.top(0.2) * -1) == pytest.approx(astuple(higher.top(0.2)), abs=1e-3)
    assert astuple(lower.targeting_gain) == pytest.approx(astuple(higher.targeting_gain), abs=1e-3)
    assert lower.verdict == "target this group" and lower.decision.share == higher.decision.share
    assert lower.segments["reading"][0] == 1 and lower.drivers["detail"][0] == "Higher values rank higher"
    assert lower.curve["forecast"][0] < lower.curve["forecast"][99] and (lower.history["top"] < -0.15).all()
    best = assessed(audience, labels, design=churn).recommend(churn, labels.rows)
    assert best.profit.low < (3.6 * (1 + x[best.sends["customer_id"], 0]) - 3).sum() < best.profit.high


def test_a_model_that_invents_differences_is_overruled_and_a_right_one_is_not(assessed):
    x, audience, labels = yes_no(lambda x, treated: 0.2)
    invented = assessed(audience, labels, fitter=lambda *_: [Fit(lambda r: (0 * r + 0.2, 0.05 + 0.2 * x[r, 0]))])
    assert invented.recommend(BOUGHT.priced(contact_cost=30 * 0.027), labels.rows).course.share < 0.05
    x, audience, labels = yes_no(lambda x, treated: 0.3 + treated * (0.05 + 0.2 * x[:, 0]))
    right = assessed(audience, labels, fitter=lambda *_: [Fit(lambda r: (0 * r + 0.3, 0.05 + 0.2 * x[r, 0]))])
    assert right.recommend(BOUGHT.priced(contact_cost=30 * 0.15), labels.rows).course.share == pytest.approx(
        0.25, abs=0.02
    )


def test_a_reason_agrees_with_the_range_beside_it(evaluated):
    _, audience, labels = yes_no(lambda x, treated: 0.2)
    free = replace(evaluated(audience, labels[labels.rows < 4000], 2, design=BOUGHT), rounds_left=2)
    early = replace(free, design=BOUGHT.priced(contact_cost=30 * (free.effect.value + 2.2 * free.effect.error)))
    assert early.profit.everyone.high < 0 and early.verdict == "not enough evidence yet"
    assert "seems to lose money" in early.decision.reason


def test_labels_that_only_teach_rank_the_first_round_and_enter_nothing_else(trial, evaluated):
    audience, labels = trial(lambda x: x[:, 0], size=1000)
    old = labels.rows < 800
    labels = replace(
        labels, earlier=old, round=np.where(old, -1001, 1), outcome=labels.outcome + 9 * old * labels.treated
    )
    labels = labels[~old | labels.treated | (labels.rows % 3 == 0)]  # which no check may notice
    evaluation = evaluated(audience, labels, 5.0 * ~labels.earlier)
    assert evaluation.results == 200 and abs(evaluation.effect.value) < 0.5
    assert (evaluation.checks["status"] == "ok").all() and evaluation.targeting_gain.low > 0


def test_a_customer_held_out_again_and_again_is_never_forecast_from_their_own_results(evaluated):
    rng, rows = np.random.default_rng(0), np.tile(np.arange(500), 4)
    treated, habit = rng.random(2000) < 0.1, rng.normal(size=500)
    labels = Labels(rows, treated, np.full(2000, 0.1), habit[rows], np.repeat([1, 2, 3, 4], 500))
    learnt = []

    def spy(audience, part):
        learnt.append(set(part.customer))
        return ridge(audience, part)

    sample = evaluated(Audience.from_arrays(np.zeros((500, 1))), labels, 0.25, spy).sample
    assert all(not seen & set(sample["row"][sample["fold"] == fold]) for fold, seen in enumerate(learnt[-4:]))


@pytest.mark.parametrize(("outcome", "kind"), [("visit", "yes/no"), ("spend", "money")])
def test_hillstroms_two_emails_agree_with_plain_arm_means(public_data, assessed, outcome, kind):
    frame = pd.read_csv(public_data / "hillstrom" / "hillstrom.csv")
    names, rows = ["Mens E-Mail", "Womens E-Mail"], np.arange(len(frame))
    arm, y = pd.Index(["No E-Mail", *names]).get_indexer(frame["segment"]), frame[outcome].to_numpy(float)
    labels = Labels(rows, arm > 0, rows * 0 + 2 / 3, y, rows * 0, arm, np.full((len(rows), 2), 1 / 3))
    design = Design().changed(offers=[Offer(name) for name in names], outcome=Outcome(outcome, kind), margin=1)
    audience = Audience.from_arrays(frame[["recency", "history", "mens", "womens", "newbie"]].astype(float))
    best = assessed(audience, labels, design=design).recommend(design, rows)
    for found, first, second in ((best.lifts.loc[0], 1, 0), (best.lifts.loc[1], 2, 0), (best.differences.loc[0], 1, 2)):
        low, high = stats.ttest_ind(y[arm == first], y[arm == second], equal_var=False).confidence_interval()
        assert (found["low"], found["high"]) == pytest.approx((low, high), abs=0.06 * (high - low))
    assert list(best.arms["mean"]) == pytest.approx([y[arm == number].mean() for number in range(3)])
    assert best.lifts["relative"][0] == pytest.approx(y[arm == 1].mean() / y[arm == 0].mean() - 1, rel=0.03)
    assert best.limited.empty and best.best_single == "Mens E-Mail"
    assert (best.sends["offer"][frame["womens"][best.sends["customer_id"]].to_numpy() == 0] == names[0]).mean() > 0.9


def test_one_huge_order_decides_neither_the_estimate_nor_the_model(evaluated):
    x, audience, labels = yes_no(lambda x, treated: 0.06 + 0.03 * treated, size=6000)
    revenue = labels.outcome * np.random.default_rng(1).lognormal(3.9, 0.5, 6000)
    design = Design().changed(outcome=Outcome("revenue", "money"))
    clean, huge = (
        evaluated(audience, replace(labels, outcome=outcome), 1, default_model, design)
        for outcome in (revenue, np.where(labels.rows == 7, 25_000, revenue))
    )
    assert astuple(huge.effect) == pytest.approx(astuple(clean.effect), abs=0.12) and huge.unlimited.value < -5
    assert huge.curve["forecast"][99] == pytest.approx(clean.curve["forecast"][99], abs=0.3)
    assert clean.limited.empty and huge.limited.to_numpy().tolist() == [["7", 25_000, revenue.max(), "revenue"]]
    assert huge.checks["text"].str.contains(r"'7' \(25,000\).*in full, the lift would be −").any()
    beside = evaluated(audience, labels, design=BOUGHT, others={"revenue": np.where(labels.rows == 7, 25_000, revenue)})
    assert beside.outcomes["value"][0] == pytest.approx(clean.effect.value, abs=0.2) and len(beside.limited) == 1
    assert beside.checks["text"].str.contains("else's 'revenue': '7'").any()


@pytest.mark.parametrize("buyers", [20, 300, 5000])
@pytest.mark.parametrize("amounts", ["log-normal", "very skewed", "Pareto", "wholesale"])
def test_ordinary_skewed_revenue_keeps_its_total(buyers, amounts):
    rng, shape = np.random.default_rng(0), (min(200, 30_000 // buyers), buyers)
    values = {
        "log-normal": rng.lognormal(4, 1, shape),
        "very skewed": rng.lognormal(4, 1.5, shape),
        "Pareto": 1 + rng.pareto(3, shape),
        "wholesale": rng.lognormal(4, 0.5, shape) * np.where(np.arange(buyers) < max(6, buyers / 100), 20, 1),
    }[amounts]
    assert np.mean([limit(one, np.arange(buyers)).sum() / one.sum() for one in values]) > 0.99
    assert limit(np.r_[values[0], 1e6], np.arange(buyers + 1))[-1] == values[0].max()


@given(st.lists(st.sampled_from([0.0, 1.0, np.nan]), max_size=50))
def test_yes_and_no_are_never_limited(values):
    np.testing.assert_array_equal(limit(np.array(values), np.arange(len(values))), values)


@pytest.mark.parametrize("kind", ["yes/no", "count", "money"])
@pytest.mark.parametrize("value", [0.0, 1.0])
def test_an_outcome_that_never_varied_has_a_range(trial, assessed, kind, value):
    audience, labels = trial(lambda x: 0, size=400, chance=0.1)
    design = Design().changed(outcome=Outcome("outcome", kind))
    best = assessed(audience, replace(labels, outcome=np.full(400, value)), 1, default_model, design).recommend(
        design, labels.rows
    )
    assert best.effects[0].low < -1 / 40 and best.effects[0].high > 1 / 40 and best.sends.empty and not best.proved


def test_an_offer_without_results_goes_on_no_list_and_spoils_no_figure(assessed):
    _, audience, labels = yes_no(lambda x, treated: 0.3 + 0.2 * treated * x[:, 0], size=3000)
    labels = replace(labels, chances=np.c_[labels.probability, np.zeros(3000)])
    design = BOUGHT.changed(offers=[Offer("Tried", contact_cost=1), Offer("Added later")])
    hopeful = Fit(lambda rows: (0 * rows + 0.3, 0 * rows + 0.5))
    look = assessed(audience, labels, 1, lambda *given: [ridge(given[0], given[1].against(0))[0], hopeful], design)
    best = look.recommend(design, labels.rows)
    assert best.counts["Added later"] == 0 and best.profit.low > 0 and best.curve["value"].notna().all()
    assert not best.to_everyone["Added later"].profit.known and best.best_single == "Tried"


def test_an_offer_proved_to_pay_is_sent_whatever_a_trusted_model_says(assessed):
    _, audience, labels = yes_no(lambda x, treated: 0.3 + 0.05 * treated, size=3000)
    draws = np.tile([0.29, 0.31], (3000, 1))
    stale = Fit(lambda rows: (0 * rows + 0.3, 0.0 * rows), lambda rows: (draws[rows], draws[rows]), calibrated=True)
    look = assessed(audience, labels, 1, lambda *_: [stale], BOUGHT)
    least = look.recommend(BOUGHT, labels.rows).effects[0].low
    best = look.recommend(BOUGHT.priced(contact_cost=30 * 0.95 * least), labels.rows)
    assert least > 0 and best.course.share == 1 and best.verdict == "send to everyone" and best.proved
