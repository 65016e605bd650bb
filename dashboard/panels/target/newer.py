"""The list for customers whom the campaign has not seen, from newer files."""

import pandas as pd
import streamlit as st

from dashboard.panels.files import drafts
from dashboard.panels.files.downloads import file_options, offer_lists
from dashboard.panels.files.mapping import mapped_file
from dashboard.panels.target.lists import PROFIT
from dashboard.widgets import ui
from dashboard.wording import course
from dashboard.wording.formats import joined
from engine import intake
from engine.campaign import Campaign, Status
from engine.evaluation.sample import Estimate

SLOTS = {"customers": "newer customers", "orders": "newer orders"}


def started(now: Status) -> bool:
    return any(slot in now.preferences.drafts for slot in SLOTS.values())


def show(campaign: Campaign, now: Status) -> None:
    st.caption(
        "Upload the same kinds of file as the campaign began with. Its own customers and results stay as they are."
    )
    files, waiting = {}, False
    for purpose, slot in SLOTS.items():
        st.markdown(f"**{slot.capitalize()}**")
        if file := mapped_file(campaign, purpose, slot, slot.capitalize()):
            files[purpose] = file
        waiting |= file is None and bool(drafts.kept(campaign, slot))
    asked = f"score {now.id}"
    if waiting or not files:
        return
    if st.session_state.get(asked) != files:
        st.button("Make their list", type="primary", on_click=st.session_state.update, args=({asked: files},))
    elif facts := drafts.ask(campaign, "Scoring the newer customers", "score", now.state.version, **files):
        _answer(campaign, now, facts, files)


def _answer(campaign: Campaign, now: Status, facts: dict, files: dict) -> None:
    offers, profit = [offer for offer, size in facts["counts"].items() if size], Estimate(**facts["profit"] or {})
    summary = course.summary(now.design, facts["counts"], profit, facts["spend"])
    st.markdown(ui.text(joined(summary, not offers and facts["reason"])))
    if facts["shifts"]:
        shifts = "".join(f"\n- {ui.text(shift)}" for shift in facts["shifts"])
        st.warning(f"These customers clearly differ from the campaign's own, so the profit is less sure.\n{shifts}")
    st.caption(course.left_out(facts["left_out"]))

    def make(fresh: Campaign) -> pd.DataFrame:
        return intake.scored_list(fresh, facts["sends"], **files)

    if offers:
        with st.container(horizontal=True, vertical_alignment="center"):
            if (column := now.preferences.lists.column) and column not in facts["columns"]:
                st.error(f"Lists name customers by {ui.text(column)}, which these files lack.")
            else:
                offer_lists(campaign, "Download their list", "newer customers", make, offers, True, PROFIT)
            file_options(campaign, "newer", PROFIT)
