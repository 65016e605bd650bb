"""What kind of thing a customer column holds, and its values as that kind."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InputError
from engine.tables.cells import (
    BLANKS,
    EMAIL,
    MOST,
    Parsed,
    Question,
    arrow,
    cell,
    distinct,
    fold,
    sample,
    spread,
    words,
)
from engine.tables.dates import DATE, parse_dates
from engine.tables.numbers import NO, YES, parse_numbers

FEATURE_KINDS = ("number", "category", "date")
KINDS = (*FEATURE_KINDS, "detail")
FEW = 20  # so few different values are categories, whatever the size of the file
STRAYS = 0.02  # of a column of numbers may be words
DATE_SHARE, NO_DATES = 0.8, 0.2  # of a column of dates: how much must look like one, and how much may prove none
SENTENCE_SPACES = 5  # on average, in free text
SHEET_DAYS = 15_000, 60_000  # a spreadsheet's day counts from 1941 to 2064
COMPACT_DATES = 19_000_000  # from here on lie dates such as 20260331, and Unix time
ACCOUNT_NUMBERS = 1e8  # all-different whole numbers of one length and of this size name something
ID = re.compile(r"(.* )?(id|uuid|guid|key|ref|no|nr|#|number)|id .*|(customer|client|user|member|contact)id|index")
PERSONAL = re.compile(
    r"((first|last|full|given|family|middle|sur|nick|user|customer|client|contact|billing|shipping|account) ?)?name"
    r"|(vor|nach)name|(.* )?(phone|telephone|tel|mobile|fax|address ?\d?|street|notes?|comments?|ip|url)( number)?"
)
MEASURE = re.compile(
    r"\b(age|spen[dt]|revenue|total|amount|value|orders|visits|score|days|points|income|count|balance|tenure|recency)\b"
)
POSTCODE = re.compile(r"\b(zip|post ?code|postal|plz)\b")
DATED = re.compile(r"\b(date|time|ts|dob|birthday|timestamp|created|joined|signup|since|seen)$| (at|on)$|^date\b")
PHONE = r"\+\d[\d ().-]{7,}|\(?\d{3}\)?[ .-]\d{3}[ .-]\d{4}"


def guess_kind(column: pd.Series) -> str:
    """From a sample; "detail" is for ids, names and free text, which no model should see."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    if pd.api.types.is_timedelta64_dtype(column):
        return "number"
    name, text = words(column.name), sample(column)
    if _plain_numbers(text, name) and not isinstance(column.dtype, pd.CategoricalDtype):
        return "number"
    text = text[~text.str.lower().isin((*BLANKS, "inf", "-inf"))]
    if text.empty or _names_people(text, name):
        return "detail"
    if text.str.lower().str.fullmatch(DATE).mean() > DATE_SHARE and _mostly_dates(text):
        return "date"
    coded = text.str.fullmatch(r"0\d+").any() or POSTCODE.search(name) or name.endswith(" id")
    if not coded and not isinstance(column.dtype, pd.CategoricalDtype):
        if kind := _numeric_kind(text, name):
            return kind
        if _varied(text) and text.str.count(" ").mean() >= SENTENCE_SPACES:
            return "detail"
    # A sample of a category with thousands of levels looks like ids, so the whole column has the last word.
    unique = _varied(text) and text.nunique() > FEW and (text.is_unique or _varied(column.dropna()))
    return "detail" if unique else "category"


def convert(column: pd.Series, kind: str) -> tuple[np.ndarray | pd.Categorical, str | None]:
    """A feature's values, and what the user should know about them."""
    if kind == "category":
        return _categories(column)
    parsed: Parsed = parse_numbers(column) if kind == "number" else parse_dates(column)
    if not (count := int(parsed.unread.sum())):
        return parsed.values, None
    if pd.isna(parsed.values).all():
        raise InputError(f"{cell(column, parsed.unread)} is not a {kind}, and no other value there is.")
    others = f", like {count - 1:,} more there" if count > 1 else ""
    return parsed.values, f"{cell(column, parsed.unread)} is not a {kind} and was read as blank{others}."


