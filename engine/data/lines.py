"""The lines of a raw order export: whose each is, when, for how much, and which of them make one order."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.data.identifiers import keys, read_ids
from engine.errors import InputError
from engine.tables.cells import BLANKS, cell, distinct, first_rows, is_among, spread, words
from engine.tables.dates import NAT, NO_DATE, at_time_of_day, parse_dates
from engine.tables.numbers import NO, require_numbers
from engine.tables.origin import origin, with_origin

VOID = re.compile(
    r"(wc-|(order|payment)[ _])?(void(ed)?|cancell?ed|failed|declined|denied|rejected|expired|blocked|abandoned|trash"
    r"|deleted|(closed\W*)?lost|(checkout-|auto-)?draft|quote|pending([ _](payment|approval|review))?|on[-_ ]hold"
    r"|unpaid|not[ _]paid|awaiting[ _]payment|incomplete|uncaptured|requires_\w+|storniert|ausstehend|entwurf)"
)
CANCELLED = re.compile(r"(wc-|order[ _])?(void(ed)?|cancell?ed|storniert)")
WON, LOST = re.compile(r"(closed\W*|deal )?won"), re.compile(r"(closed\W*|deal )lost")
UNDONE = re.compile(r"(wc-|fully[ _])?refunded|returned")
CREDIT = re.compile(r"refund|return|credit note")
FIRST_ORDER = np.datetime64("1970-01-02")  # an earlier date is how some system writes a blank
# A negative line so soon after the sale is a discount or a correction, not a return.
SAME_VISIT = np.timedelta64(1, "h")

Columns = dict[str, pd.Series]  # by role


class Lines(NamedTuple):
    customers: pd.Series  # categorical
    number: np.ndarray  # a code for the shop's order number, or -1
    time: np.ndarray
    value: np.ndarray  # money where the file has it, else units: either way a return is negative
    total: np.ndarray | None  # the order's, on one of its lines or on each
    units: np.ndarray | None


def read_lines(columns: Columns, timezone: str) -> Lines:
    """Each column is taken out of `columns` as it is read, since its text is most of the memory in use."""
    customers = _customers(columns.pop("id"))
    customer, count = customers.cat.codes.to_numpy(), len(customers)
    time = _times(columns, timezone) if "time" in columns else np.full(count, NAT)
    units = np.nan_to_num(require_numbers(columns.pop("quantity")), nan=1) if "quantity" in columns else None
    value = _values(columns, units, count)
    units = None if units is None else units.astype(np.float32)
    total = require_numbers(columns["total"]) if "total" in columns else None
    if "status" in columns and (credit := is_among(columns["status"], CREDIT)).any():
        value[credit] = -np.abs(value[credit])
        total = total if total is None else np.where(credit, -np.abs(total), total)
    pa.default_memory_pool().release_unused()
    if "order" not in columns:
        return Lines(customers, np.full(count, -1, np.int32), time, value, total, units)
    number = distinct(read_ids(columns["order"]))[0].astype(np.int32)
    if customer.min() < 0 or np.isnat(time).any():
        # A last line with neither an order nor a product is the file's totals.
        closing = "product" not in columns or pd.isna(columns["product"].iloc[-1])
        customer, time = _fill_later_lines(number, customer, time, closing)
        customers = _like(customers, customer, customers.cat.categories)
    pa.default_memory_pool().release_unused()
    return Lines(customers, number, time, value, total, units)


def group(lines: Lines, whole: bool) -> tuple[np.ndarray, bool]:
    """Each line's order, counted in order of appearance, and whether the shop uses its order numbers again.

    A later return is an entry of its own. With `whole`, so is each row that has no order number.
    """
    number, time, customer = lines.number, lines.time, lines.customers.cat.codes.to_numpy()
    order = _split(number, customer)
    first = first_rows(order)
    named = number[first][(number[first] >= 0) & (customer[first] >= 0)]
    if reused := bool(len(named) and np.bincount(named).max() > 1):
        order = _split(order, pd.factorize(time.astype("M8[D]").view(np.int64))[0])
    by_time = number < 0
    if (returned := (lines.value if lines.total is None else lines.total) < 0).any():
        bought = earliest(order, np.where(returned, NAT, time))[order]
        by_time |= returned & ~(time - bought < SAME_VISIT)
    if by_time.any():
        moments = np.full(len(order), -1, np.int32)
        moments[by_time] = pd.factorize(time[by_time].view(np.int64))[0]
        order = _split(order, moments)
    if (number < 0).any() and (marks := _unnumbered(lines, whole)) is not None:
        order = _split(order, np.where(number < 0, marks, -1))
    return order, reused


def earliest(order: np.ndarray, time: np.ndarray) -> np.ndarray:
    never = np.iinfo(np.int64).max  # as integers, for which `at` has a fast loop
    times = np.full(order.max() + 1, never)
    np.minimum.at(times, order, np.where(np.isnat(time), never, time.view(np.int64)))
    return np.where(times == never, NAT, times.view(time.dtype))


def struck_out(status: pd.Series, lines: Lines) -> np.ndarray:
    """The lines whose status says that they do not count."""
    undone = is_among(status, UNDONE)
    # "Refunded" marks the sale in some exports, and in others only the negative line that takes it back.
    sales = (lines.value if lines.total is None else lines.total) > 0
    struck = is_among(status, VOID) | (undone & (undone & sales).any())
    # A sales pipeline names its open stages as it likes, and only a deal that is won is an order.
    if (won := is_among(status, WON)).any() or is_among(status, LOST).any():
        struck |= status.notna().to_numpy() & ~won
    return struck


def called_off(column: pd.Series) -> np.ndarray:
    """The lines that a column of cancellations marks: with a date, a yes or, if it is a second status, that word."""
    if words(column.name).endswith("status"):  # where a payment has its own status, "pending" here is the parcel's
        return is_among(column, CANCELLED)
    return column.notna().to_numpy() & ~is_among(column, (*NO, *BLANKS)) & ~is_among(column, NO_DATE)


def _unnumbered(lines: Lines, whole: bool) -> np.ndarray | None:
    """What tells one customer's orders apart where they have the same time and no numbers."""
    if whole:
        return np.arange(len(lines.time))
    return None if lines.total is None else pd.factorize(pd.Series(lines.total).replace(0, np.nan).ffill())[0]


