"""Who is in a batch and why; committing it, and its lists."""

from datetime import date
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.panels import batch, example, weights
from dashboard.panels.files.downloads import round_lists
from dashboard.widgets import controls, ui, work
from dashboard.wording import plans
from dashboard.wording.terms import round_name
from engine.campaign import Campaign, Round
from engine.errors import InputError, NotComputed

st.title("Batch")
campaign = ui.campaign()
if example.follow(campaign):
    ui.go("results")
now = campaign.status()
rounds = {r.number: r for r in now.tests}
choices = [*rounds, *([now.next_number] if now.next_size or not rounds else [])]
waiting = [number for number, r in rounds.items() if r.waiting]
number = waiting[-1] if waiting else choices[-1]
if len(choices) > 1:
    number = st.segmented_control(
        "Round",
        choices,
        default=number,
        required=True,
        format_func=lambda n: round_name(now, n) + " (next)" * (n not in rounds),
        label_visibility="collapsed",
        key=f"round {campaign.id} {choices} {waiting}",
    )
name, everyone = round_name(now, number), now.design.holdout == "everyone"


def committed(this: Round) -> None:
    def mark_sent(day: date | None) -> None:
        notes = campaign.mark_sent(this.number, day.isoformat() if day else None)  # on what became of its results
        st.session_state.confirmation = ui.text(" ".join(notes))

    def cancel(shown: Campaign) -> str:
        shown.cancel(this.number)
        return f"{name} was cancelled."

    todo = "Send only to those on a send list." if this.pending else "Its results are in."
    st.markdown(f"**{name} is committed:** {ui.text(plans.arms(now.design, this.sizes, everyone))}. {todo}")
    unsent = not this.sent and this.waiting
    with st.container(border=True):
        round_lists(campaign, this.number, primary=unsent and not example.is_example(campaign))
        with st.container(horizontal=True, vertical_alignment="bottom"):
            sent = date.fromisoformat(this.sent[:10]) if this.sent else None
            hint = "Orders count from this day. Left empty, they count from when the batch was committed."
            controls.bound(st.date_input, "Sent on", sent, mark_sent, str(this.id), value=None, help=hint, width=180)
            if unsent:
                with st.popover("Cancel this batch"):
                    st.write("Cancel only if nothing has gone out. Its customers and budget come back.")
                    controls.action(campaign, now, "It was not sent: cancel it", cancel, str(this.id))
        if name != f"Round {this.number}":
            st.caption(f"The ledger and the command line count roll-outs too, and call it round {this.number}.")
    if not this.pending:
        ui.next_step("results", "See the results")
    elif example.is_example(campaign):
        example.simulate_button(campaign)
    else:
        ui.next_step("results", "Upload the results", primary=not unsent)


def proposed(proposal: pd.DataFrame, seen: dict[str, Any]) -> None:
    arms = ui.text(plans.arms(now.design, seen["sizes"], everyone))
    st.markdown(f"**{name} of {now.design.settings.rounds}:** {arms}. Nothing is fixed until you commit.")
    with st.container(horizontal=True):
        # Another campaign can change who is in it, so the button is keyed by its customers too.
        key, look = str(pd.util.hash_pandas_object(proposal).sum()), {"type": "primary", "icon": ":material/check:"}
        controls.action(campaign, now, "Commit this batch", lambda shown: shown.commit(proposal), key, **look)
        example.finish_button(campaign)


def obstacle() -> str | None:
    """Why no batch can be drawn, where that is known without a worker."""
    try:
        campaign.propose()
    except NotComputed:
        return None
    except InputError as error:
        return str(error)
    return None


lead, notes = st.container(), st.container()
if number in rounds:
    with lead:  # the lists do not wait for the map
        committed(rounds[number])
    seen = work.computed(campaign, "Mapping the batch", "inspect", number)
else:
    if reason := obstacle():
        ui.empty(ui.text(reason), *(("results", "Go to Results") if now.rounds else ("plan", "Change the plan")))
    leave_out = st.empty()
    label = "Leave out customers who await a result in another campaign's paired test"
    if now.design.settings.avoid_overlap:  # these controls stay while the batch is chosen again
        controls.setting(campaign, leave_out.checkbox, label, "avoid_overlap")
    with st.expander("Change whom to favour"):
        weights.sliders(campaign, now)
    seen = work.computed(campaign, "Choosing the batch", "inspect")
    with lead:
        proposed(work.computed(campaign, "Choosing the batch", "propose"), seen)
    if not now.design.settings.avoid_overlap and any(overlap.paired for overlap in seen["overlaps"]):
        controls.setting(campaign, leave_out.checkbox, label, "avoid_overlap")
if seen["overlaps"] and (number not in rounds or rounds[number].pending):
    notes.warning(ui.text(plans.overlaps(seen["overlaps"])))

several = len(now.design.offers) > 1
batch.reasons(seen)
batch.groups(seen, f"{now.id} {number}", several)
batch.customers(seen, several)
