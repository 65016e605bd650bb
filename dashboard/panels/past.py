"""A past campaign once it is loaded: what it holds, whether it speaks for everyone, and removing it."""

from functools import partial

import streamlit as st

from dashboard.widgets import controls, ui
from dashboard.wording.formats import count
from engine.campaign import Campaign, Round

SAMPLE = "The past campaign's customers were a random sample of this list"
SAMPLE_HELP = "If so, its results speak for all your customers. If not, they still teach the model."


def card(campaign: Campaign, trial: Round) -> None:
    with st.container(border=True), ui.errors():
        with st.container(horizontal=True, vertical_alignment="center"):
            arms = f"{count(trial.treated)} got the offer and {count(trial.size - trial.treated)} were held out"
            st.markdown(f"**Past campaign:** {arms}.", width="stretch")
            with st.popover("Remove", key=f"remove past {trial.number}"):
                if st.button("Remove its results from this campaign", key=f"confirm past {trial.number}"):
                    campaign.cancel(trial.number)
                    ui.confirm("The past campaign was removed.")
        if trial.size < campaign.status().customers:
            sample_box(campaign, trial)


def sample_box(campaign: Campaign, trial: Round) -> None:
    save = partial(campaign.mark_representative, trial.number)
    controls.bound(st.checkbox, SAMPLE, bool(trial.representative), save, str(trial.number), help=SAMPLE_HELP)
