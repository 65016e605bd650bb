"""Order features against a loop over customers."""

import numpy as np
import pandas as pd
import pytest

from engine.data import history
from engine.data.history import order_features

START = np.datetime64("2026-01-01", "us")


def shop(seed, customers=40, size=300):
    rng = np.random.default_rng(seed)
    orders = pd.DataFrame(
        {
            "row": rng.integers(-1, customers, size) * rng.integers(0, 2, size),
            "time": START + rng.integers(400 * 24, size=size).astype("m8[h]"),
            "value": rng.integers(1, 90, size).astype(float),
            "discount": rng.choice([0.0, 0, 5], size),
            "units": rng.integers(1, 5, size),
            "returned": rng.random(size) < 0.1,
        }
    )
    lines = pd.DataFrame({"order": rng.integers(size, size=3 * size), "category": rng.choice(list("cab"), 3 * size)})
    return orders, START + rng.integers(200, 400, customers).astype("m8[D]"), lines


@pytest.mark.parametrize("seed", range(3))
def test_each_feature_against_a_loop(seed):
    orders, cutoffs, lines = shop(seed)
    features = order_features(orders, cutoffs, lines)
    for row, cutoff in enumerate(cutoffs):
        own = orders[(orders.row == row) & (orders.time < cutoff)]
        found, age = features.iloc[row], (cutoff - own.time) / pd.Timedelta(days=1)
        if own.empty:
            assert found.dropna().eq(0).all() and np.isnan(found[history.RECENCY])
            continue
        gap, categories = age.sort_values().diff().mean(), lines.category[lines.order.isin(own.index)]
        expected = {
            history.RECENCY: age.min(),
            history.FREQUENCY: len(own),
            history.SPEND: own.value.sum(),
            history.RECENT: np.exp(-age / 30).sum(),
            history.LONG_RUN: np.exp(-age / 120).sum(),
            history.RECENT_SPEND: own.value @ np.exp(-age / 120),
            history.TENURE: age.max(),
            history.RATE: len(own) / max(age.max() / 30, 1),
            history.GAP: gap,
            history.OVERDUE: min(age.min() / max(gap, 1), 10),
            history.BASKET: own.value.mean(),
            history.ITEMS: own.units.mean(),
            history.DISCOUNTED: own.discount.gt(0).mean(),
            history.DISCOUNT: own.discount.mean(),
            history.RETURNED: own.returned.mean(),
            history.CATEGORIES: categories.nunique(),
            history.MAIN_CATEGORY: categories.mode().min() if len(categories) else np.nan,
        }
        assert found[list(expected)].to_dict() == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("seed", range(3))
def test_features_ignore_the_calendar_the_order_of_rows_and_whatever_is_later(seed):
    orders, cutoffs, _ = shop(seed)
    shift = np.timedelta64(500, "D")
    earlier = orders[orders.time < cutoffs[orders.row]].sample(frac=1, random_state=seed)
    moved = order_features(earlier.assign(time=earlier.time + shift), cutoffs + shift)
    pd.testing.assert_frame_equal(moved, order_features(orders, cutoffs))


def test_an_export_with_no_earlier_order_has_the_same_features():
    orders, cutoffs, lines = shop(0)
    none = order_features(orders, np.full(len(cutoffs), START), lines)
    assert none.dtypes.astype(str).equals(order_features(orders, cutoffs, lines).dtypes.astype(str))


def test_the_chance_of_ordering_soon_is_near_the_true_one():
    rng = np.random.default_rng(0)
    rate = rng.choice([0.01, 0.1], 2000)  # orders a day
    row = np.repeat(np.arange(2000), rng.poisson(400 * rate))
    orders = pd.DataFrame({"row": row, "time": START - rng.integers(1, 400 * 24, len(row)).astype("m8[h]")})
    chance = order_features(orders, np.full(2000, START))[history.SOON]
    assert (chance - (1 - np.exp(-14 * rate))).abs().mean() < 0.025
