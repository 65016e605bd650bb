"""Guess what each column of a file is for, from its name and a sample of its values."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd

from engine.data import consent
from engine.data.audience import Audience
from engine.data.identifiers import holds_emails
from engine.data.kinds import KINDS, guess_kind
from engine.data.matching import best_column
from engine.errors import InputError
from engine.tables.cells import distinct, fold, is_among, sample, words
from engine.tables.numbers import NO, YES, parse_numbers

PAST = ("arm", "outcome", "probability")
ROLES = {
    "customers": ("id", "email", "consent", *KINDS, *PAST, "unused"),
    "past": ("id", "email", "consent", *KINDS, *PAST, "unused"),
    "orders": ("id", "order", "time", "product", "total", "amount", "price", "quantity", "refund", "cancelled")
    + ("discount", "coupon", "product category", "status", "currency", "email", "consent", "unused"),
    "results": ("id", "outcome", "unused"),
    "exclusions": ("id", "consent", "unused"),
}
SHARED = (*KINDS, "unused")  # roles that many columns may have

NUMBER = r" ?(id|no|nr|number|key|code|ref|#)"
CUSTOMER = r"(customer|client|household|member|user|contact|subscriber|shopper|loyalty|card|account|external)( card)?"
CUSTOMER_IDS = (CUSTOMER + NUMBER, r"kunden ?(id|nr|nummer)")
OTHER_IDS = (r"id|uuid", r"(record|profile|lead|person|unique|klaviyo)" + NUMBER)
BASKET = r"(order|basket|receipt|transaction|invoice|ticket|sale|opportunity)"
LINE = r"(line ?item|line|item|product)"
ORDER_NAMES = {  # the best name first
    "order": (BASKET + NUMBER, BASKET + "( name)?|(bestell|beleg|bon|rechnungs) ?(nr|nummer)", "name", "id"),
    "time": (rf"created( at)?|({BASKET}|purchase|close) ?(date|date ?time|timestamp)", "date|timestamp|date ?time")
    + (rf"(ordered|purchased|placed|bought|sold|paid)( at| on)?|{BASKET} (time|created.*)|(bestell|kauf)?datum",),
    "product": (
        f"({LINE} )?sku",
        r"(product|item|article|stock)" + NUMBER,
        f"{LINE} name|product|item|article|artikel",
    ),
    "total": (rf"({BASKET}|grand|purchase) (total( amount)?|value|amount|sum)",),
    "amount": (r"total( price| amount| sales)?", rf"{LINE} (total|amount|value|revenue)|sales value")
    + (r"(net |gross )?(amount|revenue|sales|value|spend|sum|paid|betrag|umsatz)( [a-z]{3})?",),
    "price": (rf"({LINE} |unit ?)?price",),
    "quantity": (f"({LINE} )?(quantity|qty|units)|menge",),
    "discount": (
        r"(total |order |cart )?discounts?( amount| total| value)?|rabatt",
        rf"{LINE} discount|\w+ disc(ount)?",
    ),
    "coupon": (r"(discount|coupon|promo(tion)?|voucher) (codes?|name)|coupons?( used)?|voucher|gutschein",),
    "product category": (rf"({LINE} )?(category|department)( name)?|product (type|group|line)|kategorie|warengruppe",),
    "refund": (r"(total |amount |order )?refund(ed|s)?( amount| total)?",),
    "cancelled": (r"(is )?(cancell?ed|voided)( at| on| date)?",),
    "status": (r"(financial|payment|order) status", "status|stage"),
    "currency": (r"(\w+ )?currency( code)?",),
}
NOT_ORDERED = re.compile(r"sign|join|since|regist|birth|dob|cancel|refund|return")  # a customer's or a later date
ARM = r"(is |in |test |campaign )?(treat(ed|ment)|arm|promotion|variant|hold ?out|control)( flg| flag| group)?"
CONTROL = re.compile(r"(control|ctrl|hold ?-?out|held out|untreated)( group)?|no (e-? ?mail|offer|promo\w*|coupon|sms)")
OUTCOMES = (
    r"outcome|target|result|response|responded|y",
    r"visit(ed)?|conver(sion|ted)|purchased?|bought|ordered|placed order|redeemed",
)
AMOUNTS = (
    r"(total |(placed )?order |conversion )?(spend|spent|revenue|sales|value|amount|orders|conversions)"
    r"|click(ed|s)?|open(ed|s)?"
)
PROBABILITY = r"(treatment )?(probability|propensity)"


def guess_roles(frame: pd.DataFrame, purpose: str, audience: Audience | None = None) -> dict[str, str]:
    """`audience` helps to find the column that names customers."""
    if purpose in ("customers", "past"):
        return _customer_roles(frame, purpose == "past")
    found: dict[str, str | None] = {"id": customer_column(frame, audience)}
    rest = frame.drop(columns=found["id"])
    if purpose == "orders":
        found |= _order_columns(rest, frame[found["id"]]) | {
            "email": _emails(rest),
            "consent": consent.guess_column(rest),
        }
    elif purpose == "results":
        found["outcome"] = _named(rest, *OUTCOMES, AMOUNTS) or _only(rest)
    else:
        found["consent"] = consent.guess_column(rest)
    return dict.fromkeys(frame, "unused") | {name: role for role, name in found.items() if name is not None}


def guess_arms(column: pd.Series) -> tuple[str | None, str | None]:
    """The values that mean hold-out and offer, as far as they are plain."""
    values = distinct(column)[1]
    # In a column called "holdout", yes is the hold-out.
    no = YES if re.search("hold ?out|control", words(column.name)) else NO
    held = values[[bool(CONTROL.fullmatch(value.replace("_", " "))) or value in no for value in fold(values)]]
    if len(held) != 1:
        return None, None
    others = values[values != held.iloc[0]]
    return held.iloc[0], others.iloc[0] if len(others) == 1 else None


def _named(frame: pd.DataFrame, *patterns: str) -> str | None:
    names = {name: words(name) for name in frame}
    return next((name for pattern in patterns for name in names if re.fullmatch(pattern, names[name])), None)


def _only(frame: pd.DataFrame) -> str | None:
    return frame.columns[0] if frame.shape[1] == 1 else None


def _emails(frame: pd.DataFrame) -> str | None:
    return next((name for name in frame if holds_emails(frame[name])), None)


def customer_column(frame: pd.DataFrame, audience: Audience | None) -> str:
    likely = [_named(frame, *CUSTOMER_IDS), _emails(frame), _named(frame, CUSTOMER), _named(frame, *OTHER_IDS)]
    likely += [_named(frame, r"(mobile|phone)( number)?"), frame.columns[0]]
    candidates = [name for name in dict.fromkeys(likely) if name is not None]
    if audience is None or len(candidates) == 1:
        return candidates[0]
    # Last resorts must not win by chance, as order numbers would among numbered customers.
    return next((name for name in candidates if best_column(audience, frame[name])[1]), candidates[0])


def _customer_roles(frame: pd.DataFrame, past: bool) -> dict[str, str]:
    roles = {name: guess_kind(frame[name]) for name in frame}
    details = frame[[name for name in frame if roles[name] == "detail" and len(sample(frame[name]))]]
    email = _emails(details)
    found = {"email": email, "id": _own_id(frame, details, email), "consent": consent.guess_column(frame)}
    roles |= dict.fromkeys(consent.opt_out_columns(frame), "detail")
    arm = _arm(frame[[name for name in frame if roles[name] != "detail" and name != found["consent"]]], past)
    if arm is not None:
        after = frame.iloc[:, frame.columns.get_loc(arm) + 1 :]
        outcome = _named(frame, *OUTCOMES) or _named(after, AMOUNTS) or (_only(after) if past else None)
        if outcome is not None or past or _named(frame, ARM) == arm:
            # What was measured after the send must not be used to predict it.
            roles |= {name: "unused" for name in frame if re.fullmatch("|".join(OUTCOMES), words(name))}
            roles |= {name: "unused" for name in after if re.fullmatch(AMOUNTS, words(name))}
            found |= {"arm": arm, "outcome": outcome, "probability": _named(frame, PROBABILITY)}
    return roles | {name: role for role, name in found.items() if name is not None}


def _own_id(frame: pd.DataFrame, details: pd.DataFrame, email: str | None) -> str | None:
    """The likeliest column that tells all customers apart, or failing that the likeliest."""
    likely = [name for pattern in (*CUSTOMER_IDS, *OTHER_IDS) for name in frame if re.fullmatch(pattern, words(name))]
    others = [_named(details, CUSTOMER), email, _named(details, r".* id")]
    if (first := frame.columns[0]) in details and not sample(frame[first]).str.contains(" ").any():
        others.append(first if sample(frame[first]).is_unique else None)
    candidates = [name for name in (*likely, *others) if name is not None and frame[name].count()]

    def fits(name: str) -> bool:
        return frame[name].count() > 0.9 * len(frame) and (text := sample(frame[name])).nunique() > 0.6 * len(text)

    return next(filter(fits, candidates), next(iter(candidates), None))


def _arm(frame: pd.DataFrame, past: bool) -> str | None:
    for name in frame:
        values = fold(sample(frame[name]).drop_duplicates()).str.replace("_", " ")
        if 2 <= len(values) <= 12 and (any(map(CONTROL.fullmatch, values)) or re.fullmatch(ARM, words(name))):
            return name
    return _named(frame, "group|segment|cell|sent|offer|e ?mailed") if past else None


def _order_columns(frame: pd.DataFrame, customer: pd.Series) -> dict[str, str | None]:
    found = {role: _named(frame, *patterns) for role, patterns in ORDER_NAMES.items()}
    if (order := found["order"]) and not sample(frame[order]).str.contains(r"\d").all() and words(order) == "name":
        found["order"] = _named(frame, "id")
    dates = (name for name in frame if not NOT_ORDERED.search(words(name)) and guess_kind(frame[name]) == "date")
    found["time"] = found["time"] or next(dates, None)
    kind = _named(frame, f"({BASKET} )?type")
    if kind and not found["status"] and is_among(sample(frame[kind]), ("sale", "purchase", "payment")).any():
        found["status"] = kind
    if not any(found.values()):
        found["product"] = _only(frame)
    if (amount := found["amount"]) and not found["total"] and not re.match(f"{LINE} |sales value", words(amount)):
        with suppress(InputError):  # raised again, with its row, when the column is read
            if _is_total(frame.iloc[:50_000], found, customer.iloc[:50_000]):
                found["total"], found["amount"] = amount, None
    return found


def _is_total(frame: pd.DataFrame, found: dict[str, str | None], customer: pd.Series) -> bool:
    """Whether the amount is that of the whole order: the same on all its lines, or on only one of them."""
    columns = {role: frame[name] for role, name in found.items() if name is not None}
    if "order" not in columns and not ({"time", "product"} <= set(columns) and "total" in words(found["amount"])):
        return False
    amount = pd.Series(parse_numbers(columns["amount"]).values)
    if "price" in columns:
        units = parse_numbers(columns["quantity"]).values if "quantity" in columns else 1
        if np.allclose(amount.abs(), np.abs(parse_numbers(columns["price"]).values * units), 0, 0.011):
            return False
    # Lines that leave the customer or the date to the first line fall into a group of their own, which is harmless.
    same = [
        distinct(column)[0] for column in (customer, columns.get("order"), columns.get("time")) if column is not None
    ]
    orders = amount.groupby(same).agg(["size", "nunique"]).query("size > 1")
    return bool((orders["nunique"] > 1).sum() <= 0.2 * len(orders))
