"""Where the results stand: who is still awaited, closing a round, and taking the last change back."""

from functools import partial

import streamlit as st

from dashboard.widgets import controls, ui
from dashboard.wording.formats import count, percent
from dashboard.wording.terms import round_name
from engine.campaign import Campaign, Round, Status


def waiting(campaign: Campaign, now: Status) -> None:
    for round in (r for r in now.sends if r.pending):
        name = round_name(now, round.number)
        if not round.recorded:
            st.info(f"{name}: waiting for the results of {count(round.pending, 'customer')}.")
            continue
        text = f"{name} has {percent(round.recorded / round.size)} of its results, with {count(round.pending)} pending."
        with st.container(horizontal=True, vertical_alignment="center"):
            if round.counts:
                st.info(text)
            else:
                st.warning(f"{text} It counts once each group has nine in ten, or once you close it.")
            _close_button(campaign, now, round)


def undo_button(campaign: Campaign, now: Status) -> None:
    if not now.undoable:
        return
    for note in now.state.recordings[-1].notes:
        st.warning(ui.text(note))
    with st.container(horizontal=True, vertical_alignment="center"):
        st.caption(f"Last change: {ui.text(now.undoable)}.", width="content")
        question = f"This takes back {now.undoable}, with all that it changed."
        answers = {"Take it back": lambda shown: f"Took back {shown.undo()}."}
        controls.confirmed(campaign, now, "Undo", question, answers, **controls.UNDO)


def _close_button(campaign: Campaign, now: Status, round: Round) -> None:
    def close(zero: bool, shown: Campaign) -> str:
        return f"Closed {shown.close(round.number, absent_is_zero=zero)}."

    nothing = "They bought nothing" if now.design.money().sign > 0 else "They count as zero"
    question = f"If no more results will come, what of the {count(round.pending, 'customer')} without one?"
    answers = {nothing: partial(close, True), "Unknown: leave them out": partial(close, False)}
    controls.confirmed(campaign, now, "Close the round", question, answers, round.id)
