"""Dates and times, however they are spelled."""

import re
from contextlib import suppress
from datetime import date
from zoneinfo import ZoneInfoNotFoundError

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InputError
from engine.tables.cells import (
    BLANKS,
    SAMPLE,
    TRIAL,
    Parsed,
    Question,
    arrow,
    as_text,
    cell,
    distinct,
    extract,
    fold,
    is_among,
    sample,
    series,
    spread,
)
from engine.tables.origin import origin

NAT = np.datetime64("NaT", "us")
NO_DATE = re.compile(r"(000[01]|9999)-.*")  # what databases write for a blank
FIRST_YEAR, LAST_YEAR = 1800, 2200  # any other stands for no date
CENTURY_TURN = 45  # a two-digit year below this is in the 2000s
SHEET_EPOCH = 25_569  # a spreadsheet's day count on 1 January 1970
LAST_SHEET_DAY = 80_000  # in 2119
UNIX_SECONDS, UNIX_MILLISECONDS = 1e8, 1e11  # each is taken to start here, in 1973
MONTHS = ("jan", "feb", "mar mär", "apr", "may mai", "jun", "jul", "aug", "sep", "oct okt", "nov", "dec dez")
MONTH_NUMBERS = {name: number for number, names in enumerate(MONTHS, 1) for name in names.split()}
ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "bst": 1, "cet": 1, "cest": 2, "est": -5, "edt": -4, "cst": -6, "cdt": -5}
ZONE_HOURS |= {"mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
SUMMER_TIME_ZONES = ("Europe/London", "Europe/Berlin", "Europe/Athens", "America/New_York", "America/Chicago",
                     "America/Denver", "America/Los_Angeles", "Australia/Sydney", "Pacific/Auckland")  # fmt: skip
DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<a>\d{1,4}|\pL{3,9})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?"
    r"(?P<b>\d{1,2}|\pL{3,9})(?:st|nd|rd|th)?[-/., ]+(?P<c>\d{1,4})"
    r"(?:(?:t|,? |,? at )(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?:(?P<half>[ap])\.?m\.?)?"
    rf" ?(?P<zone>{'|'.join(ZONE_HOURS)})? ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?: \([a-z ]+\))?)?"
)
# What Arrow reads by itself, many times faster: ISO times without a zone, with one, and with a space before it.
ISO_FORMS = (
    (None, lambda text: text),
    ("UTC", lambda text: text),
    ("UTC", lambda text: pc.replace_substring(pc.replace_substring(text, " +", "+"), " -", "-")),
)


def parse_dates(column: pd.Series, timezone: str = "UTC") -> Parsed:
    """Moments in UTC, with NaT for blanks and for what is no date. Times that name no zone are in `timezone`."""
    if pd.api.types.is_datetime64_any_dtype(column):
        return Parsed(_to_utc(pd.DatetimeIndex(column), timezone), np.zeros(len(column), bool))
    for zone, prepare in ISO_FORMS if column.dtype == "str" else ():
        with suppress(pa.ArrowInvalid):
            prepare(arrow(column)[:TRIAL]).cast(pa.timestamp("us", zone))
            times = prepare(arrow(column)).cast(pa.timestamp("us", zone)).to_numpy()
            return Parsed(_to_utc(pd.DatetimeIndex(times), zone or timezone), np.zeros(len(column), bool))
    codes, text = distinct(column)
    text = fold(text)
    parts = extract(text, DATE)
    clock, offset = _days(parts, column, codes) + _time_of_day(parts), _offset(parts)
    counted = text.str.fullmatch(r"\d{5,13}(\.\d+)?").to_numpy()
    clock[counted], offset[counted] = _counted(text[counted])
    times = np.where(np.isnat(offset), _to_utc(pd.DatetimeIndex(clock), timezone), clock - offset)
    blank = (text.isin(BLANKS) | text.str.fullmatch(NO_DATE.pattern)).to_numpy()
    return Parsed(spread(times, codes, NAT), spread(np.isnat(times) & ~blank, codes, False))


