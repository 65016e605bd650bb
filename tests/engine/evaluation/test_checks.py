from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from engine.data.audience import Audience
from engine.errors import InputError
from engine.evaluation.checks import design_checks, refuse_if_not_randomised
from engine.evaluation.leaks import leaking_features
from engine.models.base import Labels

CHOSEN = {
    "one feature": lambda x: expit(x[:, 0]),
    "a threshold": lambda x: 0.02 + 0.96 * (x[:, 2] > 1),
    "the extremes": lambda x: 0.3 + 0.4 * (abs(x[:, 1]) > 1),
    "two features together": lambda x: 0.5 + 0.3 * np.sign(x[:, 0] * x[:, 1]),
}


@pytest.mark.parametrize("chance", CHOSEN.values(), ids=CHOSEN)
def test_chosen_arms_are_refused_unless_their_probabilities_are_given(trial, chance):
    audience, labels = trial(lambda x: 0, size=3000, chance=chance)
    refuse_if_not_randomised(audience, labels)
    assert (design_checks(audience, labels)["status"] == "ok").all()
    with pytest.raises(InputError, match="not randomised"):
        refuse_if_not_randomised(audience, replace(labels, probability=np.full(3000, labels.treated.mean())))


def test_a_sure_but_slight_imbalance_is_a_warning_and_no_refusal(trial):
    audience, labels = trial(lambda x: 0, size=50_000, chance=lambda x: 0.5 + 0.02 * np.sign(x[:, 0]))
    labels = replace(labels, probability=np.full(50_000, 0.5))
    refuse_if_not_randomised(audience, labels)
    balance = design_checks(audience, labels).iloc[1]
    assert balance["status"] == "warning" and "'x1'" in balance["text"]


@pytest.mark.parametrize(("size", "chance"), [(12, 0.5), (150, 0.5), (1000, 0.95)])
def test_true_trials_pass_even_when_small_wide_or_lopsided(size, chance):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        features = pd.DataFrame(rng.lognormal(size=(size, 30))).assign(town=pd.Categorical(rng.zipf(1.5, size)))
        labels = Labels(
            np.arange(size), rng.random(size) < chance, np.full(size, chance), rng.random(size), np.zeros(size)
        )
        refuse_if_not_randomised(Audience.from_arrays(features), labels)
        assert "failed" not in set(design_checks(Audience.from_arrays(features), labels)["status"])


def test_results_missing_for_one_arm_withhold_the_verdict(trial, evaluated):
    audience, labels = trial(lambda x: 1)
    labels = replace(labels, round=np.ones(4000, int))[labels.treated | (labels.rows % 2 == 0)]
    evaluation = evaluated(audience, labels, 4000 / len(labels))
    assert evaluation.verdict == "not enough evidence yet" and "missing for one group" in evaluation.decision.reason


@pytest.mark.parametrize("outcome", ["bought", "revenue"])
def test_leaks_are_found_and_honest_strong_predictors_are_not(outcome):
    rng, size = np.random.default_rng(0), 6000
    past, treated, active = rng.lognormal(3, 1, size), rng.random(size) < 0.5, rng.random(size) < 0.4
    bought = active & (rng.random(size) < expit(3 * (np.log(past) - 3.3) + treated))
    revenue = bought * past * rng.lognormal(0, 0.2, size)
    honest = {"past": past, "active": active * 1.0, "constant": 1.0, "blank": np.nan}
    leaks = {
        "amount": revenue,
        "nearly": (bought ^ (rng.random(size) < 0.01)) * 1.0,
        "status": pd.Categorical(np.where(bought, "won", rng.choice(["lost", "open"], size))),
        "last order": pd.Timestamp("2026-06-01") + pd.to_timedelta(np.where(bought, 9, -past), unit="D"),
        "coupon": np.where(bought & (rng.random(size) < 0.1), 5, np.nan),
    }
    audience = Audience.from_arrays(pd.DataFrame(honest | leaks))
    y = revenue if outcome == "revenue" else bought * 1.0
    labels = Labels(np.arange(size), treated, np.full(size, 0.5), y, np.zeros(size, int))
    assert set(leaking_features(audience, labels)) == set(leaks)
    refuse_if_not_randomised(audience, labels)


def test_a_copy_of_an_amount_leaks_but_a_near_perfect_forecast_of_it_does_not(trial):
    audience, labels = trial(lambda x: 0.1, noise=0.05)
    noisy_copy = 3 * labels.outcome + np.random.default_rng(1).normal(0, 0.1, len(labels))
    assert np.corrcoef(audience.x[:, 2], labels.outcome)[0, 1] > 0.99
    assert set(leaking_features(Audience.from_arrays(audience.features.assign(copy=noisy_copy)), labels)) == {"copy"}


