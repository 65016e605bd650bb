"""Conditions on customers' columns, by point and click: who is eligible, and the manager's own rule."""

from datetime import date
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.widgets import ui
from dashboard.widgets.controls import bound
from dashboard.widgets.entries import Entry, entries
from engine.campaign import Campaign, Status
from engine.data.eligibility import choices, column_name, first_condition
from engine.design.who import DATE_WORDS, LISTS, ORDERED, WORDS

AS_LIST = {"==": "in", "!=": "not in"}
EARLIEST, LATEST = date(1900, 1, 1), date(2200, 1, 1)


def editor(campaign: Campaign, now: Status, part: str, label: str) -> None:
    """`part` is "who" or "rule"."""
    for entry in entries(campaign, now, part):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"{'and ' if entry.place else ''}**{ui.text(entry.value.column)}**", width=220)
            with ui.errors():  # a column that has gone can still be removed
                _fields(entry, now.column(column_name(entry.value.column, now.columns())))
            entry.remove_button()

    def add(name: str | None) -> None:
        if name:
            kept = getattr(campaign.status().design, part)
            campaign.configure(**{part: [*kept, first_condition(name, now.column(name))]})

    look = {"index": None, "placeholder": label, "label_visibility": "collapsed", "width": 360}
    bound(st.selectbox, label, None, add, part, options=now.columns(), **look)


def _fields(entry: Entry, column: pd.Series) -> None:
    condition, known, dated = entry.value, choices(column), column.dtype.kind == "M"
    operator, words = AS_LIST.get(condition.operator, condition.operator), WORDS | (DATE_WORDS if dated else {})

    def compare(new: str) -> None:
        if new in LISTS:
            entry.change(operator=new, value=condition.values)
        else:
            entry.change(operator=new, value=condition.value if operator in ORDERED else first_condition("", column)[2])

    operators = [*(ORDERED if known is None or operator in ORDERED else ()), *LISTS]
    look: dict[str, Any] = {"key": entry.key, "label_visibility": "collapsed"}
    bound(st.selectbox, "Comparison", operator, compare, options=operators, format_func=words.get, width=160, **look)
    if operator in LISTS:
        picked = [value if isinstance(value, str) else f"{value:.12g}" for value in condition.values]
        bound(
            st.multiselect,
            "Values",
            picked,
            lambda values: entry.change(operator=operator, value=values),
            options=list(dict.fromkeys([*(known or []), *picked, ""])),
            format_func=lambda value: value or "blank",
            accept_new_options=True,
            placeholder="Choose, or type a value",
            width=320,
            **look,
        )
    elif dated:
        day = pd.Timestamp(condition.value).date()
        bound(st.date_input, "Date", day, entry.saver("value"), width=160, min_value=EARLIEST, max_value=LATEST, **look)
    elif isinstance(condition.value, str):  # as typed on the command line
        bound(st.text_input, "Value", condition.value, entry.saver("value"), width=160, **look)
    else:
        look |= {"format": "%0.10g", "step": 1.0, "width": 160}
        bound(st.number_input, "Value", condition.value, entry.saver("value"), **look)
