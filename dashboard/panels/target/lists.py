"""The list to send to: its download, its first rows, and a cut-off of the manager's own."""

import pandas as pd
import streamlit as st

from dashboard.charts.profit import profit_curve
from dashboard.panels.files.downloads import offer_lists
from dashboard.widgets import controls, ui
from dashboard.wording import course as words
from dashboard.wording.terms import Terms
from engine.campaign import Campaign, Status, prefer, sendable
from engine.evaluation.courses import Course
from engine.evaluation.recommendation import Recommendation

PROFIT = {"profit": "Forecast profit"}  # a column that these lists alone can have
PREVIEW = 200  # rows


def download(campaign: Campaign, course: Course, label: str, name: str, primary: bool = False) -> None:
    """The very customers whom the page counted, less any who have opted out or been put in a round since."""
    offers = [offer for offer, size in course.counts.items() if size]
    offer_lists(campaign, label, name, lambda fresh: sendable(fresh, course.sends), offers, primary, PROFIT)


def cut_off(campaign: Campaign, now: Status, best: Recommendation) -> float | None:
    """The profit curve, and the share that the manager has chosen in place of the recommended one, if any."""
    chosen, usual = now.preferences.cut_off, round(100 * best.course.share)
    if best.curve["value"].count() > 1:
        figure = profit_curve(best, Terms(now.design), chosen)
        ui.chart(figure, "Profit against the share of customers on the list, with the recommended list marked")

    def choose(percent: int) -> None:
        prefer(campaign, cut_off=None if percent == usual else percent / 100)

    shown = usual if chosen is None else round(100 * chosen)
    controls.bound(st.slider, "Share of customers to send to", shown, choose, min_value=0, max_value=100, format="%d%%")
    if chosen is not None:
        own = best.at(chosen)
        st.markdown(f"**Your cut-off.** {ui.text(words.in_brief(now.design, own))}")
        if not own.affordable:
            st.warning("This list costs more than your spending cap.")
        with st.container(horizontal=True, vertical_alignment="center"):
            if own.size:
                download(campaign, own, "Download your list", f"top {shown} percent")
            st.button("Back to the recommended list", on_click=choose, args=(usual,), type="tertiary")
    return chosen


def preview(course: Course, terms: Terms) -> None:
    head = course.head(PREVIEW)
    table = {"Customer": head["customer_id"]} | ({"Offer": head["offer"]} if len(course.counts) > 1 else {})
    write = (lambda value: terms.money(value, signed=True)) if terms.priced else "{:+.3f}".format
    table[f"{terms.profit_name}, forecast"] = head["profit"].map(write)
    st.dataframe(pd.DataFrame(table), hide_index=True, height=283)
    st.caption(f"The first {len(head):,}, best first. These are the model's forecasts, not measurements.")
