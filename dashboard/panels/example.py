"""The example campaign's stand-in for the real world."""

from typing import Any

import streamlit as st

from dashboard.widgets import controls, work
from engine.campaign import Campaign, Status

KEY = "simulation"


def is_example(campaign: Campaign) -> bool:
    return campaign.status().state.example is not None


def introduction(now: Status) -> None:
    if now.state.example and not now.rounds:
        st.caption(
            "This made-up shop wants to know who should get which offer. Commit each batch and simulate its results, "
            "or skip ahead to the answer."
        )


def simulate_button(campaign: Campaign) -> None:
    """Offers to make up the pending results, in the example only."""
    if any(r.pending for r in campaign.status().rounds):
        _button(campaign, "Simulate the results", "simulate_results", type="primary", icon=":material/casino:")


def finish_button(campaign: Campaign) -> None:
    _button(campaign, "Skip ahead: simulate every round", "play_remaining_rounds")


def follow(campaign: Campaign) -> bool:
    """Hold the page while a simulation runs. True once, when it has just finished."""
    job = work.ended(campaign, KEY)
    return job is not None and job.state == "done"


def _button(campaign: Campaign, label: str, function: str, **look: Any) -> None:
    def start(shown: Campaign) -> None:
        work.start(shown, KEY, "Simulating", f"engine.example.play:{function}")

    if is_example(campaign):
        controls.action(campaign, campaign.status(), label, start, **look)
