"""What a customer's orders say about them, as features that a manager can read.

Each feature is counted back from the customer's own cut-off, in units that do not depend on the export, and which
features there are follows from the orders' columns, never from their values. So two exports can be compared.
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
SOON = "Chance of ordering soon"
MAIN_CATEGORY, CATEGORIES = "Main category", "Categories bought"
DERIVED = {RECENCY, FREQUENCY, SPEND, RECENT, LONG_RUN, RECENT_SPEND, TENURE, RATE, GAP, OVERDUE, BASKET, ITEMS}
DERIVED |= {DISCOUNTED, DISCOUNT, RETURNED, SOON, MAIN_CATEGORY, CATEGORIES}

DECIMALS = 6  # of a sum of money: a sale and its return then cancel exactly, in whatever order they are added
DAY = np.timedelta64(1, "D")
MONTH, SEASON = 30, 120  # days in which an order's weight falls to 1/e
LONGEST_SILENCE = 10  # usual gaps; beyond that, two orders in one week long ago would make an outlier
WINDOW, WINDOWS = 14, 6  # days that count as soon, and such windows learnt from, so that no one sale sets the level
STUDIED = 20_000  # customers; more would not improve so small a model
FEWEST = 30  # windows with an order, and without, to learn from
Features = dict[str, np.ndarray]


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
        return np.bincount(row[where], column.to_numpy()[where], count).round(DECIMALS)

    number = np.bincount(buyer, minlength=count)
    some = np.where(number > 0, number, np.nan)
    features: Features = {FREQUENCY: number}
    if "value" in orders:
        features[SPEND] = total(orders.value, earlier)
    if "time" in orders:
        time = orders.time.to_numpy()[counted]
        age = (cutoffs[buyer] - time) / DAY
        timing = _timing(buyer, age, count)
        features = {RECENCY: timing[RECENCY]} | features | timing | {SOON: _chance_soon(timing, buyer, time, cutoffs)}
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
    table = pd.DataFrame(features, dtype=float, copy=False)
    if lines is None:
        return table
    return table.assign(**_categories(np.where(counted, row, -1)[lines.order.to_numpy()], lines.category, count))


def _timing(buyer: np.ndarray, age: np.ndarray, count: int) -> Features:
    """`age` is each order's, in days at the cut-off."""
    number = np.bincount(buyer, minlength=count)
    recency, tenure = np.full(count, np.inf), np.zeros(count)
    np.minimum.at(recency, buyer, age)
    np.maximum.at(tenure, buyer, age)
    recency[number == 0] = tenure[number == 0] = np.nan
    gap = (tenure - recency) / np.where(number > 1, number - 1, np.nan)
    return {
        RECENCY: recency,
        FREQUENCY: number,
        RECENT: np.bincount(buyer, np.exp(-age / MONTH), count),
        LONG_RUN: np.bincount(buyer, np.exp(-age / SEASON), count),
        TENURE: tenure,
        RATE: number * MONTH / np.fmax(tenure, MONTH),  # a first order yesterday is not thirty a month
        GAP: gap,
        OVERDUE: np.minimum(recency / gap.clip(1), LONGEST_SILENCE),
    }


def _chance_soon(timing: Features, buyer: np.ndarray, time: np.ndarray, cutoffs: np.ndarray) -> np.ndarray:
    """The chance of an order within `WINDOW` days. Blank without an order so far, or with too little to learn from.

    A logistic regression learns it from the last windows before the earliest cut-off: how customers stood at the start
    of each, and whether they ordered in it.
    """
    chance = np.full(len(cutoffs), np.nan)
    before, ordered = _earlier_windows(buyer, time, cutoffs) if len(time) else (np.zeros(0), np.zeros(0, bool))
    if np.bincount(ordered, minlength=2).min() < FEWEST:
        return chance
    from sklearn.linear_model import LogisticRegression

    low, high, mean, scale = before.min(0), before.max(0), before.mean(0), before.std(0) + 1e-9

    def cubic(values: np.ndarray) -> np.ndarray:
        z = (values.clip(low, high) - mean) / scale  # clipped, since a cubic says nothing beyond what it has seen
        return np.hstack([z, z * z, z * z * z])

    model = LogisticRegression(solver="newton-cholesky").fit(cubic(before), ordered)
    buyers = np.flatnonzero(timing[FREQUENCY])
    for rows in np.array_split(buyers, 1 + len(buyers) // STUDIED):
        chance[rows] = model.predict_proba(cubic(_logs(timing, rows)))[:, 1]
    return chance.round(4)


def _earlier_windows(buyer: np.ndarray, time: np.ndarray, cutoffs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A row for each window and each customer who had ordered by its start: their `_logs`, and if they ordered."""
    stride, end = -(-len(cutoffs) // STUDIED), min(cutoffs.min(), time.max())  # an export may stop before the cut-off
    studied = buyer % stride == 0
    buyer, age = buyer[studied] // stride, (end - time[studied]) / DAY
    before, ordered = [], []
    for start in WINDOW * np.arange(1, WINDOWS + 1):
        timing = _timing(buyer[age > start], age[age > start] - start, STUDIED)
        known = np.flatnonzero(timing[FREQUENCY])
        before.append(_logs(timing, known))
        ordered.append(np.isin(known, buyer[(age <= start) & (age > start - WINDOW)]))
    return np.vstack(before), np.concatenate(ordered)


def _logs(timing: Features, rows: np.ndarray) -> np.ndarray:
    return np.log1p(np.nan_to_num(np.column_stack([values[rows] for values in timing.values()])))


def _categories(buyer: np.ndarray, category: pd.Series, count: int) -> dict[str, np.ndarray | pd.Categorical]:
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
