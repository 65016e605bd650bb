"""Which customers meet a campaign's conditions."""

import operator
from collections.abc import Callable, Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd

from engine.design.who import ORDERED, Condition, Value
from engine.errors import InputError
from engine.tables.cells import as_text, called, fold
from engine.tables.numbers import parse_numbers

COMPARE = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
MOST_CHOICES = 50
RARE = 5  # customers: a value that fewer have is not offered


def meets(
    conditions: Iterable[Condition], names: Collection[str], read: Callable[[str], pd.Series], customers: int
) -> np.ndarray:
    """`read` gives the column with one of these `names`, so that only those needed are loaded."""
    met = np.ones(customers, bool)
    for condition in conditions:
        met &= _meets(condition, read(column_name(condition.column, names)))
    return met


def column_name(wanted: str, names: Collection[str]) -> str:
    found = called(wanted, names)
    if not found:
        raise InputError(f"The customers have no column called '{wanted}'. They have: {', '.join(list(names)[:40])}.")
    return found[0]


def choices(column: pd.Series) -> list[str] | None:
    """The values to pick from, or None if the column takes a bound. Rare ones could identify someone: never those."""
    if column.dtype.kind in "Mfiu" and column.nunique() > 2:
        return None
    counts = column.value_counts().head(MOST_CHOICES)
    return sorted(as_text(pd.Series(counts.index[counts >= RARE].to_numpy())))


def first_condition(name: str, column: pd.Series) -> Condition:
    """One to start from, which many customers meet: the upper half, or the commonest value."""
    if (known := choices(column)) is None:
        middle = column.quantile(0.5, interpolation="lower")
        return Condition(name, ">=", middle.date().isoformat() if column.dtype.kind == "M" else float(f"{middle:.6g}"))
    if not known:
        return Condition(name, "not in", ("",))
    return Condition(name, "in", (as_text(pd.Series(column.mode().to_numpy())).iloc[0],))


def _meets(condition: Condition, column: pd.Series) -> np.ndarray:
    if column.dtype.kind not in "Mfiub":  # text is judged once for each distinct value
        codes, values = pd.factorize(column, use_na_sentinel=False)
        return _compare(condition, *_as_text_or_numbers(condition, pd.Series(np.asarray(values, object))))[codes]
    if column.dtype.kind == "M":
        return _compare(condition, column.dt.tz_localize(None).dt.normalize(), _day)
    return _compare(condition, column.astype(float), _number)


def _as_text_or_numbers(condition: Condition, values: pd.Series) -> tuple[pd.Series, Callable[[Value], Any]]:
    text = as_text(values)
    if condition.operator not in ORDERED:
        return fold(text), lambda value: fold(as_text(pd.Series([value]))).iloc[0]
    numbers = parse_numbers(text)
    if numbers.unread.any():
        raise InputError(f"'{condition.column}' holds text, so '{condition.operator}' does not apply. Use == or in.")
    return pd.Series(numbers.values), _number


def _compare(condition: Condition, column: pd.Series, read: Callable[[Value], Any]) -> np.ndarray:
    try:
        values = [read(value) for value in condition.values if value != "" or condition.operator in ORDERED]
    except ValueError as error:
        raise InputError(f"In the condition '{condition}', {error}.") from None
    if condition.operator in ORDERED:
        return COMPARE[condition.operator](column, values[0]).to_numpy(bool)
    found = (column.isin(values) | (column.isna() & ("" in condition.values))).to_numpy(bool)
    return found if condition.operator in ("==", "in") else ~found


def _number(value: Value) -> float:
    number = parse_numbers(pd.Series([value])).values[0]
    if not np.isfinite(number):
        raise ValueError(f"'{value}' must be a number, as the column's values are")
    return float(number)


def _day(value: Value) -> pd.Timestamp:
    day = pd.to_datetime(str(value), format="ISO8601", errors="coerce")
    if pd.isna(day):
        raise ValueError(f"'{value}' must be a date, written like 2027-03-31")
    return day.tz_localize(None).normalize()
