"""Take in what happened after a send: results, orders or opt-outs, with a preview and an undo."""

from datetime import date
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import ui, work
from dashboard.files import drafts
from dashboard.files.findings import opted_out, show_findings
from dashboard.files.mapping import mapped_file
from dashboard.formats import count
from engine import intake
from engine.campaign import Campaign
from engine.intake.order_results import WINDOW

KINDS = {
    "orders": ("Order export", "All orders since the send, straight from your shop or till."),
    "results": ("Results by customer", "One row a customer, with whether they bought or how much."),
    "exclusions": ("Opt-outs and bounces", "They leave every send list, and still count in their group."),
}
OUTCOMES = {"bought": "Who bought", "orders": "Number of orders", "revenue": "Revenue"}


def results_upload(campaign: Campaign) -> None:
    now = campaign.now()
    if not any(r.kind != "past" for r in now.stored.rounds):
        return
    notes = now.stored.notes
    usual = "orders" if "order_outcome" in notes or notes.get("import", {}).get("orders_until") else "results"
    kind = st.segmented_control(
        "What do you have?",
        KINDS,
        default=next((kind for kind in KINDS if notes.get(f"draft new {kind}")), usual),
        required=True,
        format_func=lambda kind: KINDS[kind][0],
        key=f"kind {campaign.id}",
    )
    st.caption(KINDS[kind][1])
    if kind == "exclusions":
        exclusions_upload(campaign)
        return
    if done := _finished(campaign, "record", f"new {kind}"):
        st.success(f"Recorded {count(done['new'], 'new result')} and {count(done['corrected'], 'correction')}.")
    if file := mapped_file(campaign, kind, f"new {kind}", KINDS[kind][0]):
        options = (_order_options if kind == "orders" else _result_options)(campaign, file["upload"])
        _preview(campaign, "record_orders" if kind == "orders" else "record", {"file": file, **options})
    if intake.can_undo(campaign) and st.button("Undo the last upload", icon=":material/undo:", type="tertiary"):
        with ui.errors():
            intake.undo(campaign)
            work.forget(campaign, "record")
            st.rerun()


def exclusions_upload(campaign: Campaign) -> None:
    if done := _finished(campaign, "exclude", "new exclusions"):
        st.success(f"{count(done['listed'])} on the list, of whom {count(done['matched'])} are customers here.")
        opted_out(done)
    file = mapped_file(campaign, "exclusions", "new exclusions", "Do-not-contact list")
    if file and st.button("Never contact them", type="primary", icon=":material/block:"):
        work.start(campaign, "exclude", "Excluding", "engine.intake:exclude", file=file)
        st.rerun()


def outcome_options(campaign: Campaign, key: str) -> dict[str, Any]:
    used = campaign.notes.get("order_outcome", {"outcome": "bought", "window": WINDOW})
    index = list(OUTCOMES).index(used["outcome"])
    return {
        "outcome": st.selectbox("Measure", OUTCOMES, index, OUTCOMES.__getitem__, key=f"{key} outcome", width=200),
        "window": st.number_input("Days after the send", 1, 366, used["window"], key=f"{key} window", width=180),
    }


def _finished(campaign: Campaign, key: str, slot: str) -> dict[str, Any] | None:
    """Follow the job that applies an upload. Its result shows once, and the draft goes."""
    job = work.follow(campaign, key)
    if job is None:
        return st.session_state.pop(f"done {campaign.id} {key}", None)
    work.forget(campaign, key)
    if job.state == "done":
        drafts.discard(campaign, slot)
        st.session_state[f"done {campaign.id} {key}"] = job.result
        st.rerun()  # the page above was drawn from the ledger as it was
    return None


def _result_options(campaign: Campaign, key: str) -> dict[str, Any]:
    sends = [r.number for r in campaign.now().stored.rounds if r.kind != "past"]
    hint = "Otherwise customers who are not in the file stay pending."
    zero = st.checkbox("It lists every buyer: the rest of the round bought nothing", help=hint, key=f"{key} zero")
    if len(sends) == 1:
        return {"absent_is_zero": zero}
    every = "The latest" if zero else "Whichever they are in"
    return {"absent_is_zero": zero, "round": st.selectbox("Round", sends, None, placeholder=every, width=240)}


def _order_options(campaign: Campaign, key: str) -> dict[str, Any]:
    sent: dict[str, str] = {}
    with st.container(horizontal=True):
        options = outcome_options(campaign, key)
        for send in campaign.now().stored.rounds:
            if send.kind != "past" and send.pending:
                day = date.fromisoformat(send.sent[:10]) if send.sent else None
                label, hint = f"Round {send.number} was sent on", "Left empty, orders count from its commit."
                chosen = st.date_input(label, day, help=hint, key=f"{key} {send.number} {day}", width=180)
                sent |= {str(send.number): chosen.isoformat()} if chosen and chosen != day else {}
    with st.container(horizontal=True):
        hint = "The days that you asked your shop for. Left empty: from the file's first order to its last."
        period = [
            st.date_input(label, None, max_value="today", help=hint, key=f"{key} {label}", width=180)
            for label in ("Export covers from", "Up to and including")
        ]
    return options | {"sent": sent, "period": [day and day.isoformat() for day in period]}


def _preview(campaign: Campaign, verb: str, arguments: dict[str, Any]) -> None:
    stored = campaign.now().stored
    version = [[(r.labels_hash, r.arms_hash, r.sent) for r in stored.rounds], stored.notes.get("order_uploads")]
    seen = drafts.ask(campaign, "Checking what would change", verb, version, preview=True, **arguments)
    if seen is None:
        return
    counts = {"unchanged": "Already recorded", "corrected": "Corrections", "pending": "Still pending afterwards"}
    rest = "".join(f" {label}: **{count(seen[name])}**." for name, label in counts.items() if seen[name])
    st.markdown(f"This adds **{count(seen['new'], 'result')}**.{rest}")
    changes = seen["new"] + seen["corrected"]
    label = "Record the results" if changes or verb == "record" else "Keep these orders for the next export"
    if st.button(label, type="primary", icon=":material/check:", disabled=verb == "record" and not changes):
        work.start(campaign, "record", "Recording", f"engine.intake:{verb}", **arguments)
        st.rerun()
    show_findings(seen, lambda: pd.read_parquet(campaign.staged(seen["left_out_file"])))
    if changes:
        with st.expander("What changes, corrections first", expanded=bool(seen["corrected"])):
            names = {"customer_id": "Customer", "round": "Round", "before": "Now", "outcome": "Will be"}
            table = pd.DataFrame(seen["changes"])[list(names)].astype({"before": float}).rename(columns=names)
            st.dataframe(table, hide_index=True, placeholder="pending")