def _varied(values: pd.Series) -> bool:
    return bool(values.nunique() > MOST * len(values))


def _names_people(text: pd.Series, name: str) -> bool:
    """Whether these are e-mails, phones, names or ids."""
    if text.str.fullmatch(f"{EMAIL}|{PHONE}").mean() > MOST:
        return True
    if PERSONAL.fullmatch(name) and not text.str.lower().isin(YES + NO).all():
        return True
    return bool(ID.fullmatch(name) and (text.is_unique or (_varied(text) and text.nunique() > FEW)))


def _numeric_kind(text: pd.Series, name: str) -> str | None:
    """The kind of a column of numbers, which may also be dates or ids. None if it holds too much else."""
    try:
        numbers, unread = parse_numbers(text)
    except InputError:  # numbers, though with something to settle
        return "number"
    numbers, strays = numbers[~unread], unread.sum()
    if len(numbers) <= strays or (strays > max(1, STRAYS * len(text)) and len(set(numbers)) <= FEW):
        return None
    sheet_days = (numbers > SHEET_DAYS[0]) & (numbers < SHEET_DAYS[1])
    if DATED.search(name) and (sheet_days | (numbers > COMPACT_DATES)).all():
        return "date" if _mostly_dates(text) else "number"
    return "detail" if _serial(numbers, name) else "number"


def _plain_numbers(text: pd.Series, name: str) -> bool:
    """The commonest case by far, settled in Arrow: the full guess would be most of the time spent on a wide table."""
    values = arrow(text)
    if not len(values) or DATED.search(name) or POSTCODE.search(name) or ID.fullmatch(name) or PERSONAL.fullmatch(name):
        return False
    try:
        values[:10].cast(pa.float64())
        numbers = values.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        return False
    coded = pc.any(pc.match_substring_regex(values, r"^[0+]\d")).as_py()
    return not coded and bool(np.isfinite(numbers).all()) and not _serial(numbers, name)


def _categories(column: pd.Series) -> tuple[pd.Categorical, str | None]:
    codes, text = distinct(column)
    folded = fold(text).str.replace(r"(\pL{3})\.$", r"\1", regex=True)
    blank = folded.isin(BLANKS)
    if text[~blank].str.fullmatch("[A-Z]{2,5}").all():  # beside EU and APAC, NA is a place
        blank &= text != "NA"
    counts = np.bincount(codes + 1, minlength=len(text) + 1)[1:]
    levels, _ = pd.factorize(folded.mask(blank), sort=True)
    spellings = pd.DataFrame({"level": levels, "count": -counts, "text": text})[levels >= 0]
    labels = spellings.sort_values(["level", "count", "text"]).drop_duplicates("level").text
    numeric, note = folded.str.fullmatch(r"-?[\d.,]+").to_numpy(), None
    if counts[numeric].sum() > len(codes) / 2 and (worded := ~numeric & ~blank.to_numpy()).any():
        note = f"{cell(column, spread(worded, codes, False))} is not a number, so the column is read as categories."
    return pd.Categorical.from_codes(spread(levels, codes, -1), pd.Index(labels.array), validate=False), note


def _mostly_dates(text: pd.Series) -> bool:
    with suppress(Question):
        return bool(parse_dates(text).unread.mean() < NO_DATES)
    return True


def _serial(numbers: np.ndarray, name: str) -> bool:
    """Row numbers, or account numbers of one length."""
    if (
        (numbers != np.round(numbers)).any()
        or MEASURE.search(name)
        or not FEW < len(np.unique(numbers)) == len(numbers)
    ):
        return False
    unnamed = re.fullmatch(r"(column|unnamed) \d+|row", name)
    return bool(unnamed or np.median(np.diff(numbers)) == 1 or ACCOUNT_NUMBERS <= numbers.max() < 10 * numbers.min())
