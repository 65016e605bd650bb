"""Refuse results in which the hold-out could not appear. Its silence would read as a large effect of the offer."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.tables.cells import words

ATTRIBUTION = re.compile(r"attribut|\b(open|click)(s|ed)?\b|\b(campaign|message|flow) (name|id)\b|^campaign$")
CHANCE = 0.01


def refuse_if_one_arm(name: str, headers: Iterable[str], rows: np.ndarray, ledger: pd.DataFrame) -> None:
    """`rows` are the customers in a file that lists buyers only; `ledger` has the batches that it reports on."""
    found = ledger[ledger.row.isin(rows)].drop_duplicates("row", keep="last")
    if found.empty or not found.treated.all():
        return
    # A full export shows untested customers too, and in a small one the hold-out may be missing by chance.
    nobody_else = len(found) >= 0.9 * len(np.unique(rows[rows >= 0]))
    if looks_like_attribution(headers) or (nobody_else and found.probability.prod() < CHANCE):
        raise InputError(
            f"{name} has {len(found):,} customers who got the offer and none from the hold-out. An "
            "attribution or conversion report credits only people who got the message, so it would make any offer "
            "look like a success. Export all orders of the period from your shop or till instead."
        )


def looks_like_attribution(headers: Iterable[str]) -> bool:
    return any(ATTRIBUTION.search(words(header)) for header in headers)
