"""What orders say about each customer: features from before a moment, and outcomes in a window after one."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.customers import purchase_graph
from engine.data.orders import Orders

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
    row, time = rows[table.line], table.time.to_numpy()
    before = (row >= 0) & (time < cutoffs[row] if orders.dated else True)
    # An order that was cancelled after the cutoff still stood at it.
    standing = orders.cancelled[orders.cancelled.time >= cutoffs[row[orders.cancelled.index]]]
    counted, value = table.counted.to_numpy(copy=True), table.value.to_numpy(copy=True)
    counted[standing.index], value[standing.index] = True, standing.value
    counted &= before
    derived = {}
    if orders.dated:
        recency = np.full(count, np.inf)
        np.minimum.at(recency, row[counted], (cutoffs[row[counted]] - time[counted]) / DAY)
        derived[RECENCY] = np.where(np.isinf(recency), np.nan, recency)
    if orders.dated or orders.numbers is not None:
        derived[FREQUENCY] = np.bincount(row[counted], minlength=count).astype(float)
    if orders.priced:
        derived[SPEND] = np.bincount(row[before], value[before], count).round(6)
    audience = replace(audience, features=audience.features.assign(**derived))
    if orders.products is None:
        return audience
    graph, products = purchase_graph(np.where(counted[orders.order] & orders.kept, rows, -1), orders.products, count)
    return replace(audience, graph=graph, products=products)


def outcomes_in(orders: pd.DataFrame, rows: np.ndarray, window: Period, outcome: str) -> np.ndarray:
    """Each of these customers' outcome, from a table like that of `orders_of`.

    A return that names its order counts with that order, whenever it came, as a refund does.
    """
    orders = orders.assign(returns=orders.value < 0).sort_values(["time", "returns"], ignore_index=True)
    sold = orders.time.mask(orders.returns).groupby([orders.row, orders.key]).ffill()
    orders = orders.assign(time=sold.fillna(orders.time))
    inside = orders[orders.time.between(*window, "left")]
    each = _net(inside.groupby(["row", "key", "time"])[["value", "counted", "returns"]].sum())
    sums = _net(each.groupby("row").sum()).reindex(rows, fill_value=0)
    if outcome == "revenue":
        return sums.value.to_numpy(float)
    return (sums.counted if outcome == "orders" else sums.counted > 0).to_numpy(float)


def _net(sums: pd.DataFrame) -> pd.DataFrame:
    """Where all that was bought has been brought back, nothing counts as bought."""
    value = sums.value.round(6)
    return sums.assign(value=value, counted=sums.counted.mask((sums.returns > 0) & (value <= 0), 0))


def covered(periods: Iterable[Period], window: Period) -> bool:
    """Whether the periods together leave no gap in the window."""
    reached = window[0]
    for start, end in sorted(periods):
        if start <= reached:
            reached = max(reached, end)
    return bool(reached >= window[1])
