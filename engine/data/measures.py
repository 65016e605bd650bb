"""What kind of outcome some results are, whether they fit the declared one, and whether orders can measure it."""

import re

import numpy as np

from engine.design.checks import LARGEST
from engine.design.outcomes import FROM_ORDERS, Better, Kind, Outcome
from engine.errors import InputError
from engine.tables.cells import words

MONEY = re.compile(r"\b(revenue|spen[dt]|amount|sales|value|profit|margin|turnover|gift|donation|basket|price)s?\b")
COUNT = re.compile(r"\b(orders|purchases|visits|units|items|count|number|quantity|transactions|bookings)\b")
LAPSE = re.compile(r"\b(churn|laps|attrit|inactive|dormant|defect|lost\b|no (order|purchase)|not (buy|bought|order))")
HARM = re.compile(  # the whole name, since "revenue net of refunds" and "lapsed and back" are gains
    r"((is|has|did|total|customer|subscription|number of) )*"
    r"((churn|laps|attrit|inactiv|dorman|defect|unsub|cancel|complain|refund|bounce)\w*|lost|opt(ed)? ?outs?)"
    r"( (flag|status|count|amount|customers?|subscription|in|within|after|days?|months?|\d\w*))*"
)
NOT_A_SALE = re.compile(r"\b(visit|click|open|view|log ?in|sign|regist|install|download|subscri|repl[yi]|rede)")
LAPSED = "lapsed"  # what orders give an outcome such as churn
MEANINGS = {"bought": "who bought", "orders": "the number of orders", "revenue": "revenue", LAPSED: "who did not buy"}
KIND_OF: dict[str, Kind] = FROM_ORDERS | {LAPSED: "yes/no"}
OF_KIND: dict[str | None, str] = {kind: name for name, kind in FROM_ORDERS.items()}
TYPICAL = 20  # results above zero, from which their median is a typical size
APART = 10  # times: typical sizes as far apart as this are in different units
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


def settled_direction(name: str) -> Better:
    return "lower" if HARM.fullmatch(words(name)) else "higher"


def order_measure(outcome: Outcome, vouched: bool = False) -> str | None:
    """Which of `MEANINGS` this outcome is. None if its name speaks of something else, unless the user has `vouched`."""
    name = words(outcome.name)
    measure = OF_KIND[outcome.kind or ("money" if MONEY.search(name) else "count" if COUNT.search(name) else "yes/no")]
    if name in FROM_ORDERS:
        return measure
    if outcome.sign < 0 and measure == "bought":
        return LAPSED if vouched or LAPSE.search(name) else None
    other = outcome.sign < 0 or HARM.fullmatch(name) or (NOT_A_SALE.search(name) and not MONEY.search(name))
    return measure if vouched or not other else None


def fits(kind: Kind | None, values: np.ndarray) -> bool:
    return _misfit(kind, values[~np.isnan(values)]) is None


def check_size(name: str, values: np.ndarray) -> None:
    if (huge := abs(values) > LARGEST).any():
        raise InputError(f"{values[huge][0]:g} is too large to be a customer's '{name}'. Nothing was changed.")


def check_fit(outcome: Outcome, values: np.ndarray, remedy: str) -> None:
    values = values[~np.isnan(values)]
    check_size(outcome.name, values)
    if (problem := _misfit(outcome.kind, values)) is not None:
        what = {"yes/no": "yes or no", "count": "a count", "money": "money"}[outcome.kind or "money"]
        raise InputError(f"'{outcome.name}' is measured as {what}, but {problem}. {remedy} Nothing was changed.")


def check_scale(outcome: Outcome, values: np.ndarray, earlier: np.ndarray) -> None:
    """Whole amounts of money fit a count, and cents fit money. Their size beside the other results gives them away."""
    sizes = [abs(some[abs(some) > 0]) for some in (values, earlier)]
    if min(map(len, sizes)) >= TYPICAL:
        new, old = map(np.median, sizes)
        if max(new / old, old / new) >= APART:
            raise InputError(
                f"Where it is not zero, '{outcome.name}' is typically {new:g} in these results and {old:g} in the "
                "earlier ones, so they are in different units. Give them in one, or undo the earlier ones. Nothing "
                "was changed."
            )


def _misfit(kind: Kind | None, values: np.ndarray) -> str | None:
    if kind == "money":
        all_ones = np.count_nonzero(values) >= TELLING and np.isin(values, (0, 1)).all()
        return "these results are all 0 or 1, as for yes or no" if all_ones else None
    odd = {"yes/no": ~np.isin(values, (0, 1)), "count": (values < 0) | (values != values.round())}.get(kind or "")
    return f"these results include {values[odd][0]:g}" if odd is not None and odd.any() else None
