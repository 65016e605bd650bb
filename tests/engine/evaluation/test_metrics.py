from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.evaluation.metrics import qini_area, uplift_at


def logged(size=4000, chance=0.5, shift=0.0, seed=0):
    """The effect is the score plus `shift`, with scores uniform on (0, 1)."""
    rng = np.random.default_rng(seed)
    score, treated = rng.random(size), rng.random(size) < chance
    return score, treated, chance, treated * (score + shift) + 0.3 * rng.normal(size=size)


def curve(*rows, points=100):
    return np.array([uplift_at(*rows, share=k / points) for k in range(1, points + 1)])


def test_up_at_k_is_the_difference_of_means_in_the_top_of_both_arms_together():
    score, treated, chance, outcome = logged(1000, chance=0.8)
    top = score >= np.sort(score)[-200]
    expected = outcome[top & treated].mean() - outcome[top & ~treated].mean()
    assert uplift_at(score, treated, chance, outcome, share=0.2) == pytest.approx(expected)


def test_the_papers_cut_takes_each_arms_own_top():
    score, treated, outcome = np.arange(8.0), np.arange(8) >= 4, np.array([0, 0, 1, 3, 0, 0, 5, 9.0])
    assert uplift_at(score, treated, 0.5, outcome, share=0.5, per_arm=True) == pytest.approx(7 - 2)


def test_a_top_slice_holding_one_arm_has_no_uplift():
    score, treated, outcome = np.arange(8.0), np.arange(8) >= 4, np.ones(8)
    assert np.isnan(uplift_at(score, treated, 0.5, outcome, share=0.5))


def test_probabilities_that_follow_the_score_do_not_bias_it():
    rng = np.random.default_rng(0)
    score = rng.random(40_000)
    chance = 0.1 + 0.8 * score
    treated = rng.random(len(score)) < chance
    assert uplift_at(score, treated, chance, 5 * score + treated, share=0.6) == pytest.approx(1, abs=0.05)


@given(st.integers(0, 10_000), st.integers(1, 5))
def test_row_order_does_not_matter_when_scores_tie(seed, distinct):
    score, treated, chance, outcome = logged(60, seed=seed)
    score, order = np.ceil(score * distinct), np.random.default_rng(seed).permutation(60)
    for measure in (qini_area, lambda *rows: curve(*rows, points=7)):
        shuffled = measure(score[order], treated[order], chance, outcome[order])
        np.testing.assert_allclose(measure(score, treated, chance, outcome), shuffled, atol=1e-9)


def test_tied_scores_give_the_mean_over_every_way_to_break_the_ties():
    score, treated, outcome = np.array([1, 1, 1, 0, 0.0]), np.array([1, 0, 1, 0, 1]), np.array([4, 1, 0, 2, 7.0])
    broken = [qini_area(score + np.array(order) / 10, treated, 0.6, outcome) for order in permutations(range(5))]
    assert qini_area(score, treated, 0.6, outcome) == pytest.approx(np.mean(broken))
    assert qini_area(np.zeros(5), treated, 0.6, outcome) == 0


@pytest.mark.parametrize("shift", [0, -0.5, -2], ids=["positive", "zero", "negative"])
@pytest.mark.parametrize("chance", [0.5, 0.85])
def test_the_overall_effect_neither_flips_nor_voids_the_area(shift, chance):
    score, *rest = logged(60_000, chance, shift)
    assert qini_area(score, *rest) == pytest.approx(1 / 12, abs=0.008)
    assert qini_area(-score, *rest) == pytest.approx(-qini_area(score, *rest))


def test_money_is_measured_in_money_and_never_against_a_perfect_curve():
    score, treated, chance, outcome = logged()
    for measure in (qini_area, curve):
        in_money = measure(score, treated, chance, 40 * outcome + 100)
        np.testing.assert_allclose(in_money, 40 * measure(score, treated, chance, outcome), atol=1e-9)


def test_arms_are_compared_within_rounds():
    # With no effect, a 90/10 round at 6% pooled with a 10/90 round at 2% shows 5.6% against 2.4%.
    number = np.repeat([1, 2], 1000)
    chance = np.where(number == 1, 0.9, 0.1)
    treated = np.tile(np.arange(1000), 2) < 1000 * chance
    outcome = np.arange(2000) % 50 < np.where(number == 1, 3, 1)
    assert (outcome[treated].mean(), outcome[~treated].mean()) == pytest.approx((0.056, 0.024))
    assert uplift_at(np.zeros(2000), treated, chance, outcome, number, share=1) == pytest.approx(0)
    assert qini_area(-number, treated, chance, outcome, number) == pytest.approx(0)


def test_qini_agrees_with_causalml_on_untied_data():
    peer = pytest.importorskip("causalml.metrics")
    score, treated, chance, outcome = logged(20_000, chance=0.3)
    frame = pd.DataFrame({"y": outcome, "w": treated.astype(int), "model": score})
    theirs = peer.get_qini(frame, normalize=False)["model"].to_numpy()[200::200]
    # CausalML counts the gain among the treated in the slice; we count it over everyone in the slice.
    ours = curve(score, treated, chance, outcome) * treated[np.argsort(-score)].cumsum()[199::200]
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)
    area = peer.qini_score(frame, normalize=False)["model"] / treated.sum()
    assert qini_area(score, treated, chance, outcome) == pytest.approx(area, rel=0.05)
