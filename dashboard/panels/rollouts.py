"""The Target page's last step: send to the list, keep a hold-out, and see forecast against actual."""

import streamlit as st

from dashboard.panels import example
from dashboard.panels.files.downloads import round_lists
from dashboard.widgets import ui, work
from dashboard.wording import answers
from engine.campaign import Campaign
from engine.evaluation.result import Evaluation


def show(campaign: Campaign, evaluation: Evaluation, share: float) -> None:
    st.subheader("Roll it out", anchor="roll-out")
    if (job := work.ended(campaign, "roll out")) and job.state == "done":
        ui.confirm("The roll-out's lists are ready to download.")
    now = campaign.status()
    rollouts = [r for r in now.rounds if r.kind == "rollout"]
    for found in reversed(rollouts):
        with st.container(border=True):
            _roll_out(campaign, evaluation, found.number, waiting=found.pending == found.size)
    if now.rolling_out:
        return
    st.markdown("Keep a few of the target list back at random, and the roll-out itself will show what it earned.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        holdout = st.number_input("Hold-out, % of the list", 1, 50, 10, width=200) / 100
        due = evaluation.decision.share > 0 and not rollouts
        if st.button(f"Roll out to {answers.top(share)}", type="primary" if due else "secondary"):
            work.start(
                campaign,
                "roll out",
                "Drawing the hold-out",
                "engine.campaign:Campaign.roll_out",
                share=share,
                holdout=holdout,
            )
            st.rerun()


def _roll_out(campaign: Campaign, evaluation: Evaluation, number: int, waiting: bool) -> None:
    text, table = answers.roll_out(campaign, evaluation, number)
    st.markdown(f"**Round {number}.** {ui.text(text)}")
    if table is not None:
        ui.table(table)
    round_lists(campaign, number, primary=waiting and not example.is_example(campaign))
    if waiting:
        with st.container(horizontal=True):
            if example.is_example(campaign):
                example.simulate_button(campaign)
            else:
                ui.next_step("results", "Upload its results", primary=False)
            with st.popover("Cancel this roll-out"), ui.errors():
                st.markdown("Only if it has not been sent: its hold-out will be forgotten.")
                if st.button("Yes, it has not been sent"):
                    campaign.cancel(number)
                    st.rerun()
