"""One way to write each kind of number, for pages, charts, the report and the command line."""

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.evaluation.sample import Estimate

BLANK = "–"
TOO_FEW = "too few results"
SYMBOLS = {"EUR": "€", "GBP": "£", "USD": "$"}


def number(value: float, signed: bool = False, decimals: int | None = None) -> str:
    """Money and other amounts: whole from 100 up, otherwise to two decimals, or three when tiny."""
    if not math.isfinite(value):
        return BLANK
    if decimals is None:
        decimals = 0 if abs(value) >= 100 else 3 if 0 < abs(value) < 0.1 else 2
    rounded = round(value, decimals) + 0.0  # never "-0"
    return f"{rounded:{'+' if signed and rounded else ''},.{decimals}f}".replace("-", "−")


def money(value: float, currency: str | None, signed: bool = False, decimals: int | None = None) -> str:
    """As −£1,200 or +35.50 CHF, or bare while the currency is unknown. The currency is users' text."""
    text = number(value, signed, decimals)
    if not currency or text == BLANK:
        return text
    unit, digits = symbol(currency), text.lstrip("+−")
    return f"{text}\xa0{unit}" if unit[-1].isalpha() else text.removesuffix(digits) + unit + digits


def symbol(currency: str) -> str:
    return SYMBOLS.get(currency.upper(), currency)


def count(value: float, noun: str = "") -> str:
    """`count(1200, "customer")` is "1,200 customers"."""
    text = number(value, decimals=0)
    return f"{text} {noun}{'' if text == '1' else 's'}" if noun else text


def percent(share: float) -> str:
    if not math.isfinite(share):
        return BLANK
    return number(100 * share, decimals=1 if 0 < abs(share) < 0.1 else 0).removesuffix(".0") + "%"


def lift(value: float, binary: bool) -> str:
    """An effect: extra buyers per 100 customers for a yes/no outcome, else the extra amount per customer."""
    return number(100 * value, True, 2 if abs(value) < 0.01 else 1) if binary else number(value, signed=True)


def between(estimate: "Estimate", write: Callable[[float], str]) -> str:
    return f"{write(estimate.low)} to {write(estimate.high)}" if estimate.known else TOO_FEW


def likely(estimate: "Estimate", write: Callable[[float], str]) -> str:
    """The note under a figure."""
    return f"likely {between(estimate, write)}" if estimate.known else TOO_FEW


def ranged(estimate: "Estimate", write: Callable[[float], str]) -> str:
    if estimate.low == estimate.high:
        return write(estimate.value)
    return f"{write(estimate.value)} ({between(estimate, write)})" if estimate.known else TOO_FEW


def listed(parts: Iterable[str]) -> str:
    """As in "a, b and c"."""
    *others, last = list(parts) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def joined(*sentences: object) -> str:
    """Those that are there. An optional one is written `condition and "Its text."`."""
    return " ".join(str(text) for text in sentences if text)


def sentence(text: str) -> str:
    """With a capital first letter. Unlike `capitalize`, it leaves users' own capitals alone."""
    return text[:1].upper() + text[1:]