def test_a_running_total_that_includes_the_outcome_leaks(trial):
    audience, labels = trial(lambda x: 0)
    rng = np.random.default_rng(1)
    before, revenue = (rng.lognormal(4, 1, 4000).round(2) * (rng.random(4000) < share) for share in (0.8, 0.05))
    audience = Audience.from_arrays(audience.features.assign(before=before, total=before + revenue))
    assert set(leaking_features(audience, replace(labels, outcome=revenue))) == {"total"}


def test_a_subscriptions_price_known_before_the_batch_is_no_leak(trial):
    audience, labels = trial(lambda x: 0)
    price = np.random.default_rng(1).integers(10, 90, 4000).astype(float)
    renewals = replace(labels, outcome=price * (labels.rows % 3 > 0), round=labels.round + 1)
    assert not leaking_features(Audience.from_arrays(audience.features.assign(price=price)), renewals)


@pytest.mark.parametrize("outcome", ["visit", "conversion", "spend"])
def test_hillstroms_other_outcomes_leak_and_it_is_a_trial(public_data, outcome):
    frame = pd.read_csv(public_data / "hillstrom" / "hillstrom.csv").query("segment != 'Mens E-Mail'")
    features = frame.drop(columns=["segment", outcome])
    audience = Audience.from_arrays(features.astype(dict.fromkeys(features.select_dtypes("str"), "category")))
    size, treated = len(frame), (frame["segment"] != "No E-Mail").to_numpy()
    labels = Labels(np.arange(size), treated, np.full(size, 0.5), frame[outcome].to_numpy(float), np.zeros(size, int))
    assert set(leaking_features(audience, labels)) == {"visit", "conversion", "spend"} - {outcome}
    refuse_if_not_randomised(audience, labels)


def donors(size, rates, seed=0):
    """A past appeal. `change` is this gift less the last one, and `total` counts both."""
    rng = np.random.default_rng(seed)
    last, treated = rng.lognormal(3.3, 0.8, size).round(), rng.random(size) < 2 / 3
    loyalty = rng.normal(size=size)
    gave = rng.random(size) < np.where(treated, rates[1], rates[0]) * 2 * expit(loyalty)
    gift = gave * (last * rng.lognormal(0, 0.4, size)).round(2)
    features = pd.DataFrame({"last": last, "loyalty": loyalty, "age": rng.normal(size=size)})
    later = {"change": gift - last, "total": gift + last + rng.lognormal(0, 0.1, size)}
    return features, later, Labels(np.arange(size), treated, np.full(size, 2 / 3), 1.0 * gave, np.zeros(size, int))


@pytest.mark.parametrize(("size", "rates"), [(30_000, (0.018, 0.026)), (6000, (0.1, 0.25))])
@pytest.mark.parametrize("name", ["change", "total"])
def test_a_column_that_moves_the_estimate_is_left_out_and_no_cause_for_refusal(size, rates, name):
    features, later, labels = donors(size, rates)
    audience = Audience.from_arrays(features.assign(**{name: later[name]}))
    leaks = leaking_features(audience, labels)
    assert name in leaks and "moves the measured lift" in leaks[name] and not {"loyalty", "age"} & set(leaks)
    refuse_if_not_randomised(audience, labels)


def test_columns_known_beforehand_stay_however_strong_they_and_the_effect_are(trial):
    for seed in range(5):
        assert not leaking_features(*trial(lambda x: 3 + x[:, 0], size=1000, chance=0.8, noise=0.3, seed=seed))
    features, _, labels = donors(6000, (0.1, 0.25))
    assert not leaking_features(Audience.from_arrays(features), labels)


def test_a_column_that_chose_the_arms_is_not_mistaken_for_a_leak(trial):
    audience, labels = trial(lambda x: 0, size=3000, chance=lambda x: expit(x[:, 2]), noise=0.5)
    with pytest.raises(InputError, match="not randomised.*'x3'"):
        refuse_if_not_randomised(audience, replace(labels, probability=np.full(3000, 0.5), chances=np.empty(())))


def test_results_missing_for_one_of_several_offers_fail_the_check():
    arm = np.r_[np.arange(3000) % 3, np.arange(400) % 2 * 2].astype(np.int8)
    rows = np.arange(len(arm))
    labels = Labels(rows, arm > 0, np.full(3400, 2 / 3), rows % 7, rows * 0 + 1, arm, np.full((3400, 2), 1 / 3))
    check = design_checks(Audience.from_arrays(np.zeros((3400, 1))), labels).iloc[0]
    assert check["status"] == "failed" and "1,000 of 3,400 customers with a result got offer 1" in check["text"]


def test_yes_and_no_in_one_round_and_amounts_in_another_withhold_the_verdict(trial, evaluated):
    audience, labels = trial(lambda x: 1, size=400)
    number = 1 + labels.rows % 2
    mixed = replace(labels, round=number, outcome=np.where(number == 1, labels.outcome > 5, labels.outcome))
    assert "Round 1 holds yes and no" in evaluated(audience, mixed).decision.reason
