"""Download buttons for lists of customers, in the form that the user's sending tool imports."""

import re
from collections.abc import Callable, Mapping
from functools import partial

import pandas as pd
import streamlit as st

from dashboard import ui
from dashboard.formats import count
from engine.campaign import Campaign
from engine.data.exports import name_customers, write_list
from engine.store.audiences import column_parts

FORMATS = {"csv": "CSV, to import", "xlsx": "Excel, to read"}
MIME = {"csv": "text/csv", "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"}
DEFAULT = {"column": "", "header": "", "extra": [], "format": "csv"}
Maker = Callable[[Campaign], pd.DataFrame]


def list_downloads(campaign: Campaign, lists: Mapping[str, Maker], key: str, extras: Mapping[str, str] = {}) -> None:
    """One button a list, each made on the click, so that the latest opt-outs apply.

    `extras` labels columns of the lists' frames, such as a forecast, that the user may ask for.
    """
    now = campaign.now()
    parts = column_parts(now.stored.folder, now.audience_files)
    offered = {**extras, **{name: name for name in parts}}
    with st.container(horizontal=True, vertical_alignment="center"):
        buttons = st.container(horizontal=True, width="content")
        with st.popover("File options", icon=":material/tune:", type="tertiary"):
            choice = _options(campaign, [name for name in parts if parts[name] == "details"], offered, key)
    for label, make in lists.items():
        buttons.download_button(
            label,
            partial(_file, Campaign(campaign.workspace, campaign.id, compute=False), make, choice),
            file_name=re.sub(r"\W+", "-", f"{key} {label}".lower()) + "." + choice["format"],
            mime=MIME[choice["format"]],
            key=f"download {campaign.id} {key} {label}",
            icon=":material/download:",
            on_click="ignore",
        )
    if blank := now.stored.notes.get("summary", {}).get("details", {}).get(choice["column"], {}).get("blank"):
        st.warning(f"{count(blank, 'customer')} have no {ui.text(choice['column'])}, and are missing from the lists.")


def _options(campaign: Campaign, details: list[str], offered: Mapping[str, str], key: str) -> dict:
    """The choice is kept with the campaign, so every round's lists have the same form."""
    kept, key = campaign.notes.get("export", DEFAULT), f"export {campaign.id} {key}"
    columns, extra = ["", *details], [name for name in kept["extra"] if name in offered]
    index = columns.index(kept["column"]) if kept["column"] in columns else 0
    column = st.selectbox("Name customers by", columns, index, lambda name: name or "Their id", key=f"{key} column")
    choice = {
        "column": column,
        "header": st.text_input(
            "Header of that column",
            kept["header"],
            max_chars=100,
            placeholder=column or "customer_id",
            help="What your sending tool expects, such as Email or external_id.",
            key=f"{key} header",
        ),
        "extra": st.multiselect("Add columns", offered, extra, offered.__getitem__, key=f"{key} extra"),
        "format": st.radio("Format", FORMATS, list(FORMATS).index(kept["format"]), FORMATS.get, key=f"{key} format"),
    }
    # Only a change made here is saved: two open tabs must not keep overwriting each other.
    if st.session_state.setdefault(f"{key} seen", choice) != choice:
        st.session_state[f"{key} seen"] = choice
        campaign.keep(export=choice)
    return choice


def _file(campaign: Campaign, make: Maker, choice: dict) -> bytes:
    frame = name_customers(campaign.audience, make(campaign), choice["column"], choice["header"], choice["extra"])
    return write_list(frame, choice["format"])
