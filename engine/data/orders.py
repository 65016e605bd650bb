"""A raw order export, one row a line or an order, as whole orders net of refunds and cancellations."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine import progress
from engine.data.findings import Findings
from engine.data.history import DECIMALS
from engine.data.identifiers import read_ids
from engine.data.kinds import convert
from engine.data.lines import UNDONE, Columns, Lines, called_off, earliest, group, read_lines, struck_out
from engine.errors import InputError
from engine.tables.cells import (
    BLANKS,
    Question,
    arrow,
    as_text,
    cell,
    distinct,
    file_name,
    first_rows,
    fold,
    is_among,
    series,
    spread,
    words,
)
from engine.tables.dates import NAT, are_days, parse_dates
from engine.tables.numbers import NO, currency_of, parse_numbers, require_numbers

PRICED = ("total", "amount", "price")  # the roles that say what an order was worth, the most direct first
STRAY_RATE = 0.1  # of the earlier rate of orders: future ones that are rarer than this are strays


@dataclass(frozen=True)
class Orders:
    table: pd.DataFrame  # a row an order: its first `line`, `time` (UTC), and what `order_features` takes
    cancelled: pd.DataFrame  # of those rows, the ones cancelled at a known `time`, with their `value` until then
    customers: pd.Series  # these six have one entry a line
    order: np.ndarray  # position in `table`
    kept: np.ndarray  # neither a return nor struck out of an order that stands
    products: pd.Series | None
    categories: pd.Categorical | None
    numbers: pd.Series | None  # the shop's own order numbers
    descriptions: dict[str, str]  # by product
    reused: bool  # whether the shop gives different orders the same number
    dated: bool
    priced: bool
    currency: str | None


def read_orders(columns: Columns, timezone: str, findings: Findings) -> Orders:
    """Uses `columns` up."""
    if not len(columns["id"]):
        raise InputError(f"{file_name(columns['id'])} has no orders in it.")
    money = next((role for role in PRICED if role in columns), None)
    dated, priced, currency = "time" in columns, money is not None, money and _currency(columns, money)
    itemised = bool({"product", "product category", "price"} & set(columns))
    lines = read_lines(columns, timezone)
    customers, named = lines.customers, lines.customers.notna().to_numpy()
    if dated:
        findings.leave_out(customers, np.isnat(lines.time) & named, "no date")
    progress.report(0.5)
    # With neither products nor times of day, nothing suggests that two rows of one day are one order.
    order, reused = group(lines, whole=not itemised and are_days(lines.time, timezone))
    line = first_rows(order)
    progress.report(0.8)

    void, struck = _void(columns, lines, order, findings)
    lines.value[struck] = 0
    kept = (lines.value >= 0) & ~struck
    gross, net, free = _values(columns, lines, order, void, priced)
    counted = ~void & ((net > 0) | free)
    if priced and (unpriced := counted & free & named[line]).any():
        findings.notes.append(f"{file_name(customers)}: {unpriced.sum():,} orders have no amount, and count as free.")

    table = {"line": line, "time": earliest(order, lines.time), "value": net, "counted": counted}
    if priced or lines.units is not None:
        table["returned"] = _returned(columns.get("status"), lines, order, ~void & (net < gross.round(DECIMALS)))
    if lines.units is not None:
        table["units"] = np.bincount(order, lines.units * kept)
    table |= _discounts(columns, order, lines.total is not None)

    category = columns.pop("product category", None)
    categories = None if category is None else convert(category, "category")[0]
    products, descriptions = _products(columns.pop("product", None), columns.pop("description", None))
    return Orders(
        pd.DataFrame(table, copy=False),
        _cancelled(columns.get("cancelled"), order, gross, timezone),
        customers,
        order,
        kept,
        category if products is None else products,
        categories,
        columns.get("order"),
        descriptions,
        reused,
        dated,
        priced,
        currency,
    )


def orders_of(orders: Orders, rows: np.ndarray) -> pd.DataFrame:
    """The dated orders with their `key` and their customer's `row`, where `rows` gives each line's, or -1."""
    table = orders.table.loc[orders.table.time.notna(), ["line", "time", "value", "counted"]].reset_index(drop=True)
    table = table.assign(row=rows[table.line].astype(np.int32), priced=orders.priced)
    numbers = None if orders.numbers is None else as_text(orders.numbers.iloc[table.line]).str.lstrip("#")
    return table.drop(columns="line").assign(key=order_keys(table, numbers))


def last_order(times: pd.Series) -> np.datetime64:
    """The time up to which an export shows that it is complete. NaT without any dated order.

    A few orders that are dated in the future, such as pre-orders or typing errors, show nothing of the kind. They
    are believed only if they are about as frequent as the orders before them, as when the time zone is wrong.
    """
    now = pd.Timestamp.now("UTC").tz_localize(None)
    past, future = times[times <= now], np.sort(times[times > now].to_numpy())
    if len(future) and len(past):
        ages = np.sort((past.max() - past).to_numpy())
        as_long_before = np.searchsorted(ages, future - now.to_datetime64(), "right")
        future = future[np.arange(1, len(future) + 1) >= STRAY_RATE * as_long_before]
    return future[-1] if len(future) else past.max().to_datetime64()


def order_keys(table: pd.DataFrame, numbers: pd.Series | None) -> np.ndarray:
    """The same in any export, and shared with an order's returns: a hash of its number, or of its time and turn."""
    keys, bare = np.zeros(len(table), np.uint64), np.ones(len(table), bool)
    if numbers is not None:
        bare = numbers.isna().to_numpy()
        keys[~bare] = pd.util.hash_array(numbers[~bare].to_numpy(object), categorize=False)
    rest = table[bare]
    turn = rest.groupby([rest.row, rest.time, rest.value < 0], sort=False).cumcount()  # among orders of one moment
    keys[bare] = pd.util.hash_array(rest.time.to_numpy("M8[us]")) + turn.to_numpy(np.uint64)
    return keys


