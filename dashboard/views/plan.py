"""The campaign's design, in a manager's order: who, which offers, what counts, and how many."""

import streamlit as st

from dashboard.panels import conditions, costs
from dashboard.panels.plan import method, outcomes, power
from dashboard.widgets import controls, ui
from dashboard.wording import plans
from engine.design.settings import MAX_ROUNDS

st.title("Plan")
campaign = ui.campaign()
now, lead = campaign.status(), st.container()

reach = None
with st.container(border=True):
    st.subheader("1. Who")
    with ui.errors():
        reach = campaign.reach()
        st.markdown(plans.who(now, reach))
    conditions.editor(campaign, now, "who", "Add a condition" if now.design.who else "Narrow it with a condition")
if reach is None:  # a condition names a column that has gone
    st.stop()

with st.container(border=True):
    st.subheader(
        "2. The offers, and what they cost" if len(now.design.offers) > 1 else "2. The offer, and what it costs"
    )
    costs.offers_form(campaign, now)

with st.container(border=True):
    st.subheader("3. What counts")
    outcomes.main_outcome(campaign, now)
    costs.worth_form(campaign, now)
    with ui.section("Guardrails: what must not get worse", bool(now.design.guardrails)):
        outcomes.guardrails(campaign, now)

outlook = campaign.outlook()
with st.container(border=True):
    st.subheader("4. How many")
    left, right = st.columns(2, gap="large")
    with left.container(horizontal=True):
        if now.design.holdout == "everyone":
            label, hint = "Budget (offers to send)", "Over all rounds. The hold-out comes on top, at no cost."
        else:
            label, hint = "Budget (customers to test)", "Over all rounds: those who get an offer, and the hold-out."
        controls.setting(campaign, st.number_input, label, "budget", min_value=2, step=100, help=hint, width=220)
        hint = "Each round learns from those before it, but takes its own wait for results."
        limits: dict = {"min_value": 1, "max_value": MAX_ROUNDS, "width": 160}
        controls.setting(campaign, st.number_input, "Rounds", "rounds", help=hint, **limits)
    with right:
        method.approach(campaign, now)
    if outlook.next_size:
        power.suggestion(campaign, now, outlook)
        power.detection(campaign, now, outlook)
    method.holdout(campaign, now)

if outlook.next_size:  # whoever has answered all four is far from the button at the top
    ui.next_step("batch", "Go on to the batch", primary=False)

with lead:
    st.markdown(plans.summary(now, outlook))
    if outlook.next_size:
        ui.next_step("batch", "See the next batch")
    elif now.rounds:
        ui.next_step("results", "See the results")

with st.expander("Advanced"):
    method.advanced(campaign, now)
