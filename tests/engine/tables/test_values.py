from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Audience, InputError, read_table
from engine.tables.dates import moment, own_timezone, parse_dates
from engine.tables.numbers import parse_numbers
from engine.tables.origin import Origin, Spelling, with_origin

GERMAN = str.maketrans(",.", ".,")


def text(*values):
    return pd.Series(values, dtype="str", name="x")


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=5),
    st.sampled_from(["{:.2f}", "{:,.2f}", "${:,.2f}", "{:,.2f} €", "EUR {:+,.2f}"]),
    st.sampled_from([{}, GERMAN, str.maketrans(",.", "\xa0,"), str.maketrans(",-", "’−")]),
)
def test_money_in_any_spelling(cents, layout, marks):
    amounts = [amount / 100 for amount in cents]
    assert list(parse_numbers(text(*(layout.format(a).translate(marks) for a in amounts))).values) == amounts


def test_money_as_accounts_write_it():
    assert list(parse_numbers(text("12,- €", "€ -", "(3,50 €)")).values) == [12, 0, -3.5]


DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%Y", "%B %d, %Y", "%a, %d %b %Y"]


@given(
    st.lists(st.datetimes(datetime(1950, 1, 1), datetime(2040, 1, 1)), max_size=4),
    st.sampled_from(DAYS),
    st.sampled_from([" %H:%M:%S", " %I:%M:%S %p", "T%H:%M:%SZ"]),
)
def test_dates_in_any_spelling(times, day, clock):
    times = [time.replace(microsecond=0) for time in (*times, datetime(2026, 11, 30))]
    assert parse_dates(text(*(time.strftime(day + clock) for time in times))).values.tolist() == times


@pytest.mark.parametrize(
    "value",
    ["2026-03-01 14:00:00 +0200", "2026-03-01T07:00-05:00", "3/1/2026 7:00 AM EST", "46082.5", "1772366400000"],
)
def test_zones_and_counted_days(value):
    column = with_origin(text(value), Origin(stated=Spelling(day_first=False)))
    assert parse_dates(column).values[0] == np.datetime64("2026-03-01T12:00")


def test_a_file_with_summer_time_names_its_zone():
    assert own_timezone(text("2026-01-05 10:00:00 +0100", "2026-07-05 10:00:00 +0200")) == "Europe/Berlin"
    assert moment("2026-01-05", own_timezone(text("2026-01-05 10:00:00 +0530"))) == np.datetime64("2026-01-04T18:30")
    with pytest.raises(InputError, match="not a time zone"):
        moment("2026-01-05", "Mars/Olympus")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("id,x\n1,03/04/2026\n2,05/06/2026", "column 'x', row 2: '03/04/2026' may have the day or the month first"),
        ("id,x\n1,13/04/2026\n2,05/16/2026", "column 'x', row 3: '05/16/2026' has the month first"),
        ("id;x\n1;1.234\n2;999", "column 'x', row 2: '1.234' may have decimals or thousands"),
        ("id,x\n1,1.234 €\n2,999 €", "column 'x', row 2: '1.234 €' may have decimals or thousands"),
        ('id,x,sizes\n1,1.234,"4,5"', "column 'x', row 2: '1.234' may have decimals or thousands"),
        ("id,x\n1,$5\n2,€5", "column 'x', row 3: '€5' is in another currency"),
        ("Title\n\nid,x\n1,5\n7.21E+12,5", "column 'id', row 5: '7.21E.12' is an id that a spreadsheet has rounded"),
        ("id,x\n1,5\n2,5\n1,6", "column 'id', row 4: '1' is also in row 2, with another value for 'x'"),
    ],
)
def test_ambiguity_is_named_not_guessed(data, message):
    with pytest.raises(InputError, match=f"f.csv, {message}"):
        Audience.from_frames(read_table(data.encode(), name="f.csv"), "id")


def test_an_answer_settles_it():
    frame = read_table(b"id;x;y\n1;1.234;03/04/2026", decimal=",", day_first=True)
    assert Audience.from_frames(frame, "id").features.values.tolist() == [[1234, pd.Timestamp("2026-04-03")]]


@pytest.mark.parametrize(
    ("dates", "first"),
    [
        ("26-01-13 26-02-20 26-03-31", None),
        ("26/01/13 26/02/20", None),
        ("24-03-01 25-04-01 26-05-01", None),
        ("26-03-14", None),
        ("13-01-26 20-02-26", "2026-01-13"),
        ("31/03/26", "2026-03-31"),
        ("02-03-14 99-03-14", "2002-03-14"),
        ("14-03-02 14-03-99", "2002-03-14"),
        ("26-Mar-14 26-Apr-20", "2014-03-26"),
    ],
)
def test_two_digit_years(dates, first):
    column = text(*dates.split())
    if first:
        assert parse_dates(column).values[0] == np.datetime64(first)
        return
    with pytest.raises(InputError, match="year first or last"):
        parse_dates(column)
    for stated, year in {Spelling(year_first=True): dates[:2], Spelling(True, year_first=False): dates[6:8]}.items():
        assert str(parse_dates(with_origin(column, Origin(stated=stated))).values[0]).startswith(f"20{year}")
