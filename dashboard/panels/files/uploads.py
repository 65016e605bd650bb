"""Take in what happened after a send: results, orders or opt-outs, with a preview and an undo."""

from datetime import date
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.panels.files import drafts
from dashboard.panels.files.mapping import mapped_file
from dashboard.panels.files.opt_outs import exclusions_upload
from dashboard.panels.files.remarks import show_findings
from dashboard.widgets import ui, work
from dashboard.wording.formats import count
from engine import intake
from engine.campaign import Campaign
from engine.design.outcomes import FROM_ORDERS

KINDS = {
    "orders": ("Order export", "All orders since the send, straight from your shop or till."),
    "results": ("Results by customer", "One row a customer, with whether they bought or how much."),
    "exclusions": ("Opt-outs and bounces", "They leave every send list, and still count in their group."),
}
OUTCOMES = {"bought": "Who bought", "orders": "Number of orders", "revenue": "Revenue"}
FIELD: dict[str, Any] = {"width": 190, "persist_state": "session"}  # a failed upload must not lose what was entered


def results_upload(campaign: Campaign) -> None:
    state, pending = campaign.status().state, campaign.status().pending > 0
    begun = next((kind for kind in KINDS if drafts.kept(campaign, f"new {kind}")), None)
    usual = "orders" if state.orders.uploads or (state.loaded and state.loaded.orders_until) else "results"
    with st.expander("Upload results" if pending else "Correct results, or add opt-outs", pending or bool(begun)):
        kind = st.segmented_control(
            "What do you have?",
            KINDS,
            default=begun or usual,
            required=True,
            format_func=lambda kind: KINDS[kind][0],
            key=f"kind {campaign.id}",
        )
        st.caption(KINDS[kind][1])
        if kind == "exclusions":
            exclusions_upload(campaign)
        else:
            _outcomes_upload(campaign, kind)


def _outcomes_upload(campaign: Campaign, kind: str) -> None:
    if done := drafts.applied(campaign, "record", f"new {kind}"):
        ui.confirm(f"Recorded {count(done['new'], 'new result')} and {count(done['corrected'], 'correction')}.")
    if file := mapped_file(campaign, kind, f"new {kind}", KINDS[kind][0]):
        options = (_order_options if kind == "orders" else _result_options)(campaign, file["upload"])
        _preview(campaign, "record_orders" if kind == "orders" else "record", {"file": file, **options})
    elif campaign.status().undoable and st.button("Undo the last upload", icon=":material/undo:", type="tertiary"):
        with ui.errors():
            intake.undo(campaign)
            ui.confirm("The last upload was undone.")


def outcome_options(campaign: Campaign, key: str) -> dict[str, Any]:
    now = campaign.status()
    usual = next(
        (name for name, kind in FROM_ORDERS.items() if kind == now.design.kind), now.preferences.expected.outcome
    )
    index = list(OUTCOMES).index(usual)
    return {
        "outcome": st.selectbox("Measure", OUTCOMES, index, OUTCOMES.__getitem__, key=f"{key} outcome", **FIELD),
        "window": st.number_input("Days after the send", 1, 366, now.design.window, key=f"{key} window", **FIELD),
    }


def _result_options(campaign: Campaign, key: str) -> dict[str, Any]:
    sends = [r.number for r in campaign.status().rounds if r.kind != "past"]
    hint = "Otherwise customers who are not in the file stay pending."
    label = "It lists every buyer: the rest of the round bought nothing"
    zero = st.checkbox(label, help=hint, key=f"{key} zero", persist_state="session")
    if len(sends) == 1:
        return {"absent_is_zero": zero}
    every = "The latest" if zero else "Whichever they are in"
    number = st.selectbox(
        "Round", sends, None, placeholder=every, key=f"{key} round", width=240, persist_state="session"
    )
    return {"absent_is_zero": zero, "round": number}


def _order_options(campaign: Campaign, key: str) -> dict[str, Any]:
    sent: dict[str, str] = {}
    with st.container(horizontal=True):
        options = outcome_options(campaign, key)
        for send in campaign.status().rounds:
            if send.kind != "past" and send.pending:
                day = date.fromisoformat(send.sent[:10]) if send.sent else None
                label, hint = f"Round {send.number} was sent on", "Left empty, orders count from its commit."
                chosen = st.date_input(label, day, help=hint, key=f"{key} {send.number} {day}", **FIELD)
                sent |= {str(send.number): chosen.isoformat()} if chosen and chosen != day else {}
    with st.container(horizontal=True):
        hint = "The days that you asked your shop for. Left empty: from the file's first order to its last."
        period = [
            st.date_input(label, None, max_value="today", help=hint, key=f"{key} {label}", **FIELD)
            for label in ("Export covers from", "Up to and including")
        ]
    return options | {"sent": sent, "period": [day and day.isoformat() for day in period]}


def _preview(campaign: Campaign, verb: str, arguments: dict[str, Any]) -> None:
    version = campaign.status().state.version
    seen = drafts.ask(campaign, "Checking what would change", verb, version, preview=True, **arguments)
    if seen is None:
        return
    show_findings(seen, lambda: intake.left_out_rows(campaign, seen["left_out_file"]))
    changes = seen["new"] + seen["corrected"]
    if changes:
        with st.expander("What changes, corrections first", expanded=bool(seen["corrected"])):
            names = {"customer_id": "Customer", "round": "Round", "before": "Now", "outcome": "Will be"}
            table = pd.DataFrame(seen["changes"])[list(names)].astype({"before": float}).rename(columns=names)
            st.dataframe(table, hide_index=True, placeholder="pending")
    lead = f"This adds **{count(seen['new'], 'result')}**"
    lead += f" and corrects **{count(seen['corrected'])}**" * (seen["corrected"] > 0)
    counts = {"unchanged": "Already recorded", "pending": "Still pending afterwards"}
    st.markdown(f"{lead}." + "".join(f" {text}: {count(seen[name])}." for name, text in counts.items() if seen[name]))
    label = "Record the results" if changes or verb == "record" else "Keep these orders for the next export"
    if st.button(label, type="primary", icon=":material/check:", disabled=verb == "record" and not changes):
        work.start(campaign, "record", "Recording", f"engine.intake:{verb}", **arguments)
        st.rerun()
