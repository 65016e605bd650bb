"""Guess what each column of a file is for, from its name and a sample of its values."""

import re

import pandas as pd

from engine.data.audience import Audience
from engine.data.consent_columns import names_consent, states_consent
from engine.data.contacts import inbox_column
from engine.data.identifiers import holds_emails
from engine.data.kinds import KINDS, guess_kind
from engine.data.matching import best_column
from engine.data.order_roles import FULL, NAMES, NUMBER, lists_orders, order_roles
from engine.tables.cells import distinct, fold, sample, words
from engine.tables.numbers import NO, YES

PAST = ("arm", "outcome", "further", "probability")
ROLES = {
    "customers": ("id", "email", "consent", *KINDS, *PAST, "unused"),
    "past": ("id", "email", "consent", *KINDS, *PAST, "unused"),
    "orders": ("id", *NAMES, "email", "consent", "number", "category", "date", "unused"),
    "results": ("id", "outcome", "unused"),
    "exclusions": ("id", "consent", "unused"),
}
SHARED = (*KINDS, "consent", "further", "unused")  # roles that many columns may have

CUSTOMER = (
    r"(associated )?(customer|client|household|member|user|contact|subscriber|shopper|buyer|loyalty|account|external)"
    r"( card)?"
)
CUSTOMER_IDS = (f"{CUSTOMER}{NUMBER}s?", r"kunden ?(id|nr|nummer)", r"card ?(no|nr|number|#)")
CARD = f"card({NUMBER})?"  # as likely a payment card, of which a customer may have several
STAFF = re.compile(r"\b(staff|employee|cashier|owner|seller|agent|vendor)\b")
OTHER_IDS = (r"id|uuid", r"(record|profile|lead|person|unique|klaviyo)" + NUMBER)
ARM = r"(is |in |test |campaign )?(treat(ed|ment)|arm|promotion|variant|hold ?out|control)( flg| flag| group)?"
CONTROL = re.compile(
    r"(control|ctrl|hold ?-?out|held out|untreated)( group)?|no (e-? ?mail|offer|promo\w*|coupon|sms|treatment)"
    r"|kontroll(e|gruppe)|(groupe )?t[eé]moin|(grupo de )?controle?"
)
OUTCOMES = (
    r"outcome|target|result|response|responded|y",
    r"visit(ed)?|conver(sion|ted)|purchased?|bought|ordered|placed order|redeemed",
)
AMOUNTS = (
    r"(total |(placed )?order |conversion )?(spend|spent|revenue|sales|value|amount|orders|conversions)"
    r"|click(ed|s)?|open(ed|s)?"
)
ID_FILLED, ID_DIFFERENT = 0.9, 0.6  # the shares of an id column that are filled, and that differ, at the least
MOST_GROUPS = 12  # of a past campaign, stray spellings included
LEDGER = r"offer|chance|round|audit"  # a ledger's other columns, which say nothing of the customer
PROBABILITY = r"(treatment )?(probability|propensity)"


def guess_roles(frame: pd.DataFrame, purpose: str, audience: Audience | None = None) -> dict[str, str]:
    """`audience` helps to find the column that names customers."""
    if purpose in ("customers", "past"):
        return _customer_roles(frame, purpose == "past")
    found: dict[str, str | None] = {"id": customer_column(frame, audience)}
    rest = frame.drop(columns=found["id"])
    roles = dict.fromkeys(frame, "unused")
    if purpose == "orders":
        found["email"] = inbox_column(rest)
        taken = [name for name in rest if name in found.values() or names_consent(name)]
        roles |= order_roles(rest.drop(columns=taken), frame[found["id"]])
    elif purpose == "results":
        found["outcome"] = _named(rest, *OUTCOMES, AMOUNTS) or _only(rest)
    return roles | {name: role for role, name in found.items() if name is not None}


def is_order_export(frame: pd.DataFrame) -> bool:
    named = _all_named(frame, *CUSTOMER_IDS, CUSTOMER) or _emails(frame)
    return lists_orders(frame, customer_column(frame, None) if named else None)


def guess_arms(column: pd.Series) -> tuple[str | None, str | None]:
    """The values that mean hold-out and offer, as far as they are plain."""
    values = distinct(column)[1]
    values = values[~fold(values).duplicated()]
    # In a column called "holdout", yes is the hold-out.
    no = YES if re.search("hold ?out|control", words(column.name)) else NO
    held = values[[bool(CONTROL.fullmatch(value.replace("_", " "))) or value in no for value in fold(values)]]
    if len(held) != 1:
        return None, None
    others = values[values != held.iloc[0]]
    return held.iloc[0], others.iloc[0] if len(others) == 1 else None