def _products(codes: pd.Series | None, described: pd.Series | None) -> tuple[pd.Series | None, dict[str, str]]:
    """Each line's product, which without a code is its description, and each code's commonest description."""
    if codes is None or described is None:
        either = described if codes is None else codes
        return None if either is None else read_ids(either), {}
    lines = pa.table({"code": arrow(read_ids(codes)), "text": arrow(as_text(described))})
    pairs = lines.group_by(["code", "text"]).aggregate([([], "count_all")]).drop_null().to_pandas()
    pairs = pairs[~fold(pairs.text).isin(BLANKS)].sort_values(["count_all", "text"], ascending=[False, True])
    pairs = pairs.drop_duplicates("code")
    return series(pc.coalesce(*lines.columns), codes), dict(zip(pairs.code, pairs.text, strict=True))


def _any(order: np.ndarray, where: np.ndarray) -> np.ndarray:
    return np.bincount(order[where], minlength=order.max() + 1) > 0


def _once(values: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One value an order, and the lines that contradict it. Zeros are taken for blanks."""
    stated = np.abs(values) > 0
    each = np.zeros(order.max() + 1)
    each[order[stated][::-1]] = values[stated][::-1]
    return each, stated & (values != each[order])


def _values(
    columns: Columns, lines: Lines, order: np.ndarray, void: np.ndarray, priced: bool
) -> tuple[np.ndarray, ...]:
    """Each order's value before and after refunds and cancellations, and whether it was free."""
    if lines.total is None:
        gross = np.bincount(order, lines.value)
    else:
        gross = _total(columns["total"], lines.total, order, lines.customers.notna().to_numpy())
    net = gross - _refunds(columns["refund"], order, gross, priced) if "refund" in columns else gross
    return gross, np.where(void, 0, net.round(DECIMALS)), (gross == 0) & ~_any(order, lines.value < 0)


def _total(column: pd.Series, values: np.ndarray, order: np.ndarray, named: np.ndarray) -> np.ndarray:
    total, differs = _once(values, order)
    if (differs := differs & named).any():
        raise Question(
            f"{cell(column, differs)} differs from an earlier line of the same order. If the column holds each line's "
            "amount and not the order's total, change its role.",
            "roles",
        )
    return total


def _refunds(column: pd.Series, order: np.ndarray, gross: np.ndarray, priced: bool) -> np.ndarray:
    amounts = np.abs(np.nan_to_num(require_numbers(column)))
    once, differs = _once(amounts, order)
    if np.isin(once, (0, 1)).all() and words(column.name) in ("refunded", "refund"):  # yes or no
        return once * np.maximum(gross, 0)
    if not priced:  # without prices, a part refund cannot be told from a whole one
        return np.zeros(len(gross))
    return np.minimum(np.bincount(order, amounts) if differs.any() else once, np.maximum(gross, 0))


def _returned(status: pd.Series | None, lines: Lines, order: np.ndarray, refunded: np.ndarray) -> np.ndarray:
    back = lines.value < 0 if lines.total is None else (lines.value < 0) | (lines.total < 0)
    return refunded | _any(order, back if status is None else back | is_among(status, UNDONE))


def _discounts(columns: Columns, order: np.ndarray, by_order: bool) -> dict[str, np.ndarray]:
    """A cell that is no number, such as a code, still shows that there was a discount."""
    found, used = {}, np.zeros(len(order), bool)
    if "discount" in columns:
        amounts, used = parse_numbers(columns.pop("discount"))
        amounts = np.abs(np.nan_to_num(amounts))
        once, differs = _once(amounts, order)
        found["discount"] = once if by_order and not differs.any() else np.bincount(order, amounts)
        used = used | (amounts > 0)
    elif "coupon" not in columns:
        return {}
    if (coupon := columns.pop("coupon", None)) is not None:
        used |= coupon.notna().to_numpy() & ~is_among(coupon, (*NO, *BLANKS))
    return found | {"discounted": _any(order, used)}


def _void(columns: Columns, lines: Lines, order: np.ndarray, findings: Findings) -> tuple[np.ndarray, np.ndarray]:
    """The orders that count for nothing, and the lines that do in an order whose other lines stand."""
    void, struck = np.zeros(order.max() + 1, bool), np.zeros(len(order), bool)
    if (status := columns.get("status")) is not None:
        struck = struck_out(status, lines)
        void = _any(order, struck) & ~_any(order, ~struck & status.notna().to_numpy())
        if void.any():  # shops use their statuses differently
            named = ", ".join(f"'{value[:30]}'" for value in distinct(status[struck])[1][:8])
            findings.notes.append(f"{file_name(status)}: orders marked {named} do not count ({void.sum():,} in all).")
    if (cancelled := columns.get("cancelled")) is not None:
        void |= _any(order, called_off(cancelled))
    return void, struck & ~void[order]


def _cancelled(column: pd.Series | None, order: np.ndarray, gross: np.ndarray, timezone: str) -> pd.DataFrame:
    times = np.full(len(gross), NAT)
    if column is not None:
        with suppress(Question):  # a few dates may not show whether the day comes first
            times = earliest(order, parse_dates(column, timezone).values)
    found = np.flatnonzero(~np.isnat(times) & (gross >= 0))
    return pd.DataFrame({"time": times[found], "value": gross[found]}, found)


def _currency(columns: Columns, money: str) -> str | None:
    if "currency" not in columns:
        return currency_of(columns[money])
    codes, text = distinct(columns["currency"])
    text = fold(text).str.rstrip(".").str.upper().mask(fold(text).isin(BLANKS))
    first = next(iter(text.dropna()), None)
    if text.nunique() > 1:
        other = spread((text.notna() & (text != first)).to_numpy(), codes, False)
        raise Question(
            f"{cell(columns['currency'], other)} is another currency than {first} above. Export the orders in one "
            "currency, or leave the amounts unused and count orders.",
            "roles",
        )
    return first
