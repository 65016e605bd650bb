"""Download buttons for lists of customers, in the form that the user's sending tool imports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.panels.files.tables import table_button
from dashboard.widgets import ui
from dashboard.widgets.controls import Widget, bound
from dashboard.wording.formats import count
from dashboard.wording.terms import round_name
from engine import intake
from engine.campaign import Campaign, prefer
from engine.data.exports import file_labels, name_customers, write_list

FORMATS = {"csv": "CSV, to import", "xlsx": "Excel, to read"}
SPLITS = {True: "A list for each offer", False: "One list, with an offer column"}
Maker = Callable[[Campaign], pd.DataFrame]


def round_lists(campaign: Campaign, number: int, primary: bool = False) -> None:
    """The send lists and the hold-out of a batch or roll-out."""
    now = campaign.status()
    name, sizes = round_name(now, number), now.round(number, "test", "rollout").sizes
    with st.container(horizontal=True, vertical_alignment="center"):
        send, hold = partial(Campaign.send_list, round=number), partial(Campaign.holdout_list, round=number)
        offers = [offer.name for offer, size in zip(now.design.offers, sizes[1:], strict=False) if size]
        offer_lists(campaign, "Download the send list", f"{name} send list", send, offers, primary)
        list_button(campaign, "Download the hold-out", f"{name} hold-out", hold)
        file_options(campaign, name)


def offer_lists(
    campaign: Campaign,
    label: str,
    name: str,
    make: Maker,
    offers: Sequence[str],
    primary: bool,
    extras: Mapping[str, str] = {},
) -> None:
    """A list of sends, as one file or as one for each of these `offers`, whichever the file options say."""
    now = campaign.status()
    labels = file_labels([offer.name for offer in now.design.offers])
    if len(labels) == 1 or not now.preferences.lists.split:
        list_button(campaign, label, name, make, primary, extras, ["offer"] if len(labels) > 1 else [])
        return

    def part(offer: str, fresh: Campaign) -> pd.DataFrame:
        return (sends := make(fresh))[sends["offer"] == offer]

    for offer in offers:
        own = f"{label}: {ui.text(offer)}", f"{name} {labels[offer]}"
        list_button(campaign, *own, partial(part, offer), primary, extras)


def list_button(
    campaign: Campaign,
    label: str,
    name: str,
    make: Maker,
    primary: bool = False,
    extras: Mapping[str, str] = {},
    always: Sequence[str] = (),
) -> None:
    """The list is made on the click, so that the latest opt-outs apply. Of the columns that `make` adds, `extras` may
    be chosen, and some are `always` written."""
    choice = _choice(campaign, extras)[0]

    def listed() -> pd.DataFrame:
        columns = list(dict.fromkeys([*always, *choice["extra"]]))
        return name_customers(campaign.audience, make(campaign), choice["column"], choice["header"], columns)

    # Together, so that a line never breaks between a list's two ways out.
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", width="content"):
        st.download_button(
            label,
            lambda: write_list(listed(), choice["format"]),
            ui.file_name(campaign, name, choice["format"]),
            key=f"download {campaign.id} {name} {label}",
            on_click="ignore",
            type="primary" if primary else "secondary",
            icon=":material/download:",
        )
        table = ui.file_name(campaign, name, "").rstrip(".").replace("-", "_")
        table_button(table, listed, f"table {campaign.id} {name} {label}")


def file_options(campaign: Campaign, key: str, extras: Mapping[str, str] = {}) -> None:
    """The choice is kept with the campaign, so every round's lists have the same form."""
    choice, details, offered = _choice(campaign, extras)

    def field(widget: Widget, label: str, name: str, **options: Any) -> None:
        def save(value: Any) -> None:
            prefer(campaign, lists=replace(campaign.status().preferences.lists, **{name: value}))

        bound(widget, label, choice[name], save, key, **options)

    title = f"File options (by {ui.text(choice['column'] or 'id')})"
    with st.popover(title, icon=":material/tune:", type="tertiary", key=f"file options {key}"):
        named = {"": "Their id"} | {name: name for name in details}
        field(st.selectbox, "Name customers by", "column", options=named, format_func=named.get)
        hint, usual = "What your sending tool expects, such as Email or external_id.", choice["column"] or "customer_id"
        field(st.text_input, "Header of that column", "header", max_chars=100, placeholder=usual, help=hint)
        field(st.multiselect, "Add columns", "extra", options=offered, format_func=offered.get)
        field(st.radio, "Format", "format", options=FORMATS, format_func=FORMATS.get)
        if len(campaign.status().design.offers) > 1:
            field(st.radio, "Offers", "split", options=SPLITS, format_func=SPLITS.get)
    if blank := (intake.stored_summary(campaign) or {}).get("details", {}).get(choice["column"], {}).get("blank"):
        st.warning(f"Missing from the lists: {count(blank, 'customer')} with no {ui.text(choice['column'])}.")


def _choice(campaign: Campaign, extras: Mapping[str, str]) -> tuple[dict[str, Any], list[str], dict[str, str]]:
    """The kept choice less any column that has gone, the columns that can name a customer, and those to add."""
    now = campaign.status()
    kept, details = vars(now.preferences.lists), now.columns("details")
    offered = {**extras, **{name: name for name in now.columns()}}
    column, extra = kept["column"] if kept["column"] in details else "", [n for n in kept["extra"] if n in offered]
    return kept | {"column": column, "extra": extra}, details, offered
