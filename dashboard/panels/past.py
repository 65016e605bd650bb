"""A past campaign once it is loaded: what it holds, whether it speaks for everyone, and removing it."""

from functools import partial
from typing import Any

import streamlit as st

from dashboard.widgets import controls, ui
from dashboard.wording.customers import past_line
from engine.campaign import Campaign, Round, Status

SAMPLE = "The past campaign's customers were a random sample of this list"
SAMPLE_HELP = "If so, its results speak for all your customers. If not, they still teach the model."


def card(campaign: Campaign, now: Status, past: dict[str, Any]) -> None:
    """`past` is one of `intake.describe_past`."""
    trial = now.round(past["round"], "past")

    def remove(campaign: Campaign) -> str:
        campaign.cancel(trial.number)
        return "The past campaign was removed."

    with st.container(border=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"**Past campaign:** {ui.text(past_line(past))}", width="stretch")
            question, answers = "The model will no longer learn from it.", {"Remove its results": remove}
            controls.confirmed(campaign, now, "Remove", question, answers, trial.id)
        if trial.size < now.customers or not trial.representative:
            sample_box(campaign, trial)


def sample_box(campaign: Campaign, trial: Round) -> None:
    save = partial(campaign.mark_representative, trial.number)
    controls.bound(st.checkbox, SAMPLE, bool(trial.representative), save, str(trial.number), help=SAMPLE_HELP)
