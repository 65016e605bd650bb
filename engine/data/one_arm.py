"""Refuse results in which the hold-out could not appear. Its silence would read as a large effect of the offer."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables.cells import Question, words

# Headers that betray a sending tool's report, and further names of what only a recipient can do.
ATTRIBUTION = re.compile(r"attribut|\b(open|click)(s|ed)?\b|\b(campaign|message|flow) (name|id)\b|^campaign$")
RECIPIENTS_ONLY = re.compile(
    r"rede(em|mption)|influenced|assisted|\btouch\b|\butm\b|\b(coupon|voucher|promo|code)s?\b"
    r"|\b(campaign|e ?mail|message|flow|sms) (revenue|sales|orders|conversions?|value)\b"
)
CHANCE = 0.01  # of no held-out buyer, below which it is no accident in a file that is otherwise suspect
BEYOND_CHANCE = 1e-9  # and in any file
STRAY = 0.1  # of the recipients' rate: a credited measure may catch as many held-out customers, through other messages
CREDITED = 0.5  # of recipients: no sending tool credits itself with more
ONLY_RECIPIENTS = 0.9  # of a file's customers: if so many got the offer, it is no export of the whole shop
REMEDY = (
    "An attribution or conversion report credits only people who got the message, so it would make any offer look "
    "like a success. Export all orders of the period from your shop or till instead."
)


def refuse_if_one_arm(name: str, headers: Iterable[str], rows: np.ndarray, arms: Iterable[pd.DataFrame]) -> None:
    """`rows` are the customers in a file that lists buyers only; `arms` are those of the rounds it may report on."""
    rows = pd.unique(rows[rows >= 0])
    found = pd.concat([one.loc[one.row.isin(rows), ["row", "treated", "probability"]] for one in arms])
    found = found.drop_duplicates("row", keep="last")
    if found.empty or not found.treated.all():
        return
    # A full export shows untested customers too, and in a small one the hold-out may be missing by chance.
    nobody_else = len(found) >= ONLY_RECIPIENTS * len(rows)
    if looks_like_attribution(headers) or (nobody_else and found.probability.prod() < CHANCE):
        raise InputError(f"{name} has {len(found):,} customers who got the offer and none from the hold-out. {REMEDY}")


def silent_holdout(
    column: str, headers: Iterable[str], treated: np.ndarray, values: np.ndarray, trusted: bool = False
) -> InputError | None:
    """The refusal of a round's results if its hold-out has only zeros.

    Where that might be true it is a question, unless they are `trusted`.
    """
    known, active = ~np.isnan(values), abs(values) > 0
    offered, held = (known & treated).sum(), (known & ~treated).sum()
    responders, strays = (active & treated).sum(), (active & ~treated).sum()
    if not held or not responders:
        return None
    share = offered / (offered + held)
    credited = looks_like_attribution([column]) or bool(RECIPIENTS_ONLY.search(words(column)))
    said = f"'{column}' has a result for {responders:,} who got the offer and for {strays or 'none'} from the hold-out."
    if credited and strays / held <= STRAY * responders / offered and (not strays or share**responders < CHANCE):
        return InputError(f"{said} {REMEDY}")
    if not strays and share**responders < CHANCE and looks_like_attribution(headers):
        return InputError(f"{said} {REMEDY}")
    if not (strays or trusted) and share**responders < BEYOND_CHANCE and responders < CREDITED * offered:
        return Question(f"{said} {REMEDY} If the hold-out truly did nothing, say so.", "trust_holdout")
    return None


def looks_like_attribution(headers: Iterable[str]) -> bool:
    return any(ATTRIBUTION.search(words(header)) for header in headers)
