"""What orders say about each customer: features from before a moment, and outcomes in a window after one."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.customers import purchase_graph
from engine.data.orders import Orders
from engine.errors import InputError

OUTCOMES = ("bought", "orders", "revenue")
RECENCY, FREQUENCY, SPEND = "Days since last order", "Number of orders", "Amount spent"
DERIVED = {RECENCY, FREQUENCY, SPEND}
DAY = np.timedelta64(1, "D")
Period = tuple[np.datetime64, np.datetime64]  # up to but not including its end


def with_history(audience: Audience, orders: Orders, rows: np.ndarray, cutoffs: np.ndarray) -> Audience:
    """Add the purchase graph, recency, frequency and spend from strictly before each customer's cutoff.

    `rows` gives each line's customer, or -1.
    """
    table, count = orders.table, len(audience)
    row, time, counted = rows[table.line], table.time.to_numpy(), table.counted.to_numpy()
    before = (row >= 0) & (time < cutoffs[row] if orders.dated else True)
    derived = {}
    if orders.dated:
        recency = np.full(count, np.inf)
        np.minimum.at(recency, row[before & counted], ((cutoffs[row] - time) / DAY)[before & counted])
        derived[RECENCY] = np.where(np.isinf(recency), np.nan, recency)
    if orders.dated or orders.numbers is not None:
        derived[FREQUENCY] = np.bincount(row[before & counted], minlength=count).astype(float)
    if orders.priced:
        derived[SPEND] = np.bincount(row[before], table.value[before], count).round(6)
    audience = replace(audience, features=audience.features.assign(**derived))
    if orders.products is None:
        return audience
    graph, products = purchase_graph(np.where(before[orders.order], rows, -1), orders.products, count)
    return replace(audience, graph=graph, products=products)


def outcomes_in(orders: pd.DataFrame, rows: np.ndarray, window: Period, outcome: str) -> np.ndarray:
    """Each of these customers' outcome, from a table of orders with `row, time, value, counted`."""
    if outcome not in OUTCOMES:
        raise InputError(f"The outcome of orders is one of {', '.join(OUTCOMES)}, not '{outcome}'.")
    inside = orders[(orders.time >= window[0]) & (orders.time < window[1])]
    sums = inside.assign(returns=inside.value < 0).groupby("row")[["value", "counted", "returns"]].sum()
    sums = sums.reindex(rows, fill_value=0).round(6)
    if outcome == "revenue":
        return sums.value.to_numpy(float)
    count = np.where((sums.returns > 0) & (sums.value <= 0), 0.0, sums.counted)  # all of it was brought back
    return count if outcome == "orders" else np.minimum(count, 1)


def covered(periods: Iterable[Period], window: Period) -> bool:
    """Whether the periods together leave no gap in the window."""
    reached = window[0]
    for start, end in sorted(periods):
        if start <= reached:
            reached = max(reached, end)
    return bool(reached >= window[1])
