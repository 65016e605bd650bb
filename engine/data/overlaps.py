"""Which orders two exports have in common. Both are tables as `orders_of` gives them."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

Overlap = Literal["replace", "add"]


class Match(NamedTuple):
    """For each order of one export."""

    found: np.ndarray  # it is in the other too
    comparable: np.ndarray  # it could be recognised there at all


def match(orders: pd.DataFrame, others: pd.DataFrame, numbered: bool, reused: bool) -> Match:
    """An order is known by its customer and key. A number that is used once also finds it by its time and amount."""
    known = (orders.row >= 0).to_numpy()
    found = known & _among(_dated(orders, reused), _dated(others, reused), ["row", "key", "time"])
    if not numbered or reused:
        return Match(found, known)
    return Match(found | _among(orders, others, ["key", "time", "value"]), np.ones(len(orders), bool))


def verdict(*found: np.ndarray) -> Overlap | None:
    """From which of each export's orders, on the days that both cover, are in the other. None if it is unclear."""
    if not any(marks.any() for marks in found):
        return "add"
    return "replace" if all(2 * marks.sum() > len(marks) for marks in found if len(marks)) else None


def restated(old: pd.DataFrame, new: pd.DataFrame, numbered: bool, reused: bool, overlap: Overlap) -> np.ndarray:
    """Which of the old orders the new export has too, on whatever day. Each order counts once."""
    if not numbered:  # one customer may well buy in two shops on one day
        return _among(old, new, ["row", "key", "value"] if overlap == "add" else ["row", "key"])
    found = match(old, new, numbered, reused).found
    if overlap == "add" or reused:
        return found
    return found | ((old.value >= 0) & old.key.isin(new.key[new.value >= 0])).to_numpy()  # now another customer's


def same_orders(one: pd.DataFrame, other: pd.DataFrame) -> bool:
    columns = ["row", "key", "time", "value", "counted", "priced"]
    return len(one) == len(other) and _hashes(one, columns).sum() == _hashes(other, columns).sum()


def _dated(orders: pd.DataFrame, reused: bool) -> pd.DataFrame:
    """The number alone does not tell returns apart, nor the receipts of a till that uses its numbers again."""
    return orders.assign(time=orders.time.where((orders.value < 0) | reused))


def _among(orders: pd.DataFrame, others: pd.DataFrame, columns: list[str]) -> np.ndarray:
    return pd.Index(_hashes(orders, columns)).isin(_hashes(others, columns))


def _hashes(orders: pd.DataFrame, columns: list[str]) -> np.ndarray:
    return pd.util.hash_pandas_object(orders[columns], index=False).to_numpy()
