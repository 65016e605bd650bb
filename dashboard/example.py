"""The example campaign's stand-in for the real world."""

import streamlit as st

from dashboard import ui, work
from engine.campaign import Campaign


def is_example(campaign: Campaign) -> bool:
    return "example" in campaign.notes


def simulate_button(campaign: Campaign) -> None:
    """Offers to make up the pending results, in the example only."""
    if is_example(campaign) and any(r.pending for r in campaign.now().stored.rounds):
        if st.button("Simulate this batch's results", type="primary", icon=":material/casino:"):
            work.start(campaign, "simulate", "Simulating the results", "engine.play:simulate_results")
    _then_results(campaign, "simulate")


def finish_button(campaign: Campaign) -> None:
    if is_example(campaign) and campaign.now().next_size and st.button("Simulate all remaining rounds"):
        work.start(campaign, "finish", "Playing the remaining rounds", "engine.play:play_remaining_rounds")
    _then_results(campaign, "finish")


def _then_results(campaign: Campaign, key: str) -> None:
    if job := work.follow(campaign, key):
        work.forget(campaign, key)
        if job.state == "done":
            ui.go("results")
