"""The last step: send to the list, keep a hold-out, and see forecast against actual."""

import streamlit as st

from dashboard.panels import example, rounds
from dashboard.panels.files.downloads import round_lists
from dashboard.widgets import controls, ui
from dashboard.wording import course
from dashboard.wording.formats import count
from dashboard.wording.terms import round_name
from engine.campaign import Campaign, RollOut, Status


def start(campaign: Campaign, now: Status, size: int, cut_off: float | None, include_offered: bool) -> None:
    """For the list of this `size`: the recommended one, or the manager's own `cut_off`."""
    st.subheader("Roll it out")
    st.markdown("Keep a few of the list back at random, and the roll-out itself will show what it earned.")
    key = f"roll-out hold-out {now.id}"

    def roll_out(shown: Campaign) -> str:
        shown.roll_out(cut_off, st.session_state[key] / 100, include_offered=include_offered, by_profit=True)
        return "The roll-out's lists are ready to download, at the top of the page."

    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.number_input("Hold-out, % of the list", 1, 50, 10, width=200, key=key)
        label = f"Roll out {'the recommended' if cut_off is None else 'your'} list of {count(size)}"
        kind = "secondary" if now.rollouts else "primary"
        controls.action(campaign, now, label, roll_out, f"{cut_off} {include_offered}", type=kind)


def card(campaign: Campaign, now: Status, result: RollOut) -> None:
    this = result.round
    text, table = course.roll_out(now.design, result)
    name = round_name(now, this.number)
    with st.container(border=True):
        st.subheader(f"{name} is under way" if this.waiting else name)
        st.markdown(ui.text(text))
        if table is not None:
            ui.table(table)
        round_lists(campaign, this.number, primary=this.waiting and not example.is_example(campaign))
        if not this.waiting:
            return
        with st.container(horizontal=True):
            if example.is_example(campaign):
                example.simulate_button(campaign)
            else:
                ui.next_step("results", "Upload its results", primary=False)
            if not this.sent:
                rounds.cancel_button(campaign, now, this)
