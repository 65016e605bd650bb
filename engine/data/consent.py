"""Who agreed to be contacted. A value that is not known to mean yes means no."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from engine.data.cells import BLANKS, distinct, fold, sample, spread, words
from engine.data.dates import DATE
from engine.data.numbers import NO, YES

AGREES = re.compile(r"\bconsent(ed)?\b|\baccepts\b.*\bmarketing\b|\bopt(ed)? ?in\b|^contactable$")
OBJECTS = re.compile(r"\bunsub(scribed?)?\b|\bopt(ed)? ?out\b|\bdo not (contact|e ?mail|mail)\b|^suppressed$")
AGREED = (*YES, "1.0", "subscribed", "opted in", "opted_in", "opt-in", "opt in", "granted", "accepted", "consented")


def guess_column(frame: pd.DataFrame) -> str | None:
    """The column whose name or values speak of consent; of several, the one about e-mail."""
    found = []
    for name in frame:
        label = words(name)
        if re.search(r"\b(reason|source|method|level|ip|count|cookies?)\b", label):
            continue
        if OBJECTS.search(label):
            found.append(name)
        elif AGREES.search(label) or re.search(r"\b(status|subscri\w+)\b", label):
            values = fold(sample(frame[name]))
            dated = values.str.fullmatch(DATE).any()  # when someone signed up says nothing of today
            if values.eq("unsubscribed").any() or (AGREES.search(label) and len(values) and not dated):
                found.append(name)
    return min(found, key=lambda name: ("mail" not in words(name), "sms" in words(name)), default=None)


def guess_yes(column: pd.Series) -> list[str]:
    """The values that mean yes. "" is a blank, which is yes in a column of opt-outs."""
    values = distinct(column)[1]
    if OBJECTS.search(words(column.name)):
        return ["", *values[fold(values).isin((*NO, *BLANKS, "0.0"))]]
    return list(values[fold(values).isin(AGREED)])


def agreed(column: pd.Series, yes: Collection[object]) -> np.ndarray:
    codes, values = distinct(column)
    wanted = fold(pd.Series([str(value).strip() for value in ([yes] if isinstance(yes, str) else yes)], dtype="str"))
    return spread(fold(values).isin(wanted).to_numpy(), codes, (wanted == "").any())
