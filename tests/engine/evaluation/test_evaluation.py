import subprocess
import sys
from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.simulated import ridge
from engine.data.audience import Audience
from engine.errors import InputError
from engine.evaluation.metrics import part_in_top, rank_span
from engine.evaluation.sample import Sample
from engine.evaluation.segments import drivers, find_segments
from engine.example import generate_shop
from engine.models.base import Fit, Labels


def covers(estimate, truth):
    return estimate.low < truth < estimate.high


def flat(audience, labels):
    return [Fit(lambda rows: (np.zeros(len(rows)), np.zeros(len(rows))))]


def test_a_known_effect_is_measured(trial, evaluated):
    evaluation = evaluated(*trial(lambda x: 1 + x[:, 0], chance=lambda x: 0.3 + 0.5 * (x[:, 2] > 0)))
    assert covers(evaluation.effect, 1)
    assert covers(evaluation.top(0.2), 1 + stats.norm.pdf(stats.norm.ppf(0.8)) / 0.2)
    assert covers(evaluation.targeting_gain, 1 / (2 * np.sqrt(np.pi))) and evaluation.targeting_gain.low > 0.2
    assert astuple(evaluation.top(0.37)) == pytest.approx(tuple(evaluation.curve.loc[36, ["value", "low", "high"]]))
    assert evaluation.qini["value"].iloc[-1] == pytest.approx(4000 * evaluation.effect.value)
    np.testing.assert_allclose(evaluation.deciles["value"], evaluation.deciles["forecast"], atol=0.4)


def test_with_a_flat_model_it_is_a_plain_t_test_and_the_curve_is_flat(trial, evaluated):
    audience, labels = trial(lambda x: 0.5, size=600, chance=0.7)
    evaluation = evaluated(audience, labels, fitter=flat)
    welch = stats.ttest_ind(labels.outcome[labels.treated], labels.outcome[~labels.treated], equal_var=False)
    assert astuple(evaluation.effect)[1:] == pytest.approx(welch.confidence_interval(), abs=0.003)
    np.testing.assert_allclose(evaluation.curve["value"], evaluation.effect.value)
    assert not evaluation.targeting_gain.low > 0


def test_adjustment_narrows_the_interval_and_a_useless_model_does_not_widen_it(trial, evaluated):
    def wild(audience, labels):
        return [Fit(lambda rows: 50 * np.random.default_rng(len(labels)).normal(size=(2, len(rows))))]

    data = trial(lambda x: 0.5, noise=0.5)
    good, none, bad = (np.ptp(astuple(evaluated(*data, fitter=f).effect)) for f in (ridge, flat, wild))
    assert good < 0.5 * none and bad < 1.01 * none


def test_a_model_that_memorises_outcomes_shows_no_gain(trial, evaluated):
    def memorise(audience, labels):
        uplift = np.random.default_rng(0).normal(size=len(audience)) / 100
        uplift[labels.rows] = (labels.outcome - labels.outcome.mean()) * (labels.treated - 0.5)
        return [Fit(lambda rows: (np.zeros(len(rows)), uplift[rows]))]

    evaluation = evaluated(*trial(lambda x: 0), fitter=memorise)
    assert covers(evaluation.top(0.2), 0) and covers(evaluation.targeting_gain, 0)
    assert evaluation.curve["forecast"][19] > 0.5


def test_the_test_for_a_gain_learns_from_earlier_rounds_only(trial, evaluated):
    audience, labels = trial(lambda x: x[:, 0], size=800)
    labels, seen = replace(labels, round=np.tile([3, 1, 4, 2], 200)), []

    def spy(audience, part):
        seen.append(set(part.round))
        return ridge(audience, part)

    history = evaluated(audience, labels, fitter=spy).history
    assert seen[1:4] == [{1}, {1, 2}, {1, 2, 3}] and len(seen) == 8
    assert list(history["results"]) == [200, 400, 600, 800] and history["kept"].iloc[-1] > 0.8


def test_customers_that_a_model_chose_do_not_speak_for_the_audience(trial, evaluated):
    audience, labels = trial(lambda x: 2 * x[:, 0], size=10_000)
    audit = labels.rows < 500
    tested = audit | (audience.x[:, 0] > 1.5)
    evaluation = evaluated(audience, labels[tested], audit[tested] * 20.0)
    assert covers(evaluation.effect, 0) and evaluation.effect.high < 0.5 and evaluation.customers == 10_000


def test_without_a_random_sample_there_is_no_verdict(trial, evaluated):
    audience, labels = trial(lambda x: 2 + x[:, 0])
    evaluation = evaluated(audience, labels[audience.x[:, 0] > 0], representative=False)
    assert not evaluation.representative and covers(evaluation.effect, 2.8)
    assert evaluation.verdict == "not enough evidence yet" and "tested customers only" in evaluation.decision.reason


def test_a_base_rate_that_shifts_with_the_split_is_no_effect(evaluated):
    number = np.repeat([1, 2], 1000)
    chance = np.where(number == 1, 0.9, 0.1)
    outcome = (np.arange(2000) % 50 < np.where(number == 1, 3, 1)).astype(float)
    labels = Labels(np.arange(2000), np.tile(np.arange(1000), 2) < 1000 * chance, chance, outcome, number)
    effect = evaluated(Audience.from_arrays(np.zeros((2000, 1))), labels).effect
    assert effect.value == pytest.approx(0, abs=1e-6)