def _all_named(frame: pd.DataFrame, *patterns: str) -> list[str]:
    names = {name: words(name) for name in frame}
    return [name for pattern in patterns for name in names if re.fullmatch(pattern, names[name])]


def _named(frame: pd.DataFrame, *patterns: str) -> str | None:
    return next(iter(_all_named(frame, *patterns)), None)


def _only(frame: pd.DataFrame) -> str | None:
    return frame.columns[0] if frame.shape[1] == 1 else None


def _emails(frame: pd.DataFrame) -> str | None:
    return next((name for name in frame if holds_emails(frame[name])), None)


def customer_column(frame: pd.DataFrame, audience: Audience | None) -> str:
    """Of the columns whose names or values fit, the likeliest that is mostly filled and finds customers."""
    sure = _all_named(frame, f"(customer|client){NUMBER}", *CUSTOMER_IDS)
    sure += [name for name in frame if not STAFF.search(words(name)) and holds_emails(frame[name])]
    # Guests have an e-mail, and a blank or a zero for an id.
    filled = {name: frame[name].count() * (sample(frame[name]) != "0").mean() for name in sure if frame[name].count()}
    likely = sorted(filled, key=lambda name: filled[name] < FULL * max(filled.values()))
    likely += _all_named(frame, CUSTOMER, CARD, *OTHER_IDS, r"(mobile|phone)( number)?")
    candidates = [name for name in dict.fromkeys(likely) if frame[name].count()]
    if not candidates or audience is not None:
        candidates += [name for name in (*sure, frame.columns[0]) if name not in candidates]
    if audience is None or len(candidates) == 1:
        return candidates[0]
    # Last resorts must not win by chance, as order numbers would among numbered customers.
    return next((name for name in candidates if best_column(audience, frame[name])[1]), candidates[0])


def _customer_roles(frame: pd.DataFrame, past: bool) -> dict[str, str]:
    roles = {name: guess_kind(frame[name]) for name in frame}
    details = frame[[name for name in frame if roles[name] == "detail" and len(sample(frame[name]))]]
    email = inbox_column(details)
    found = {"email": email, "id": _own_id(frame, details, email)}
    arm = _arm(frame[[name for name in frame if roles[name] != "detail" and not states_consent(name)]], past)
    if arm is not None:
        after = frame.iloc[:, frame.columns.get_loc(arm) + 1 :]
        outcome = _named(frame, *OUTCOMES) or _named(after, AMOUNTS) or (_only(after) if past else None)
        if outcome is not None or past or _named(frame, ARM) == arm:
            # What was measured after the send must not be used to predict it.
            roles |= dict.fromkeys(_all_named(frame, LEDGER), "unused")
            roles |= dict.fromkeys(_all_named(frame, *OUTCOMES) + _all_named(after, AMOUNTS), "further")
            found |= {"arm": arm, "outcome": outcome, "probability": _named(frame, PROBABILITY)}
    return roles | {name: role for role, name in found.items() if name is not None}


def _own_id(frame: pd.DataFrame, details: pd.DataFrame, email: str | None) -> str | None:
    """The likeliest column that tells all customers apart, or failing that the likeliest."""
    likely = _all_named(frame, *CUSTOMER_IDS, *OTHER_IDS, f"card{NUMBER}")
    others = [_named(details, CUSTOMER, CARD), email, _named(details, r".* id")]
    if (first := frame.columns[0]) in details and not sample(frame[first]).str.contains(" ").any():
        others.append(first if sample(frame[first]).is_unique else None)
    candidates = [name for name in (*likely, *others) if name is not None and frame[name].count()]

    def fits(name: str) -> bool:
        text = sample(frame[name])
        return frame[name].count() > ID_FILLED * len(frame) and text.nunique() > ID_DIFFERENT * len(text)

    return next(filter(fits, candidates), next(iter(candidates), None))


def _arm(frame: pd.DataFrame, past: bool) -> str | None:
    for name in frame:
        values = fold(sample(frame[name]).drop_duplicates()).str.replace("_", " ")
        if 2 <= len(values) <= MOST_GROUPS and (any(map(CONTROL.fullmatch, values)) or re.fullmatch(ARM, words(name))):
            return name
    return _named(frame, "group|segment|cell|sent|offer|e ?mailed") if past else None
