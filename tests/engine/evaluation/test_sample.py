"""Ranges for rare outcomes, against Wilson's interval and the binomial distribution."""

import numpy as np
import pytest
from scipy.stats import binom, binomtest

from engine.design.declared import Design
from engine.design.outcomes import Outcome
from engine.evaluation.rollout import actual

DESIGN = Design(outcome=Outcome("bought", "yes/no"))
RATE = 0.04  # in the hold-out


def effect(buyers, offers, held, flipped=False):
    outcome = np.r_[np.arange(offers) < buyers, np.arange(held) < RATE * held] != flipped
    return actual(np.r_[np.ones(offers, int), np.zeros(held, int)], 1.0 * outcome, DESIGN)[0]


def test_against_a_large_hold_out_the_range_reaches_as_high_as_wilsons():
    found, wilson = effect(12, 300, 100_000), binomtest(12, 300).proportion_ci(method="wilson")
    assert found.high + RATE == pytest.approx(wilson.high, abs=0.002)
    assert found.low + RATE < wilson.low  # so that one large order proves nothing
    mirrored = effect(12, 300, 100_000, flipped=True)
    assert (mirrored.low, mirrored.high) == pytest.approx((-found.high, -found.low))


def test_few_buyers_seldom_rule_out_a_true_effect():
    buyers = np.arange(40)
    too_low = np.array([effect(count, 300, 10_000).high < 0.06 - RATE for count in buyers])
    assert binom.pmf(buyers, 300, 0.06) @ too_low < 0.03


def test_equal_arms_have_a_symmetric_range():
    found = effect(30, 300, 300)
    assert found.high - found.value == pytest.approx(found.value - found.low)