def test_the_order_of_the_labels_does_not_matter(trial, evaluated):
    audience, labels = trial(lambda x: x[:, 0], size=500)
    first, second = (evaluated(audience, part) for part in (labels, labels[np.arange(500)[::-1]]))
    pd.testing.assert_frame_equal(first.curve, second.curve)


def test_a_slice_too_small_to_hold_both_arms_is_unknown(trial, evaluated):
    evaluation = evaluated(*trial(lambda x: x[:, 0], size=100))
    assert not evaluation.top(0.01).known and evaluation.top(0.01).high == np.inf
    with pytest.raises(InputError, match="0.2 for the top 20%"):
        evaluation.top(20)


@pytest.mark.parametrize("case", ["one row", "one arm", "five rows", "no orders"])
def test_thin_results_give_no_verdict_and_no_crash(trial, evaluated, case):
    audience, labels = trial(lambda x: 1, size=200)
    labels = {
        "one row": labels[np.arange(1)],
        "one arm": labels[labels.treated],
        "five rows": labels[np.arange(5)],
        "no orders": replace(labels, outcome=np.zeros(200)),
    }[case]
    evaluation = evaluated(audience, labels, 200 / len(labels))
    assert evaluation.verdict == "not enough evidence yet"
    assert covers(evaluation.effect, 0.005) and not evaluation.targeting_gain.low > 0
    assert len(evaluation.deciles) == 10 and len(evaluation.segments) and evaluation.advice.stop


@given(st.integers(0, 1000), st.integers(1, 40))
def test_merged_rows_fall_in_each_top_share_as_they_would_alone(seed, distinct):
    rng = np.random.default_rng(seed)
    start, end = np.hstack([rank_span(rng.integers(distinct, size=40)) for _ in range(2)])
    shares = np.unique(np.r_[rng.integers(1, 21, 4) / 20])
    parts, group = Sample({"start": start, "end": end}, 1, 3, 0).tops(shares)
    np.testing.assert_allclose(parts[:, group], [part_in_top(start, end, share) for share in shares])


def test_segments_and_drivers_tell_the_shops_story(evaluated):
    shop, rows = generate_shop(8000), np.arange(8000)
    labels = Labels(rows, rows % 2 == 0, np.full(8000, 0.5), shop.outcomes(rows, rows % 2 == 0), rows * 0)
    truth = Fit(lambda rows: (shop.baseline[rows], shop.effect[rows]))
    evaluation = evaluated(shop.audience, labels, fitter=lambda *_: [truth])
    segments, drivers = evaluation.segments, evaluation.drivers.groupby("kind")["name"].first()
    assert segments["share"].sum() == pytest.approx(1) and len(segments) <= 5
    assert "days_since_order is over" in segments["segment"][0] and segments["low"][0] > 0.15
    assert "orders is over" in segments["segment"].iloc[-1] and segments["high"].iloc[-1] < 0
    assert drivers["feature"] == "days_since_order" and drivers["product"].startswith("Coffee")


def test_segments_read_as_a_manager_would_say_them():
    rows = np.arange(1400)
    audience = Audience.from_arrays(pd.DataFrame({"age": 21.0 + rows % 70, "member": 1.0 * (rows // 70 % 2)}))
    age, member = audience.features.to_numpy().T
    middle = 1.0 * ((age > 40) & (age <= 60))

    def names(uplift):
        return set(find_segments(audience, rows, uplift, rows, lambda *_: np.inf)[0]["segment"])

    assert "age is over 40 and at most 60" in names(middle) and names(member) == {"member is yes", "member is no"}
    assert drivers(audience, rows, member)["detail"][0] == "Highest where it is yes"


@pytest.mark.parametrize("noise", [0.7, 1.3])
def test_customers_who_respond_alike_are_not_split_by_a_models_noise(noise):
    rows = np.arange(1400)
    features = pd.DataFrame(
        {"member": 1.0 * (rows % 2), "zip": pd.Categorical(np.array(["Urban", "Rural"])[rows // 700])}
    )
    truth = features["member"].to_numpy()
    forecast = truth + noise * (rows // 700)  # at 1.3, the false difference is the one that the model is surest of

    def excess(first, second):
        return (truth[first].mean() - truth[second].mean()) / 0.1

    table, found = find_segments(Audience.from_arrays(features), rows, forecast, rows, excess)
    assert list(table["segment"]) == ["member is yes", "member is no"] and list(found) == list(1 - truth)


def test_a_model_that_learnt_only_noise_seldom_yields_a_segment(trial, evaluated):
    def deep_tree(audience, labels):
        from sklearn.tree import DecisionTreeRegressor

        signal = (labels.outcome - labels.outcome.mean()) * (labels.treated - 0.5) * 4
        tree = DecisionTreeRegressor(min_samples_leaf=30, random_state=0).fit(audience.x[labels.rows], signal)
        return [Fit(lambda rows: (np.zeros(len(rows)), tree.predict(audience.x[rows])))]

    runs = [evaluated(*trial(lambda x: 0, size=400, seed=seed), fitter=deep_tree).segments for seed in range(24)]
    assert sum(len(found) > 1 for found in runs) <= 3 and sum(found["reading"].any() for found in runs) <= 3


def test_reading_an_evaluation_loads_no_heavy_library():
    code = "import sys, engine.evaluation.result; sys.exit(bool({'sklearn', 'scipy.stats'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
