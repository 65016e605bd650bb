"""Who is in a batch and why; committing it, and its lists."""

import pandas as pd
import streamlit as st

from dashboard.panels import batch, example, weights
from dashboard.panels.rounds import committed_batch
from dashboard.widgets import controls, ui, work
from dashboard.wording import plans
from dashboard.wording.terms import round_name
from engine.errors import InputError, NotComputed

st.title("Batch")
campaign = ui.campaign()
if example.follow(campaign):
    ui.go("results")
now = campaign.status()
example.introduction(now)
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
        format_func=lambda n: round_name(now, n) if n in rounds else "Next batch",
        label_visibility="collapsed",
        key=f"round {campaign.id} {choices} {waiting}",
    )


def proposed(proposal: pd.DataFrame, overview: batch.Overview) -> None:
    arms = ui.text(plans.arms(now.design, overview["sizes"], now.design.holdout == "everyone"))
    st.markdown(f"**{round_name(now, number, of=True)}:** {arms}. Nothing is fixed until you commit.")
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
        committed_batch(campaign, now, rounds[number])
    overview = work.computed(campaign, "Mapping the batch", "inspect", number)
else:
    if reason := obstacle():
        ui.empty(ui.text(reason), *(("results", "Go to Results") if now.rounds else ("plan", "Change the plan")))
    leave_out = st.empty()
    label = "Leave out customers who await a result in another campaign's paired test"
    if now.design.settings.avoid_overlap:  # these controls stay while the batch is chosen again
        controls.setting(campaign, leave_out.checkbox, label, "avoid_overlap")
    with st.expander("Change whom to favour"):
        weights.sliders(campaign, now)
    overview = work.computed(campaign, "Choosing the batch", "inspect")
    with lead:
        proposed(work.computed(campaign, "Choosing the batch", "propose"), overview)
    if not now.design.settings.avoid_overlap and any(overlap.paired for overlap in overview["overlaps"]):
        controls.setting(campaign, leave_out.checkbox, label, "avoid_overlap")
if overview["overlaps"] and (number not in rounds or rounds[number].pending):
    notes.warning(ui.text(plans.overlaps(overview["overlaps"])))

several = len(now.design.offers) > 1
batch.reasons(overview)
batch.groups(overview, f"{now.id} {number}", several)
batch.customers(overview, several)