def _like(column: pd.Series, codes: np.ndarray, names: pd.Index) -> pd.Series:
    result = pd.Series(pd.Categorical.from_codes(codes, names, validate=False), column.index, name=column.name)
    return with_origin(result, origin(column))


def _customers(column: pd.Series) -> pd.Series:
    codes, names = distinct(read_ids(column))
    if not (same := keys(names)).equals(names):
        codes, names = spread(pd.factorize(same)[0], codes, -1), names[~same.duplicated()]
    return _like(column, codes, pd.Index(names))


def _times(columns: Columns, timezone: str) -> np.ndarray:
    column, clock = columns.pop("time"), columns.pop("time of day", None)
    timezone = "UTC" if re.search(r"\b(utc|gmt)$", words(column.name)) else timezone
    times, unread = parse_dates(column, timezone if clock is None else "UTC")
    if unread.any():
        raise InputError(f"{cell(column, unread)} is not a date. Correct it, or pick another column as the date.")
    if clock is not None:
        times, unread = at_time_of_day(times, clock, timezone)
        if unread.any():
            raise InputError(f"{cell(clock, unread)} is not a time of day. Correct it, or leave the column unused.")
    return np.where(times < FIRST_ORDER, NAT, times)


def _values(columns: Columns, units: np.ndarray | None, count: int) -> np.ndarray:
    role = "amount" if "amount" in columns else "price"
    if role not in columns:
        return np.ones(count) if units is None else units
    money = np.nan_to_num(require_numbers(columns.pop(role)))
    if units is not None:
        money *= np.abs(units) if role == "price" else 1
        money[units < 0] = -np.abs(money[units < 0])
    return money


def _fill_later_lines(
    number: np.ndarray, customer: np.ndarray, time: np.ndarray, closing: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Some exports give an order's customer and date on its first line only, and some its number too."""
    bare = (number < 0) & (customer < 0) & np.isnat(time)
    bare[-1] &= not closing
    if bare.any():
        number[:] = number[np.maximum.accumulate(np.where(bare, 0, np.arange(len(bare))))]
    if (undated := np.isnat(time) & (number >= 0)).any():
        time = np.where(undated, earliest(number + 1, time)[number + 1], time)
    source = np.full(number.max() + 2, -1, np.int32)
    named = np.flatnonzero((customer >= 0) & (number >= 0))
    source[number[named]] = named
    source = source[number]
    # Tills use receipt numbers again, so the time must agree too.
    fill = (customer < 0) & (source >= 0) & (time.view(np.int64) == time.view(np.int64)[source])
    return np.where(fill, customer[source], customer), time


def _split(order: np.ndarray, by: np.ndarray) -> np.ndarray:
    pairs = order.astype(np.int64)
    pairs *= int(by.max()) + 2
    pairs += by
    return pd.factorize(pairs)[0].astype(np.int32)
