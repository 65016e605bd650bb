"""The Data page's form: up to three files, the dates that keep later orders out, and one button."""

from datetime import date
from typing import Any

import streamlit as st

from dashboard.panels.files import drafts
from dashboard.panels.files.mapping import mapped_file
from dashboard.panels.files.uploads import outcome_options
from dashboard.panels.past import SAMPLE, SAMPLE_HELP
from dashboard.widgets import work
from engine.campaign import Campaign

SLOTS = {
    "customers": ("Customers", "One row a customer, as your shop or mailing tool exports it."),
    "orders": ("Orders", "Optional, or enough on its own. One row an order or an order line."),
    "past": ("A past campaign", "Optional. Who got an earlier offer at random and who was held out."),
}


def files_form(campaign: Campaign) -> None:
    files, waiting = {}, False
    for slot, (title, hint) in SLOTS.items():
        with st.container(border=True, key=f"slot-{slot}"):
            st.markdown(f"**{title}**  \n:small[{hint}]")
            if file := mapped_file(campaign, slot, slot, title):
                files[slot] = file
            waiting |= slot not in files and bool(drafts.kept(campaign, slot))
    if not files:
        return
    options = _options(campaign, files)
    label = "Load the files" if len(files) > 1 else "Load the file"
    if st.button(label, type="primary", icon=":material/check:", disabled=waiting):
        work.start(campaign, "load", "Loading", "engine.intake:load", **files, **options)
        st.rerun()


def _options(campaign: Campaign, files: dict[str, dict]) -> dict[str, Any]:
    roles = {slot: set(file["roles"].values()) for slot, file in files.items()}
    trial = next((slot for slot in ("past", "customers") if "arm" in roles.get(slot, ())), None)
    dated, key = "time" in roles.get("orders", ()), "load " + next(iter(files.values()))["upload"]
    options: dict[str, Any] = {}
    with st.container(horizontal=True):
        if dated:
            hint = "Only earlier orders describe the customers. Left empty, all orders in the file do."
            options["start"] = _day("The campaign starts on", hint, f"{key} start")
        if trial and (dated or ((loaded := campaign.status().state.loaded) and loaded.orders_until)):
            hint = "Its customers are described by their orders before this day."
            options["past_date"] = _day("The past campaign was sent on", hint, f"{key} past")
        if trial and dated and "outcome" not in roles[trial]:
            options |= outcome_options(campaign, key)
    if trial:
        options["representative"] = st.checkbox(SAMPLE, help=SAMPLE_HELP, key=f"{key} random", persist_state="session")
    if trial == "past":
        options["trust_totals"] = st.checkbox(
            "The customer file was exported before the past campaign was sent",
            help="Otherwise running totals, such as Total Spent, are left out: they would give its results away.",
            key=f"{key} totals",
            persist_state="session",
        )
    return options


def _day(label: str, hint: str, key: str) -> str | None:
    day = st.date_input(label, None, min_value=date(1990, 1, 1), help=hint, key=key, width=240, persist_state="session")
    return day.isoformat() if day else None
