"""Checks on the numbers and names that people type."""

import math
from numbers import Real
from typing import Any

from engine.errors import InputError

MAX_NAME = 80
LARGEST = 1e12  # no real amount or result is larger, and sums of squares of larger ones overflow


def check_share(value: Any, what: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{what} must be between 0 and 1, such as 0.2 for a fifth.")
    return float(value)


def check_amount(value: Any, what: str) -> float:
    if not isinstance(value, Real) or math.isnan(value) or not 0 <= float(value) <= LARGEST:
        raise InputError(f"The {what.replace('_', ' ')} must be a number that is zero or more, and at most a trillion.")
    return float(value)


def check_name(name: Any, what: str) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME or not name.isprintable():
        raise InputError(f"Give the {what} a name of 1 to {MAX_NAME} characters, on one line.")
    return name.strip()
