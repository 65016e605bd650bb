"""Conditions on customers' columns. `engine.data.eligibility` applies them."""

import math
import re
from collections.abc import Iterable
from datetime import date
from numbers import Real
from typing import Any, NamedTuple

from engine.errors import InputError

WORDS = {
    "==": "is",
    "!=": "is not",
    ">=": "is at least",
    "<=": "is at most",
    ">": "is over",
    "<": "is under",
    "in": "is",
    "not in": "is not",
}
DATE_WORDS = {">=": "is on or after", "<=": "is on or before", ">": "is after", "<": "is before"}
ORDERED, LISTS = (">=", "<=", ">", "<"), ("in", "not in")
TYPED = re.compile(r"(.+?)(\s*[=!<>]=\s*|\s*[=<>]\s*)(.*)|(.+?)\s+(not in|in)\s+([^=<>]*)")
Value = str | float


class Condition(NamedTuple):
    """Dates are ISO text, and "" stands for a blank. A blank meets no other condition than `!=` and `not in`."""

    column: str
    operator: str
    value: Value | tuple[Value, ...]

    @property
    def values(self) -> tuple[Value, ...]:
        return self.value if isinstance(self.value, tuple) else (self.value,)

    def __str__(self) -> str:
        shown = [value or "blank" if isinstance(value, str) else f"{value:.12g}" for value in self.values]
        words = WORDS | DATE_WORDS if re.match(r"\d{4}-\d\d-\d\d", str(self.value)) else WORDS
        return f"{self.column} {words[self.operator]} {' or '.join(shown)}"


def conditions(given: Iterable[Any] | str | None) -> tuple[Condition, ...]:
    """Each is (column, operator, value), or text such as "Days since last order >= 60" or "Country in UK, Eire"."""
    return tuple(_condition(one) for one in ([given] if isinstance(given, str) else given or ()))


def _condition(given: Any) -> Condition:
    if isinstance(given, str) and (match := TYPED.fullmatch(given.strip())):
        column, operator, text = (part.strip() for part in match.groups() if part is not None)
        parts = [part.strip().strip("\"'") for part in (text.split(",") if operator in LISTS else [text])]
        given = column.strip("\"'"), operator, parts if operator in LISTS else parts[0]
    if isinstance(given, str) or not isinstance(given, Iterable) or len(given := tuple(given)) != 3:
        raise InputError(f"{given!r} is not a condition. Give a column, an operator and a value, as in: Age >= 30")
    column, operator, value = given
    operator = "==" if operator == "=" else operator
    if not isinstance(operator, str) or operator not in WORDS:
        raise InputError(f"'{operator}' is not an operator. Choose one of: {', '.join(WORDS)}.")
    several = isinstance(value, Iterable) and not isinstance(value, str)
    if several and operator not in LISTS:
        raise InputError(f"'{operator}' takes one value. For several, use 'in' or 'not in'.")
    values = tuple(map(_value, value if several else [value]))
    return Condition(str(column), operator, values if operator in LISTS else values[0])


def _value(value: Any) -> Value:
    if isinstance(value, Real) and not math.isinf(value):
        return "" if math.isnan(value) else float(value)
    return "" if value is None else value.isoformat() if isinstance(value, date) else str(value)
