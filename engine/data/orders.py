"""A raw order export, one row a line or an order, as whole orders net of refunds and cancellations."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine import progress
from engine.data.cells import BLANKS, Question, as_text, cell, distinct, file_name, fold, spread
from engine.data.dates import NAT, parse_dates
from engine.data.findings import Findings
from engine.data.identifiers import keys, read_ids
from engine.data.numbers import NO, currency_of, require_numbers
from engine.errors import InputError

VOID = r"void(ed)?|cancell?ed|(fully[ _])?refunded|returned|failed|declined|expired|closed lost"
Columns = Mapping[str, pd.Series]  # by role


@dataclass(frozen=True)
class Orders:
    table: pd.DataFrame  # a row an order: its first `line`, `time` (UTC), net `value`, and whether it is `counted`
    customers: pd.Series  # the rest have one entry a line
    order: np.ndarray  # position in `table`
    products: pd.Series | None  # blank where nothing was kept: returns and cancelled orders
    numbers: pd.Series | None  # the shop's own order numbers
    dated: bool
    priced: bool
    currency: str | None


def read_orders(columns: Columns, timezone: str, findings: Findings) -> Orders:
    if not len(columns["id"]):
        raise InputError(f"{file_name(columns['id'])} has no orders in it.")
    customer, names = _customers(columns["id"])
    progress.report(0.2)
    time = _times(columns["time"], timezone) if "time" in columns else np.full(len(customer), NAT)
    number = np.full(len(customer), -1)
    if "order" in columns:
        number = distinct(read_ids(columns["order"]))[0]
        customer, time = _fill_later_lines(number, customer, time)
    customers = pd.Series(pd.Categorical.from_codes(customer, names, validate=False), columns["id"].index)
    customers.name, customers.attrs = columns["id"].name, columns["id"].attrs
    if "time" in columns:
        findings.leave_out(customers, np.isnat(time) & (customer >= 0), "no date")
    progress.report(0.5)

    value = _line_values(columns, len(customer))
    order = _group(number, customer, time, np.zeros(len(value), bool) if "total" in columns else value < 0)
    line = np.flatnonzero(np.diff(np.maximum.accumulate(order), prepend=-1))
    progress.report(0.8)
    gross = _total(columns["total"], order, customer) if "total" in columns else np.bincount(order, value)
    priced = bool({"total", "amount", "price"} & set(columns))
    net = gross - _refunds(columns["refund"], order, gross, priced) if "refund" in columns else gross
    void = np.bincount(order, _void(columns, len(order))) > 0
    net = np.where(void, 0, net.round(6))
    free = (gross == 0) & (np.bincount(order, value < 0) == 0)
    counted = ~void & ((net > 0) | free)
    if priced and (unpriced := counted & (gross == 0) & (customer[line] >= 0)).any():
        findings.notes.append(f"{file_name(customers)}: {unpriced.sum():,} orders have no amount, and count as free.")
    table = pd.DataFrame({"line": line, "time": _earliest(order, time), "value": net, "counted": counted})

    products = None
    if "product" in columns:
        kept = counted[order] & (value >= 0)
        products = read_ids(columns["product"]) if kept.all() else read_ids(columns["product"]).where(kept)
    currency = _currency(columns) if priced else None
    return Orders(table, customers, order, products, columns.get("order"), "time" in columns, priced, currency)


def order_keys(orders: Orders, which: np.ndarray) -> pd.Series:
    """What tells a customer's order from their others in any export: its number, or else its time."""
    table = orders.table[which].reset_index(drop=True)
    times = "@" + table.time.astype("str")
    if orders.numbers is None:
        return times
    numbers = as_text(orders.numbers.iloc[table.line]).reset_index(drop=True)
    return numbers.fillna(times).mask(table.value < 0, numbers.fillna("") + times)


