"""Who agreed to be contacted. A value that is not known to mean yes means no."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from engine.tables.cells import BLANKS, distinct, fold, is_among, sample, spread, words
from engine.tables.dates import DATE
from engine.tables.numbers import NO, YES

AGREES = re.compile(r"\bconsent(ed)?\b|\baccepts\b.*\bmarketing\b|\bopt(ed)? ?in\b|^contactable$")
OBJECTS = re.compile(r"\bunsub(scribed?)?\b|\bopt(ed)? ?out\b|\bdo not (contact|e ?mail|mail)\b|^suppressed$")
OTHER_CHANNEL = re.compile(r"\b(sms|text|push|phone|calls?|fax|post(al)?|whats ?app)\b")
NO_ANSWER = re.compile(r"\b(reason|source|method|level|ip|count|cookies?|risk|score|rate|days|campaign|link|url)\b")
AGREED = (*YES, "subscribed", "active", "opted in", "opted_in", "opt-in", "opt in", "granted", "accepted", "consented")


def guess_column(frame: pd.DataFrame) -> str | None:
    """The column whose name or values speak of consent; of several, the one about e-mail."""
    found = [str(name) for name, column in frame.items() if _objects(column) or _agrees(column)]
    return min(found, key=lambda name: ("mail" not in words(name), "sms" in words(name)), default=None)


def opt_out_columns(frame: pd.DataFrame) -> list[str]:
    """Exports often have several, and a no in any of them holds. Those of other channels than e-mail do not."""
    return [str(name) for name, column in frame.items() if not OTHER_CHANNEL.search(words(name)) and _objects(column)]


def guess_yes(column: pd.Series) -> list[str]:
    """The values that mean yes. "" is a blank, which is yes in a column of opt-outs."""
    values = distinct(column)[1]
    if OBJECTS.search(words(column.name)):
        return ["", *values[fold(values).isin((*NO, *BLANKS))]]
    return list(values[fold(values).isin(AGREED)])


def agreed(column: pd.Series, yes: Collection[object]) -> np.ndarray:
    codes, values = distinct(column)
    wanted = fold(pd.Series([str(value).strip() for value in ([yes] if isinstance(yes, str) else yes)], dtype="str"))
    return spread(fold(values).isin(wanted).to_numpy(), codes, (wanted == "").any())


def _objects(column: pd.Series) -> bool:
    label = words(column.name)
    if NO_ANSWER.search(label):
        return False
    stated = (
        re.search(r"\b(status|subscri\w+)\b", label) and is_among(column, ("unsubscribed", "never_subscribed")).any()
    )
    return bool(stated or OBJECTS.search(label))


def _agrees(column: pd.Series) -> bool:
    label = words(column.name)
    if NO_ANSWER.search(label) or not AGREES.search(label):
        return False
    values = fold(sample(column))
    return len(values) > 0 and not values.str.fullmatch(DATE).any()  # when someone signed up says nothing of today
