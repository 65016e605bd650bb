"""The Data page's form: up to three files, the dates that keep later orders out, a preview and one button."""

from datetime import date
from typing import Any

import streamlit as st

from dashboard.panels.files import drafts
from dashboard.panels.files.mapping import mapped_file
from dashboard.panels.past import SAMPLE, SAMPLE_HELP
from dashboard.widgets import controls, ui, work
from dashboard.wording.customers import change_lines
from dashboard.wording.formats import count
from dashboard.wording.terms import MEASURES
from engine.campaign import Campaign, Status
from engine.design.outcomes import LONGEST_WINDOW

SLOTS = {
    "customers": ("Customers", "One row a customer, as your shop or mailing tool exports it."),
    "orders": ("Orders", "Optional, or enough on its own. One row an order or an order line."),
    "past": ("A past campaign", "Optional. Who got an earlier offer at random and who was held out."),
}
KEPT: dict[str, Any] = {"persist_state": "session"}  # a failed load must not lose what was entered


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
    now, key = campaign.status(), "load " + next(iter(files.values()))["upload"]
    arguments = files | _options(campaign, now, files, key)
    if now.has_audience and not waiting:
        waiting = not _preview(campaign, now, arguments)

    def start(campaign: Campaign) -> None:
        work.start(campaign, "load", "Loading", "engine.intake:load", **arguments)

    label = "Load the files" if len(files) > 1 else "Load the file"
    controls.action(campaign, now, label, start, type="primary", icon=":material/check:", disabled=waiting)


def _preview(campaign: Campaign, now: Status, arguments: dict[str, Any]) -> bool:
    """Whether it is there to be seen."""
    seen = drafts.ask(campaign, "Checking what would change", "load", drafts.version(now), preview=True, **arguments)
    if seen is None:
        return False
    changes = seen["changes"]
    with st.container(border=True):
        after = f"**{count(changes['customers'], 'customer')}**, of whom **{count(changes['contactable'])}**"
        st.markdown(f"Afterwards there will be {after} may be contacted.")
        st.markdown("\n".join(f"- {line}" for line in change_lines(changes)))
        if changes["joined"] and changes["joined"] + changes["missing"] >= max(changes["customers"], now.customers):
            st.warning("Hardly anyone in the newer file is known. Check that it is the right file, and the id column.")
        for note in seen["notes"]:
            st.caption(ui.text(note))
    return True


def _options(campaign: Campaign, now: Status, files: dict[str, dict], key: str) -> dict[str, Any]:
    roles = {slot: set(file["roles"].values()) for slot, file in files.items()}
    trial = next((slot for slot in ("past", "customers") if "arm" in roles.get(slot, ())), None)
    dated, loaded = "time" in roles.get("orders", ()), now.state.loaded
    options: dict[str, Any] = {}
    with st.container(horizontal=True):
        if dated:
            hint = "Only earlier orders describe the customers. Left empty, all orders in the file do."
            options["start"] = _day("The campaign starts on", hint, f"{key} start")
        if trial and (dated or (loaded and loaded.orders_until)):
            hint = "Its customers are described by their orders before this day."
            options["past_date"] = _day("The past campaign was sent on", hint, f"{key} past")
        if trial and dated and "outcome" not in roles[trial]:
            options |= _measure(now, key)
    if now.has_audience and ("customers" in files or ("orders" in files and loaded and loaded.from_orders)):
        hint = "Otherwise whoever it lacks is no longer contacted, as when it lists only today's subscribers."
        options["adds"] = st.checkbox("This file only adds customers", help=hint, key=f"{key} adds", **KEPT)
    if trial:
        options |= _trial_options(key)
    return options


def _trial_options(key: str) -> dict[str, Any]:
    options: dict[str, Any] = {}
    options["representative"] = st.checkbox(SAMPLE, help=SAMPLE_HELP, key=f"{key} random", **KEPT)
    options["trust_totals"] = st.checkbox(
        "The customers' columns were exported before the past campaign was sent",
        help="Otherwise running totals, such as Total Spent, are left out: they would give its results away.",
        key=f"{key} totals",
        **KEPT,
    )
    return options


def _measure(now: Status, key: str) -> dict[str, Any]:
    """What to read from the orders, unless the campaign has said."""
    if now.design.outcome is not None:
        return {}
    look = {"width": 190, **KEPT}
    return {
        "outcome": st.selectbox("Measure", MEASURES, 0, MEASURES.__getitem__, key=f"{key} outcome", **look),
        "window": st.number_input(
            "Days after the send", 1, LONGEST_WINDOW, now.design.window, key=f"{key} days", **look
        ),
    }


def _day(label: str, hint: str, key: str) -> str | None:
    day = st.date_input(label, None, min_value=date(1990, 1, 1), help=hint, key=key, width=240, **KEPT)
    return day.isoformat() if day else None