def _customers(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    codes, names = distinct(read_ids(column))
    if (same := keys(names)).equals(names):
        return codes, pd.Index(names)
    return spread(pd.factorize(same)[0], codes, -1), pd.Index(names[~same.duplicated()])


def _times(column: pd.Series, timezone: str) -> np.ndarray:
    times, unread = parse_dates(column, timezone)
    if unread.any():
        raise InputError(f"{cell(column, unread)} is not a date. Correct it, or pick another column as the date.")
    return times


def _earliest(group: np.ndarray, time: np.ndarray) -> np.ndarray:
    never = np.iinfo(np.int64).max
    earliest = np.full(group.max() + 1, never)
    np.minimum.at(earliest, group, np.where(np.isnat(time), never, time.view(np.int64)))
    return np.where(earliest == never, NAT, earliest.view(time.dtype))


def _fill_later_lines(number: np.ndarray, customer: np.ndarray, time: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some exports give an order's customer and date on its first line only, and some its number too."""
    if customer.min() >= 0 and not np.isnat(time).any():
        return customer, time
    bare = (number < 0) & (customer < 0) & np.isnat(time)
    number[:] = number[np.maximum.accumulate(np.where(bare, 0, np.arange(len(bare))))]
    time = np.where(np.isnat(time) & (number >= 0), _earliest(number + 1, time)[number + 1], time)
    source = np.full(number.max() + 2, -1)
    named = np.flatnonzero((customer >= 0) & (number >= 0))
    source[number[named]] = named
    source = source[number]
    # Tills use receipt numbers again, so the time must agree too.
    fill = (customer < 0) & (source >= 0) & (time.view(np.int64) == time.view(np.int64)[source])
    return np.where(fill, customer[source], customer), time


def _group(number: np.ndarray, customer: np.ndarray, time: np.ndarray, returned: np.ndarray) -> np.ndarray:
    """Each line's order, counted in order of appearance. A later return is an entry of its own."""

    def split(group: np.ndarray, by: np.ndarray) -> np.ndarray:
        return pd.factorize(group * (int(by.max()) + 2) + by + 1)[0]

    order, by_time = split(number, customer), number < 0
    if returned.any():
        bought = _earliest(order, np.where(returned, NAT, time))[order]
        by_time |= returned & ~(time - bought < np.timedelta64(1, "h"))
    if not by_time.any():
        return order
    moments = np.full(len(order), -1)
    moments[by_time] = pd.factorize(time[by_time].view(np.int64))[0]
    return split(order, moments)


def _line_values(columns: Columns, count: int) -> np.ndarray:
    """Money where the file has it, else units: either way a return is negative."""
    units = require_numbers(columns["quantity"]) if "quantity" in columns else np.ones(count)
    if "amount" not in columns and "price" not in columns:
        return np.nan_to_num(units, nan=1)
    if "amount" in columns:
        money = require_numbers(columns["amount"])
    else:
        money = require_numbers(columns["price"]) * np.nan_to_num(np.abs(units), nan=1)
    return np.nan_to_num(np.where(units < 0, -np.abs(money), money))


def _once(values: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One value an order, and the lines that contradict it. Zeros are taken for blanks."""
    stated = np.nan_to_num(values) != 0
    each = np.zeros(order.max() + 1)
    each[order[stated][::-1]] = values[stated][::-1]
    return each, stated & (values != each[order])


def _total(column: pd.Series, order: np.ndarray, customer: np.ndarray) -> np.ndarray:
    total, differs = _once(require_numbers(column), order)
    if (differs := differs & (customer >= 0)).any():
        raise Question(
            f"{cell(column, differs)} differs from an earlier line of the same order. If the column holds each line's "
            "amount and not the order's total, change its role.",
            "roles",
        )
    return total


def _refunds(column: pd.Series, order: np.ndarray, gross: np.ndarray, priced: bool) -> np.ndarray:
    amounts = np.abs(np.nan_to_num(require_numbers(column)))
    if not priced:  # without prices, a part refund cannot be told from a whole one
        return np.zeros(len(gross))
    once, differs = _once(amounts, order)
    return np.minimum(np.bincount(order, amounts) if differs.any() else once, np.maximum(gross, 0))


def _void(columns: Columns, count: int) -> np.ndarray:
    void = np.zeros(count, bool)
    if "cancelled" in columns:
        codes, text = distinct(columns["cancelled"])
        void |= spread(~fold(text).isin((*NO, *BLANKS)).to_numpy(), codes, False)
    if "status" in columns:
        codes, text = distinct(columns["status"])
        void |= spread(fold(text).str.fullmatch(VOID).to_numpy(), codes, False)
    return void


def _currency(columns: Columns) -> str | None:
    if "currency" not in columns:
        return currency_of(next(columns[role] for role in ("total", "amount", "price") if role in columns))
    codes, text = distinct(columns["currency"])
    text = text.str.upper()
    if text.nunique() > 1:
        other = spread((text != text[0]).to_numpy(), codes, False)
        raise Question(
            f"{cell(columns['currency'], other)} is another currency than {text[0]} above. Export the orders in one "
            "currency, or leave the amounts unused and count orders.",
            "roles",
        )
    return next(iter(text), None)
