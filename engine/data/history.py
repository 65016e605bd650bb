"""What a customer's orders say about them, as features that a manager can read.

Each feature is counted back from the customer's own cut-off, from their own orders alone, and which features there are
depends on the orders' columns and never on their values. So two exports of different dates can be compared.
"""

import numpy as np
import pandas as pd
from scipy import sparse

RECENCY, FREQUENCY, SPEND = "Days since last order", "Number of orders", "Amount spent"
RECENT, LONG_RUN, RECENT_SPEND = "Recent activity (30 days)", "Long-run activity (120 days)", "Recent spend (120 days)"
TENURE, RATE = "Days since first order", "Orders a month"
GAP, OVERDUE = "Usual days between orders", "Silence, in usual gaps"
BASKET, ITEMS = "Spend per order", "Items per order"
DISCOUNTED, DISCOUNT = "Share of orders with a discount", "Discount per order"
RETURNED = "Share of orders returned"
MAIN_CATEGORY, CATEGORIES = "Main category", "Categories bought"
DERIVED = {RECENCY, FREQUENCY, SPEND, RECENT, LONG_RUN, RECENT_SPEND, TENURE, RATE, GAP, OVERDUE, BASKET, ITEMS}
DERIVED |= {DISCOUNTED, DISCOUNT, RETURNED, MAIN_CATEGORY, CATEGORIES}

DAY = np.timedelta64(1, "D")
MONTH, SEASON = 30, 120  # days in which an order's weight falls to 1/e
LONGEST_SILENCE = 10  # usual gaps; beyond that, two orders in one week long ago would make an outlier
Features = dict[str, np.ndarray | pd.Categorical]


def order_features(orders: pd.DataFrame, cutoffs: np.ndarray, lines: pd.DataFrame | None = None) -> pd.DataFrame:
    """A row for each of `cutoffs`, from that customer's orders strictly before it.

    `orders` has a row an order, with `row` (the customer's position in `cutoffs`, or -1) and any of:

    - `time`; without it every order is taken to be earlier
    - `value`, net of discounts and refunds; negative for a return
    - `counted`: false for an entry that is no purchase, such as a return or an order that was refunded in full
    - `returned`: whether it is a return, or was refunded in whole or in part
    - `discount` (an amount), `discounted` (by default, whether that is above zero) and `units`

    `lines` has a row for each thing bought: its `order` (a position in `orders`) and its `category`.
    """
    count, row = len(cutoffs), orders.row.to_numpy()
    earlier = row >= 0
    if "time" in orders:
        earlier &= orders.time.to_numpy() < cutoffs[row]
    counted = earlier & orders.counted.to_numpy() if "counted" in orders else earlier
    buyer = row[counted]

    def total(column: pd.Series, where: np.ndarray) -> np.ndarray:
        return np.bincount(row[where], column.to_numpy()[where], count).round(6)

    number = np.bincount(buyer, minlength=count).astype(float)
    some = np.where(number > 0, number, np.nan)
    features: Features = {FREQUENCY: number}
    if "value" in orders:
        features[SPEND] = total(orders.value, earlier)
    if "time" in orders:
        age = (cutoffs[buyer] - orders.time.to_numpy()[counted]) / DAY
        timing = _timing(buyer, age, number)
        features = {RECENCY: timing[RECENCY]} | features | timing
        if "value" in orders:
            features[RECENT_SPEND] = np.bincount(buyer, orders.value.to_numpy()[counted] * np.exp(-age / SEASON), count)
    if "value" in orders:
        features[BASKET] = total(orders.value, counted) / some
    if "units" in orders:
        features[ITEMS] = total(orders.units, counted) / some
    if "discounted" in orders or "discount" in orders:
        discounted = orders.discounted if "discounted" in orders else orders.discount > 0
        features[DISCOUNTED] = total(discounted, counted) / number.clip(1)
    if "discount" in orders:
        features[DISCOUNT] = total(orders.discount, counted) / number.clip(1)
    if "returned" in orders:
        # An order that was refunded in full is not counted, though it was placed.
        undone = orders.returned & (orders.value == 0 if "value" in orders else False)
        placed = number + total(undone, earlier & ~counted)
        features[RETURNED] = (total(orders.returned, earlier) / placed.clip(1)).clip(max=1)
    features = {name: values.astype(float, copy=False) for name, values in features.items()}  # empty sums are whole
    if lines is not None:
        features |= _categories(np.where(counted, row, -1)[lines.order.to_numpy()], lines.category, count)
    return pd.DataFrame(features, copy=False)


def _timing(buyer: np.ndarray, age: np.ndarray, number: np.ndarray) -> Features:
    """`age` is each order's, in days at the cut-off."""
    count = len(number)
    recency, tenure = np.full(count, np.inf), np.zeros(count)
    np.minimum.at(recency, buyer, age)
    np.maximum.at(tenure, buyer, age)
    recency[number == 0] = tenure[number == 0] = np.nan
    gap = (tenure - recency) / np.where(number > 1, number - 1, np.nan)
    return {
        RECENCY: recency,
        RECENT: np.bincount(buyer, np.exp(-age / MONTH), count),
        LONG_RUN: np.bincount(buyer, np.exp(-age / SEASON), count),
        TENURE: tenure,
        RATE: number * MONTH / np.fmax(tenure, MONTH),  # a first order yesterday is not thirty a month
        GAP: gap,
        OVERDUE: np.minimum(recency / gap.clip(1), LONGEST_SILENCE),
    }


def _categories(buyer: np.ndarray, category: pd.Series, count: int) -> Features:
    """The main category is the one on most of a customer's lines; of several, the first by name."""
    category = category.astype("category")
    names = category.cat.categories.sort_values()
    codes = category.cat.reorder_categories(names).cat.codes.to_numpy()
    known = (buyer >= 0) & (codes >= 0)
    ones = np.ones(np.count_nonzero(known), np.int32)
    bought = sparse.csr_array((ones, (buyer[known].astype(np.int32), codes[known])), (count, len(names)))
    different, main = np.diff(bought.indptr), np.full(count, -1)
    # One number ranks by lines and then by name, because scipy's own argmax loops over customers in Python.
    rank = bought.data.astype(np.int64) * len(names) - bought.indices
    main[different > 0] = -np.maximum.reduceat(rank, bought.indptr[:-1][different > 0]) % max(len(names), 1)
    return {MAIN_CATEGORY: pd.Categorical.from_codes(main, names), CATEGORIES: different.astype(float)}
