"""A round once it is committed: its lists, its send date, and cancelling it."""

from datetime import date

import streamlit as st

from dashboard.panels import example
from dashboard.panels.files.downloads import round_lists
from dashboard.widgets import controls, ui
from dashboard.wording import plans
from dashboard.wording.terms import round_name
from engine.campaign import Campaign, Round, Status


def committed_batch(campaign: Campaign, now: Status, batch: Round) -> None:
    def mark_sent(day: date | None) -> None:
        notes = campaign.mark_sent(batch.number, day.isoformat() if day else None)  # on what became of its results
        st.session_state.confirmation = ui.text(" ".join(notes))

    arms = ui.text(plans.arms(now.design, batch.sizes, batch.holdout == "everyone"))
    todo = "Send only to those on a send list." if batch.pending else "Its results are in."
    st.markdown(f"**{round_name(now, batch.number)} is committed:** {arms}. {todo}")
    unsent = not batch.sent and batch.waiting
    with st.container(border=True):
        round_lists(campaign, batch.number, primary=unsent and not example.is_example(campaign))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            sent = date.fromisoformat(batch.sent[:10]) if batch.sent else None
            hint = "Orders count from this day. Left empty, they count from when the batch was committed."
            controls.bound(st.date_input, "Sent on", sent, mark_sent, str(batch.id), value=None, help=hint, width=180)
            if unsent:
                cancel_button(campaign, now, batch)
    if not batch.pending:
        ui.next_step("results", "See the results")
    elif example.is_example(campaign):
        example.simulate_button(campaign)
    else:
        ui.next_step("results", "Upload the results", primary=not unsent)


def cancel_button(campaign: Campaign, now: Status, round: Round) -> None:
    def cancel(shown: Campaign) -> str:
        shown.cancel(round.number)
        return f"{round_name(now, round.number)} was cancelled."

    label = "Cancel this batch" if round.kind == "test" else "Cancel this roll-out"
    question = "Cancel only if nothing has gone out: the record of who was to get what is lost."
    controls.confirmed(campaign, now, label, question, {"It was not sent: cancel it": cancel}, round.id)