def at_time_of_day(days: np.ndarray, clock: pd.Series, timezone: str) -> Parsed:
    """Days with the times of a column of their own, as moments in UTC. A blank time is midnight."""
    times = pc.if_else(is_among(clock, BLANKS), "00:00", arrow(as_text(clock))).fill_null("00:00")
    text = pa.array(days.astype("M8[D]"), from_pandas=True).cast(pa.large_string())
    return parse_dates(series(pc.binary_join_element_wise(text, times, pa.scalar(" ", pa.large_string()))), timezone)


def are_days(times: np.ndarray, timezone: str) -> bool:
    """Whether these moments in UTC are all at midnight in `timezone`, as a sample tells."""
    some = pd.DatetimeIndex(times[:: 1 + len(times) // SAMPLE]).dropna().tz_localize("UTC").tz_convert(timezone)
    return bool(len(some)) and not (some.hour.any() or some.minute.any() or some.second.any())


def own_timezone(column: pd.Series) -> str:
    """The zone in which a column's times are written, as far as their offsets tell."""
    text = sample(column)
    offsets = _offset(extract(fold(text), DATE))
    text, offsets = text[~np.isnat(offsets)], offsets[~np.isnat(offsets)]
    if not offsets.astype(bool).any():
        return "UTC"
    if len(np.unique(offsets)) > 1:
        times = pd.DatetimeIndex(parse_dates(text).values)
        for zone in SUMMER_TIME_ZONES:
            if (times.tz_localize("UTC").tz_convert(zone).tz_localize(None) - times == offsets).all():
                return zone
    minutes = int(pd.Series(offsets).mode()[0].total_seconds() // 60)
    return f"UTC{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


def moment(when: str | date, timezone: str = "UTC", days_later: int = 0) -> np.datetime64:
    """A date or time that the user states, in UTC. Days are added on the clock, so summer time shifts nothing."""
    try:
        time = pd.to_datetime(str(when), format="ISO8601") + pd.Timedelta(days=days_later)
    except ValueError:
        time = pd.NaT
    if np.isnat(utc := _to_utc(pd.DatetimeIndex([time]), timezone)[0]):
        raise InputError(f"'{when}' is not a date. Write it year first, like 2026-03-31.")
    return utc


def local(time: object, timezone: str) -> pd.Timestamp:
    return pd.Timestamp(time).tz_localize("UTC").tz_convert(timezone)


def _to_utc(times: pd.DatetimeIndex, timezone: str) -> np.ndarray:
    if times.min().year < FIRST_YEAR or times.max().year > LAST_YEAR:
        times = times.where((times.year >= FIRST_YEAR) & (times.year <= LAST_YEAR))
    if times.tz is None and timezone != "UTC":
        try:
            times = times.tz_localize(timezone, ambiguous=np.ones(len(times), bool), nonexistent="shift_forward")
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(f"'{timezone}' is not a time zone. Name one like Europe/Berlin.") from None
    return (times if times.tz is None else times.tz_convert(None)).as_unit("us").to_numpy()


def _number(text: pd.Series, otherwise: float = np.nan) -> np.ndarray:
    numbers = arrow(text.where(text.str.match(r"\d"))).cast(pa.float64()).to_numpy()
    return np.where(np.isnan(numbers), otherwise, numbers)


def _days(parts: pd.DataFrame, column: pd.Series, codes: np.ndarray) -> np.ndarray:
    """From a date's three parts as written: `a`, `b` and `c`. Which is which is settled for the column as a whole."""
    a, b, c = (_number(parts[name]) for name in "abc")
    named_first, named_second = np.isnan(a), np.isnan(b)
    short = ((parts.a.str.len() == 2) & (parts.c.str.len() == 2)).to_numpy() & ~named_second
    dashed, where = (parts.mark[short] == "-").any(), spread(short, codes, False)
    year_first = (a > 31) | (short & _year_first(a[short], b[short], c[short], dashed, column, where))
    unsure = ~(year_first | named_first | named_second) & ((parts.c.str.len() != 1).to_numpy())
    dotted = (parts.mark == ".").to_numpy()
    day_first = _day_first(unsure & (a > 12), unsure & (b > 12), unsure & (a != b) & ~dotted, column, codes)
    for number, name, named in ((a, "a", named_first), (b, "b", named_second)):
        number[named] = parts[name][named].str[:3].map(MONTH_NUMBERS).astype(float)
    month_first = named_first | (unsure & (~dotted if day_first is None else not day_first))
    year, day = np.where(year_first, a, c), np.select([year_first, month_first], [c, b], a)
    two_digits = np.where(year_first, parts.a.str.len(), parts.c.str.len()) == 2
    year = year + two_digits * np.where(year < CENTURY_TURN, 2000, 1900)
    days = pd.DataFrame({"year": year, "month": np.where(month_first, a, b), "day": day})
    days = days[days.notna().all(axis=1) & (year >= 1000)]
    return pd.to_datetime(days, errors="coerce").reindex(parts.index).to_numpy("M8[us]")


def _time_of_day(parts: pd.DataFrame) -> np.ndarray:
    hour, minute, second = (_number(parts[name], 0) for name in ("hour", "minute", "second"))
    hour = np.where(parts.half.isin(["a", "p"]), hour % 12 + 12 * (parts.half == "p"), hour)
    return np.round((hour * 3600 + minute * 60 + second) * 1e6).astype("m8[us]")


def _year_first(
    a: np.ndarray, b: np.ndarray, c: np.ndarray, dashed: bool, column: pd.Series, where: np.ndarray
) -> bool:
    """Of the different dates like 26-03-31, which may be in 2026 or in 2031."""
    stated = origin(column).stated
    if not len(a) or b.max() > 12 or c.max() > 31 or c.min() == 0:
        return False
    if a.max() > 31 or a.min() == 0 or stated.year_first:
        return True
    now = date.today().year % 100
    if stated.year_first is False or (stated.day_first is not None and c.max() <= now):
        return False
    # By custom the year comes last. It then changes less often than the day, has begun, and is not always 01.
    likely = len(np.unique(c)) + dashed <= len(np.unique(a)) and 1 < c.max() <= now
    if likely or (a.max() > now and not dashed):
        return False
    raise Question(f"{cell(column, where)} may have the year first or last. Say which.", "year_first")


def _day_first(
    days: np.ndarray, months: np.ndarray, open_to_doubt: np.ndarray, column: pd.Series, codes: np.ndarray
) -> bool | None:
    """Whether the day comes first, from the values that can only be read one way."""
    if days.any() != months.any():
        return bool(days.any())
    if (stated := origin(column).stated.day_first) is not None:
        return stated
    if days.any():
        where = cell(column, spread(months, codes, False))
        raise Question(f"{where} has the month first, but other rows have the day first. Say which holds.", "day_first")
    if open_to_doubt.any():
        where = cell(column, spread(open_to_doubt, codes, False))
        raise Question(f"{where} may have the day or the month first. Say which comes first.", "day_first")
    return None


def _offset(parts: pd.DataFrame) -> np.ndarray:
    minutes = (_number(parts.hours) * 60 + _number(parts.minutes, 0)) * np.where(parts.sign == "-", -1, 1)
    named = (parts.zone.str.len() > 0).to_numpy() & np.isnan(minutes)
    minutes[named] = parts.zone[named].map(ZONE_HOURS).astype(float) * 60
    return minutes.astype("m8[m]")


def _counted(text: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Dates written as one number: a spreadsheet's day count, 20260331, or Unix seconds or milliseconds."""
    number = _number(text)
    unix = number > UNIX_SECONDS
    forms = [number < LAST_SHEET_DAY, number > UNIX_MILLISECONDS, unix]
    seconds = np.select(forms, [(number - SHEET_EPOCH) * 86400, number / 1000, number], np.nan)
    compact = pd.to_datetime(text.where(text.str.len() == 8), format="%Y%m%d", errors="coerce").to_numpy("M8[us]")
    clock = np.where(np.isnat(compact), np.round(seconds).astype("M8[s]"), compact)
    return clock, np.where(unix, 0, np.nan).astype("m8[m]")
