"""What orders say about each customer: features from before a moment, and outcomes in a window after one."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.customers import purchase_graph
from engine.data.history import CATEGORIES, DECIMALS, DERIVED, MAIN_CATEGORY, RECENT, SPEND, order_features
from engine.data.measures import LAPSED
from engine.data.orders import Orders

SUMMED = ["value", "counted", "returns"]
Period = tuple[np.datetime64, np.datetime64]  # up to but not including its end


def with_history(audience: Audience, orders: Orders, rows: np.ndarray, cutoffs: np.ndarray) -> Audience:
    """Add the purchase graph and the features of `order_features`, from strictly before each customer's cutoff.

    `rows` gives each line's customer, or -1.
    """
    table = _as_it_stood(orders, rows[orders.table.line], cutoffs)
    lines = None
    if orders.categories is not None:
        lines = pd.DataFrame({"order": orders.order, "category": orders.categories}, copy=False)[orders.kept]
    derived = order_features(table.drop(columns=[] if orders.priced else "value"), cutoffs, lines)
    if not orders.dated and orders.numbers is None:  # nothing tells one order from the next
        derived = derived.filter([SPEND, MAIN_CATEGORY, CATEGORIES])
    own = audience.features
    if orders.dated and RECENT in own:  # what an earlier export gave and this one cannot is of another date
        own = own.drop(columns=list(DERIVED), errors="ignore")
    audience = replace(audience, features=own.assign(**derived))
    if orders.products is None:
        return audience
    bought = (table.counted & (table.row >= 0)).to_numpy()[orders.order] & orders.kept
    graph, products = purchase_graph(np.where(bought, rows, -1), orders.products, len(audience))
    return replace(audience, graph=graph, products=products, product_names=orders.descriptions)


def latest_traits(orders: Orders, traits: pd.DataFrame, rows: np.ndarray, cutoffs: np.ndarray) -> pd.DataFrame:
    """Each customer's value in each column of `traits`, from their last line before the cutoff that has one."""
    time = orders.table.time.to_numpy()[orders.order]
    earlier = (rows >= 0) & (time < cutoffs[rows] if orders.dated else True)
    latest = {}
    for name, column in traits.items():
        lines = np.flatnonzero(earlier & column.notna().to_numpy())
        row, when = rows[lines], time[lines].view(np.int64)
        last, source = np.full(len(cutoffs), np.iinfo(np.int64).min), np.full(len(cutoffs), -1)
        np.maximum.at(last, row, when)
        source[row[when == last[row]]] = lines[when == last[row]]
        latest[name] = column.array.take(source, allow_fill=True)
    return pd.DataFrame(latest, pd.RangeIndex(len(cutoffs)))


def _as_it_stood(orders: Orders, row: np.ndarray, cutoffs: np.ndarray) -> pd.DataFrame:
    """The orders with their customer's `row`, which is -1 unless they are from before the cutoff."""
    table = orders.table.drop(columns="line")
    if not orders.dated:
        return table.drop(columns="time").assign(row=row)
    # An order that was cancelled after the cutoff still stood at it.
    standing = orders.cancelled[orders.cancelled.time >= cutoffs[row[orders.cancelled.index]]]
    table.loc[standing.index, "counted"], table.loc[standing.index, "value"] = True, standing.value
    if "returned" in table:
        table.loc[standing.index, "returned"] = False
    return table.assign(row=np.where(table.time.to_numpy() < cutoffs[row], row, -1))


def outcomes_in(orders: pd.DataFrame, rows: np.ndarray, window: Period) -> dict[str, np.ndarray]:
    """Whether each of these customers `bought` or `lapsed`, their `orders` and `revenue`, from `orders_of`'s table.

    A return that names its order counts with that order, whenever it came, as a refund does.
    """
    involved = orders.key.isin(orders.key[orders.value < 0])
    wanted = (orders.row >= 0) & (involved | orders.time.between(*window, "left"))
    orders, involved = orders.loc[wanted, ["row", "key", "time", "value", "counted"]], involved[wanted]
    orders = orders.assign(counted=orders.counted.astype(int), returns=(orders.value < 0).astype(int))
    orders = pd.concat([orders[~involved], _with_returns(orders[involved])])
    inside = orders[orders.time.between(*window, "left")]
    sums = _net(inside.groupby("row")[SUMMED].sum()).reindex(rows, fill_value=0)
    number = sums.counted.to_numpy(float)
    bought = np.sign(number)
    return {"bought": bought, "orders": number, "revenue": sums.value.to_numpy(float), LAPSED: 1 - bought}


def _with_returns(orders: pd.DataFrame) -> pd.DataFrame:
    """Each order net of its returns, at the time of the sale."""
    orders = orders.sort_values(["time", "returns"], ignore_index=True)
    sold = orders.time.mask(orders.returns > 0).groupby([orders.row, orders.key]).ffill()
    orders = orders.assign(time=sold.fillna(orders.time))
    return _net(orders.groupby(["row", "key", "time"])[SUMMED].sum()).reset_index()


def _net(sums: pd.DataFrame) -> pd.DataFrame:
    """Where all that was bought has been brought back, nothing counts as bought."""
    value = sums.value.round(DECIMALS)
    return sums.assign(value=value, counted=sums.counted.mask((sums.returns > 0) & (value <= 0), 0))


def covered(periods: Iterable[Period], window: Period) -> bool:
    """Whether the periods together leave no gap in the window."""
    reached = window[0]
    for start, end in sorted(periods):
        if start <= reached:
            reached = max(reached, end)
    return bool(reached >= window[1])
