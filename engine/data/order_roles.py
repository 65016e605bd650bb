"""Guess what each column of an order export is for. A column needs a fitting name and fitting values."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from engine.data.kinds import FEW, guess_kind
from engine.data.lines import VOID
from engine.errors import InputError
from engine.tables.cells import BLANKS, MOST, distinct, fold, is_among, sample, words
from engine.tables.numbers import parse_numbers

NUMBER = r" ?(id|no|nr|num|number|key|code|ref|#)"
BASKET = r"(order|basket|receipt|transaction|invoice|ticket|sale|opportunity|deal)"
GERMAN_NUMBER = r"(bestell|beleg|bon|rechnungs) ?(nr|nummer)"
LINE = r"(line ?item|line|item|product)"
MONEY = r"(amount|revenue|sales|value|spend|sum|paid|total|betrag|umsatz)"
PRODUCT_NAME = rf"({LINE}|article) ?(name|title|description)|product|item|article|artikel(name|bezeichnung)?"
NAMES = {  # the best name first; a column goes to the first role that wants it
    "order": (
        f"order{NUMBER}",
        BASKET + NUMBER,
        f"{BASKET}|{GERMAN_NUMBER}|record id",
        f"({BASKET} )?name",
        "((event|payment|charge) )?id",
    ),
    "time": (
        "close ?date",
        rf"created( at| date)?|date created|({BASKET}|purchase) ?(date|date ?time|timestamp)",
        "date|timestamp|date ?time",
        rf"(ordered|purchased|placed|bought|sold|paid)( at| on)?|{BASKET} (time|created.*)|(bestell|kauf)?datum|time",
    ),
    "time of day": (rf"(({BASKET}|purchase|created|local) )?time( of day)?|(uhr)?zeit|heure|hora",),
    "product": (f"({LINE} )?sku", r"(product|item|article|stock) ?(id|no|nr|number|key|code|ref)", PRODUCT_NAME),
    "description": (PRODUCT_NAME, "description|bezeichnung"),
    "product category": (rf"({LINE} )?(category|department)( name)?|product (type|group|line)|kategorie|warengruppe",),
    "total": (rf"({BASKET}|grand|purchase) (total( amount)?|value|amount|sum)",),
    "amount": (
        "net (sales|revenue)",
        "total( price| amount| sales)?",
        rf"{LINE} (total|amount|value|revenue)|sales (value|amount)",
        rf"(total )?{MONEY}( [a-z]{{3}})?",
        "amount paid|payment (amount|value)|total (paid|collected)|sub ?total|net(to)?|gross|brutto",
    ),
    "price": (rf"({LINE} |unit ?)?price", "item cost"),
    "quantity": (f"({LINE} )?(quantity|qty|units)( refund)?|menge", "items sold|item count"),
    "discount": (r"(total |order |cart )?discounts?( amount| total| value)?|rabatt", r"(\w+ ){1,2}disc(ount)?"),
    "coupon": (r"(discount|coupon|promo(tion)?|voucher) (codes?|name)|coupon( ?s| used)?|voucher|gutschein",),
    "refund": (r"(total |amount |order |partial )?refund(ed|s)?( amount| total)?",),
    "status": ("(financial|payment) status", rf"({BASKET}|post) (status|state|stage)", "status|stage( name)?", "state"),
    "cancelled": (r"(is )?(cancell?ed|voided)( at| on| date)?", "(order )?status"),  # beside a payment's status
    "currency": (r"(\w+ )?currency( code)?",),
}
RARE = ("discount", "coupon", "refund", "cancelled")  # blank on most lines, or on all
FULL = 0.8  # a better name wins if its column has this share of the fullest rival's values
NET, GROSS = re.compile(r"\bnet(to)?\b"), re.compile(r"\b(gross|brutto)\b")
QUALIFIER = re.compile(r"\b(net(to)?|gross|brutto|utc|gmt)\b")
STATUS = re.compile(f"{VOID.pattern}|paid|completed?")
CLOCK = r"\d{1,2}:\d\d.{0,20}"
NOT_ORDERED = re.compile(r"sign|join|since|regist|birth|dob|cancel|refund|return")  # a customer's or a later date

# What may describe the customer. An export often has each several times, as for billing and for shipping.
TRAITS = (
    r"\b(country|land)\b",
    r"\b(province|state|region|county|bundesland)\b",
    r"\b(city|town|stadt|ort)\b",
    r"\b(gender|sex|geschlecht)\b",
    r"^(customer )?age( group| band| range)?$|\b(birth|birthday|dob)\b",
    r"\b(language|locale)\b",
    r"\bsegment\b",
    r"\b(tier|membership|loyalty (level|status))\b",
    r"\b(customer|account) (type|group|class)\b",
    r"\b(sign ?up|signed up|joined|(customer|member) since)\b",
)
NOT_TRAIT = re.compile(r"\b(billing|shipping|card|address|zip|post ?code|postal|tax|status|currency|time zone)\b")
STEADY = 0.9  # Cohen's kappa between one customer's orders, for a column of any other name
REPEATS = 0.1  # a customer file repeats few of its customers with other values
HEAD = 50_000  # rows enough to see how a column varies within orders and customers
PAIRED = 10 * HEAD  # rows in which one customer's successive orders are looked for
ROUNDING = 0.011  # a line's amount may differ from price x quantity by a cent
UNEVEN = 0.2  # of the orders with several lines: so many may have different amounts in a column of totals


def order_roles(frame: pd.DataFrame, customer: pd.Series) -> dict[str, str]:
    """The roles of the columns that have one. `frame` is without the `customer` column."""
    found = _order_columns(frame, customer)
    others = frame.drop(columns=list(found.values()))
    occasion = frame.get(found.get("order", found.get("time")))
    return _traits(others, customer, occasion) | {name: role for role, name in found.items()}


def lists_orders(frame: pd.DataFrame, customer: str | None) -> bool:
    """Whether a table has a row for each order, or line of one. Customer files have dates and amounts too."""
    head = frame.iloc[:HEAD]
    found = {role: words(name) for role, name in _named_columns(head.drop(columns=customer or [])).items()}
    if not {"time", "order"} & set(found) or not {"total", "amount", "price", "quantity", "product"} & set(found):
        return False
    said = [role for role, label in found.items() if re.match(rf"({BASKET}|{GERMAN_NUMBER}|event|line ?item)\b", label)]
    if (
        len(said) > 1
        or ({"order", "status"} & set(said) and "time" in found)
        or {"order", "time", "refund", "status"} <= set(found)
    ):
        return True
    return customer is not None and bool(head.drop_duplicates()[customer].dropna().duplicated().mean() > REPEATS)


def _order_columns(frame: pd.DataFrame, customer: pd.Series) -> dict[str, str]:
    found = _named_columns(frame)
    free = [name for name in frame if name not in found.values()]
    if "time" not in found:
        dates = (name for name in free if not NOT_ORDERED.search(words(name)) and _is_date(frame[name]))
        found |= {"time": name} if (name := next(dates, None)) else {}
    if "status" not in found:
        kinds = [name for name in free if re.fullmatch(f"({BASKET} |event )?type", words(name))]
        if kinds and is_among(sample(frame[kinds[0]]), ("sale", "purchase", "payment")).any():
            found["status"] = kinds[0]
    if not found and len(free) == 1:
        return {"product": free[0]}
    if "time" not in found or _has_clock(frame[found["time"]]):
        found.pop("time of day", None)
    elif "time of day" in found and _is_date(frame[found["time of day"]]):  # it holds the date too
        found["time"] = found.pop("time of day")
    if "description" in found and "product" not in found:  # alone, it is as likely to describe the payment
        name = found.pop("description")
        found |= {"product": name} if "quantity" in found else {}
    if "amount" in found and "total" not in found:
        label = words(found["amount"])
        if re.fullmatch(NAMES["amount"][0], label) and not words(found.get("refund")).startswith("partial"):
            found.pop("refund", None)  # net sales are after refunds already
        with suppress(InputError):  # raised again, with its row, when the column is read
            if not re.match(f"{LINE} |sales value", label) and _is_total(frame.iloc[:HEAD], found, customer[:HEAD]):
                found["total"] = found.pop("amount")
    return found


def _named_columns(frame: pd.DataFrame) -> dict[str, str]:
    labels = {name: words(name) for name in frame}
    if any(NET.search(label) and len(sample(frame[name])) for name, label in labels.items() if "weight" not in label):
        labels = {name: label for name, label in labels.items() if not GROSS.search(label)}
    found: dict[str, str] = {}
    for role, patterns in NAMES.items():
        named = [
            name
            for pattern in patterns
            for name in sorted(labels, key=lambda name: not NET.search(labels[name]))
            if any(re.fullmatch(pattern, label) for label in (labels[name], _bare(labels[name])))
        ]
        fitting = [name for name in dict.fromkeys(named) if role not in FITS or FITS[role](frame[name])]
        filled = {name: _filled(frame[name]) for name in fitting}
        least = 0 if role in RARE or role in ("total", "amount") else FULL * max(filled.values(), default=0)
        chosen = [name for name in fitting if filled[name] > least] or (fitting if role in RARE or frame.empty else [])
        if chosen:
            found[role] = chosen[0]
            del labels[chosen[0]]
    return found


def _bare(label: str) -> str:
    return " ".join(QUALIFIER.sub("", label).split())


def _filled(column: pd.Series) -> int:
    return 0 if fold(sample(column)).isin(BLANKS).all() else column.count()


def _is_date(column: pd.Series) -> bool:
    return guess_kind(column) == "date"


def _is_clock(column: pd.Series) -> bool:
    return bool(sample(column).str.fullmatch(CLOCK).mean() > MOST)


def _has_clock(column: pd.Series) -> bool:
    clocks = sample(column).str.extract(r"(\d{1,2}:[\d:]+)", expand=False)
    return bool(clocks.str.contains("[1-9]").any())


def _is_order_number(column: pd.Series) -> bool:
    return words(column.name) != "name" or bool(sample(column).str.contains(r"\d").all())


FITS: dict[str, Callable[[pd.Series], bool]] = {
    "order": _is_order_number,
    "status": lambda column: words(column.name) != "state" or bool(is_among(sample(column), STATUS).any()),
    "time": lambda column: not _is_clock(column),
    "time of day": lambda column: _is_clock(column) or _is_date(column),
}


def _is_total(frame: pd.DataFrame, found: dict[str, str], customer: pd.Series) -> bool:
    """Whether the amount is that of the whole order: the same on all its lines, or on only one of them."""
    columns = {role: frame[name] for role, name in found.items()}
    if "order" not in columns and not ({"time", "product"} <= set(columns) and "total" in words(found["amount"])):
        return False
    amount = pd.Series(parse_numbers(columns["amount"]).values)
    if "price" in columns:
        units = parse_numbers(columns["quantity"]).values if "quantity" in columns else 1
        if np.allclose(amount.abs(), np.abs(parse_numbers(columns["price"]).values * units), 0, ROUNDING):
            return False
    # Lines that leave the customer or the date to the first line fall into a group of their own, which is harmless.
    marks = [columns[role] for role in ("order", "time", "time of day") if role in columns]
    orders = amount.groupby([distinct(column)[0] for column in (customer, *marks)]).agg(["size", "nunique"])
    orders = orders[orders["size"] > 1]
    return bool((orders["nunique"] > 1).sum() <= UNEVEN * len(orders))


def _traits(frame: pd.DataFrame, customer: pd.Series, occasion: pd.Series | None) -> dict[str, str]:
    """The columns that describe the customer, with their kinds.

    A number or date needs a known name: most others that stay the same are totals as of export day, which would leak.
    """
    labels, traits = {name: words(name) for name in frame}, {}
    for pattern in TRAITS:
        named = {name: guess_kind(frame[name]) for name in labels if re.search(pattern, labels[name])}
        if filled := {name: frame[name].count() for name in named if named[name] != "detail"}:
            best = next(name for name in filled if filled[name] > FULL * max(filled.values()))
            traits[best] = named[best]
        labels = {name: label for name, label in labels.items() if name not in named}
    if occasion is not None:
        pairs = _successive(customer, occasion)
        others = (name for name, label in labels.items() if not NOT_TRAIT.search(label))
        steady = (name for name in others if _steady(frame[name].iloc[:PAIRED], *pairs))
        traits |= {name: "category" for name in steady if guess_kind(frame[name]) == "category"}
    return traits


def _successive(customer: pd.Series, occasion: pd.Series) -> tuple[pd.Index, pd.Index]:
    """The positions of pairs of orders by one customer."""
    who, when = (distinct(column.iloc[:PAIRED])[0] for column in (customer, occasion))
    rows = pd.DataFrame({"who": who, "when": when})[who >= 0].drop_duplicates().sort_values("who", kind="stable")
    again = np.flatnonzero(np.diff(rows.who) == 0)[:HEAD]
    return rows.index[again], rows.index[again + 1]


def _steady(column: pd.Series, first: pd.Index, second: pd.Index) -> bool:
    """Whether two orders of one customer agree far more often than two of anyone's."""
    one, other = np.split(distinct(column.iloc[first.append(second)])[0], 2)
    one, other = one[(one >= 0) & (other >= 0)], other[(one >= 0) & (other >= 0)]
    if len(one) < FEW:
        return False
    chance = np.square(np.bincount(one) / len(one)).sum()
    return bool((one == other).mean() - chance > STEADY * (1 - chance))
