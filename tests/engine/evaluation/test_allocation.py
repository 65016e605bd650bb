from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.evaluation import allocation
from engine.evaluation.allocation import allocate, total


def brute_force(profit, spend, cap):
    arms = np.array(list(product(range(len(profit) + 1), repeat=profit.shape[1])))
    earned, spent = (np.vstack([0 * own[0], own])[arms, range(own.shape[1])].sum(1) for own in (profit, spend))
    return earned[spent <= cap].max()


@given(st.integers(0, 10_000), st.integers(1, 3), st.floats(0, 12))
def test_no_list_within_the_cap_earns_a_customer_more(seed, offers, cap):
    rng = np.random.default_rng(seed)
    profit, spend = rng.normal(1, 2, (offers, 7)), rng.exponential(1.5, (offers, 7)) * (rng.random((offers, 7)) < 0.9)
    arm, price = allocate(profit, spend, cap)
    best = brute_force(profit, spend, cap)
    assert total(spend, arm) <= cap and best - max(0, profit.max()) <= total(profit, arm) + 1e-9 <= best + 2e-9
    assert total(profit, allocate(profit, spend, None).arm) == pytest.approx(brute_force(profit, spend, np.inf))
    # A cap that the steps fill exactly leaves nothing to gain.
    exact = total(spend, allocation._worth_sending(profit, spend, price * 1.000001)) + 1e-9
    assert total(profit, allocate(profit, spend, exact).arm) == pytest.approx(brute_force(profit, spend, exact))


@given(st.integers(0, 10_000), st.floats(0, 8))
def test_with_one_price_for_all_it_is_the_best_list(seed, cap):
    profit, spend = np.random.default_rng(seed).normal(1, 2, (2, 7)), np.ones((2, 7))
    assert total(profit, allocate(profit, spend, cap).arm) == pytest.approx(brute_force(profit, spend, cap))


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("cap", [0.5, 40, 3000, 9000])
def test_guessing_the_price_from_a_sample_changes_nothing(monkeypatch, cap, tied):
    rng = np.random.default_rng(0)
    profit, spend = rng.normal(1, 2, (3, 8000)).astype("f4"), rng.uniform(1, 3, (3, 8000)).astype("f4")
    if tied:
        profit, spend = np.tile(np.float32([[2], [3], [-1]]), 8000), np.tile(np.float32([[1], [2], [1]]), 8000)
    sorted_whole = allocate(profit, spend, cap).arm
    monkeypatch.setattr(allocation, "SAMPLE", 1000)
    arm = allocate(profit, spend, cap).arm
    assert total(profit, arm) == pytest.approx(total(profit, sorted_whole), abs=3)
    assert cap - 1 <= total(spend, arm) <= cap
