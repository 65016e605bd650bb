"""Numbers and yes/no answers, however they are spelled."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.errors import InputError
from engine.tables.cells import (
    BLANKS,
    TRIAL,
    Parsed,
    Question,
    arrow,
    as_text,
    cell,
    distinct,
    extract,
    fold,
    sample,
    spread,
)
from engine.tables.origin import origin

YES = ("yes", "y", "true", "t", "1", "1.0", "ja", "wahr", "oui", "vrai", "si", "sí", "sim", "on", "✓", "✔")
NO = ("no", "n", "false", "f", "0", "0.0", "nein", "falsch", "non", "faux", "nee", "nej", "não", "off", "✗", "✘")
CODES = "usd|eur|gbp|chf|cad|aud|nzd|jpy|cny|inr|sek|nok|dkk|pln|czk|huf|ron|brl|mxn|zar|sgd|hkd|aed|try|rub|krw|ils"
CURRENCY = rf"[a-z]{{0,2}}\p{{Sc}}|{CODES}|kr\.?|zł|kč"
SYMBOLS = {"$": "usd", "us$": "usd", "€": "eur", "£": "gbp", "¥": "jpy", "₹": "inr", "zł": "pln", "r$": "brl"}
SIGNS_AFTER = ("€", "kr", "kr.", "zł", "kč")
NUMBER = (
    rf"(?P<open>[-+(]?) ?(?P<before>{CURRENCY})? ?(?P<sign>[-+(]?)(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)"
    rf"(?P<power>e[-+]?\d{{1,3}})? ?(?P<after>{CURRENCY}|%)? ?(?P<close>[-)]?)"
)
BOTH = ".,"
WITH_POINT = r"(\d*|[1-9]\d{0,2}((,\d\d)*,\d{3}|([, ']\d{3})+))(\.\d+)?"
WITH_COMMA = r"(\d*|[1-9]\d{0,2}([. ']\d{3})+)(,\d+)?"


def parse_numbers(column: pd.Series) -> Parsed:
    """Floats, with NaN for blanks and for what is no number. Yes and no are 1 and 0."""
    if pd.api.types.is_numeric_dtype(column):
        return _finite(column.to_numpy(float, na_value=np.nan))
    if pd.api.types.is_timedelta64_dtype(column):
        return _finite((column / pd.Timedelta(days=1)).to_numpy(float, na_value=np.nan))
    if column.dtype == "str" and "," not in _marks(column):
        with suppress(pa.ArrowInvalid):
            arrow(column)[:TRIAL].cast(pa.float64())
            return _finite(arrow(column).cast(pa.float64()).to_numpy())
    codes, text = distinct(column)
    text = fold(text).str.replace("[−–]", "-", regex=True).str.replace("’", "'")
    # Accounts write "12,-" for a round sum and "$ -" for nothing.
    text = text.str.replace(r"(\d)[.,]-+", r"\1", regex=True)
    text = text.mask(text.str.fullmatch(rf"({CURRENCY}) ?-|- ?({CURRENCY})"), "0")
    blank = text.isin(BLANKS).to_numpy()
    values = _spelled(text, column, codes)
    answers = np.select([text.isin(YES), text.isin(NO)], [1.0, 0.0], np.nan)
    if np.isin(values[~np.isnan(values)], (0, 1)).all():
        if np.isnan(answers[~blank]).any():  # beside other words, "F" and "N" are not answers
            answers[(text.str.len() == 1).to_numpy()] = np.nan
        values = np.where(np.isnan(values), answers, values)
    return _finite(spread(values, codes, np.nan), spread(np.isnan(values) & ~blank, codes, False))


def require_numbers(column: pd.Series) -> np.ndarray:
    """As `parse_numbers`, for columns in which a misread cell would change a result."""
    values, unread = parse_numbers(column)
    if unread.any():
        raise InputError(f"{cell(column, unread)} is not a number or a yes or no. Correct it or leave it blank.")
    return values


def decimal_mark(cells: pd.Series) -> str | None:
    """The mark that these cells use beyond doubt, if they agree."""
    digits = extract(fold(as_text(cells)), NUMBER).digits
    point, comma = digits.str.fullmatch(WITH_POINT), digits.str.fullmatch(WITH_COMMA)
    marks = [mark for mark, only in ((".", point & ~comma), (",", comma & ~point)) if only.any()]
    return marks[0] if len(marks) == 1 else None


def currency_of(column: pd.Series) -> str | None:
    """The currency written beside a column's amounts, if any is."""
    units = _units(extract(fold(sample(column)), NUMBER)).dropna()
    return next(iter(units[units != ""].str.upper()), None)


def _marks(column: pd.Series) -> str:
    return origin(column).stated.decimal or origin(column).marks


def _units(parts: pd.DataFrame) -> pd.Series:
    return parts.before.where(parts.before != "", parts.after).replace(SYMBOLS | {"%": ""})


def _finite(values: np.ndarray, unread: np.ndarray | bool = False) -> Parsed:
    infinite = np.isinf(values)
    return Parsed(np.where(infinite, np.nan, values) if infinite.any() else values, infinite | unread)


def _spelled(text: pd.Series, column: pd.Series, codes: np.ndarray) -> np.ndarray:
    parts = extract(text, NUMBER)
    point, comma = (parts.digits.str.fullmatch(pattern).to_numpy() for pattern in (WITH_POINT, WITH_COMMA))
    either = point & comma & parts.digits.str.contains("[.,]").to_numpy()
    if (point & ~comma).any() != (comma & ~point).any():
        mark = "." if (point & ~comma).any() else ","
    else:
        # A sign after the amount is the habit of countries where 1.234 is over a thousand.
        mark = _marks(column) or (BOTH if (either & parts.after.isin(SIGNS_AFTER)).any() else ".")
    if mark == BOTH and either.any():
        where = cell(column, spread(either, codes, False))
        raise Question(f"{where} may have decimals or thousands. Say which decimal mark the file uses.", "decimal")

    unit = _units(parts)
    priced = (point | comma) & (unit != "").to_numpy()
    if unit[priced].nunique() > 1:
        other = spread(priced & (unit != unit[priced].iloc[0]).to_numpy(), codes, False)
        raise InputError(
            f"{cell(column, other)} is in another currency than the rows above ({unit[priced].iloc[0].upper()}). "
            "Export the amounts in one currency, or leave the column out."
        )

    digits = parts.digits.where(point | comma)
    swap = comma & (~point | (mark == ","))
    digits = digits.mask(swap, digits.str.replace(".", "").str.replace(",", "."))
    # Percentages move the exponent: dividing by 100 would not give quite the number that the clean file has.
    power = parts.power.mask((parts.after == "%") & (parts.power == ""), "e-2")
    values = arrow(digits.str.replace("[, ']", "", regex=True) + power).cast(pa.float64()).to_numpy()
    return np.where((parts.open + parts.sign + parts.close).str.contains("[-(]"), -values, values)
