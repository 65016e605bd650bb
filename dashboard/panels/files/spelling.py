"""The choices of how a file writes its dates, numbers and letters."""

from functools import cache
from typing import Any
from zoneinfo import available_timezones

import streamlit as st

from dashboard.panels.files.form import Form
from dashboard.widgets import controls, ui

DATES = {  # `day_first` and `year_first`
    "Day first: 31/12/2026": (True, False),
    "Month first: 12/31/2026": (False, False),
    "Year first: 26-12-31": (None, True),
}
MARKS = {".": "Point: 1,234.50", ",": "Comma: 1.234,50"}
ENCODINGS = {
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "iso-8859-2": "Central European (ISO 8859-2)",
    "cp1257": "Baltic (Windows-1257)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows-949)",
    "gb18030": "Simplified Chinese (GB 18030)",
    "cp950": "Traditional Chinese (Big5)",
    "mac-roman": "Western European (old Mac)",
    "cp850": "Western European (DOS)",
}
time_zones = cache(available_timezones)


def spelling(form: Form) -> None:
    choices = form.choices
    stated = choices.get("day_first"), bool(choices.get("year_first"))
    order = next((label for label, its in DATES.items() if its == stated), None)
    for option, question in form.seen["doubts"].items():
        if (choices.get(option) if option == "decimal" else order) is None:
            st.warning(ui.text(question))

    def set_order(label: str | None) -> None:
        day_first, year_first = DATES.get(label or "", (None, None))
        form.change(day_first=day_first, year_first=year_first)

    title = "Dates, numbers and repeats" if form.purpose == "customers" else "Dates and numbers"
    with st.expander(title, expanded=bool(form.seen["doubts"])):
        dates, numbers = st.columns(2)
        look: dict[str, Any] = {"index": None, "placeholder": "Work it out"}
        controls.bound(dates.selectbox, "Dates", order, set_order, form.key, options=DATES, **look)
        look |= {"options": MARKS, "format_func": MARKS.get}
        form.bound(numbers.selectbox, "Decimal mark", "decimal", choices.get("decimal"), **look)
        if form.purpose == "orders":
            zone = choices.get("timezone") or form.seen["zone"]
            hint = "Of your send dates, and of order times that name no zone."
            zones = sorted({zone, form.seen["zone"], *time_zones()})
            form.bound(st.selectbox, "The shop's time zone", "timezone", zone, options=zones, help=hint)
        elif form.purpose == "customers":
            form.bound(
                st.checkbox, "If an id repeats, keep its first row", "keep_first", bool(choices.get("keep_first"))
            )
