"""What kind of outcome some results are, and whether they fit the kind that was declared."""

import re

import numpy as np

from engine.design.checks import LARGEST
from engine.design.outcomes import FROM_ORDERS, Kind, Outcome
from engine.errors import InputError
from engine.tables.cells import words

MONEY = re.compile(r"\b(revenue|spen[dt]|amount|sales|value|profit|margin|turnover|gift|donation|basket|price)s?\b")
COUNT = re.compile(r"\b(orders|purchases|visits|units|items|count|number|quantity|transactions|bookings)\b")
TELLING = 5  # results above zero, from which their pattern says something of the unit
USUAL_COUNT = 3  # the most that the commonest count above zero is taken to be


def settled_kind(name: str, values: np.ndarray) -> Kind | None:
    """The kind that a column's name and values point to. None while all are zero, which fits any kind."""
    values = values[np.isfinite(values) & (values != 0)]
    if name in FROM_ORDERS and _misfit(FROM_ORDERS[name], values) is None:
        return FROM_ORDERS[name]
    if not len(values):
        return None
    counted = _misfit("count", values) is None
    if counted and COUNT.search(words(name)) and not MONEY.search(words(name)):
        return "count"
    if (values == 1).all():
        return "yes/no"
    if not counted or MONEY.search(words(name)):
        return "money"
    distinct, times = np.unique(values, return_counts=True)
    return "count" if distinct[times.argmax()] <= USUAL_COUNT else "money"


def fits(kind: Kind | None, values: np.ndarray) -> bool:
    return _misfit(kind, values[~np.isnan(values)]) is None


def check_fit(outcome: Outcome, values: np.ndarray, remedy: str) -> None:
    values = values[~np.isnan(values)]
    if (huge := abs(values) > LARGEST).any():
        raise InputError(f"{values[huge][0]:g} is too large to be a customer's '{outcome.name}'. Nothing was changed.")
    if (problem := _misfit(outcome.kind, values)) is not None:
        what = {"yes/no": "yes or no", "count": "a count", "money": "money"}[outcome.kind or "money"]
        raise InputError(f"'{outcome.name}' is measured as {what}, but {problem}. {remedy} Nothing was changed.")


def _misfit(kind: Kind | None, values: np.ndarray) -> str | None:
    if kind == "money":
        all_ones = np.count_nonzero(values) >= TELLING and np.isin(values, (0, 1)).all()
        return "these results are all 0 or 1, as for yes or no" if all_ones else None
    odd = {"yes/no": ~np.isin(values, (0, 1)), "count": (values < 0) | (values != values.round())}.get(kind or "")
    return f"these results include {values[odd][0]:g}" if odd is not None and odd.any() else None
