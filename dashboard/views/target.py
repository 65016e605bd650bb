"""Who gets which offer, what that is worth, and the list to send to."""

import streamlit as st

from dashboard.panels import conditions, costs, example, past, responders
from dashboard.panels.files.downloads import file_options
from dashboard.panels.target import lists, newer, rollouts
from dashboard.widgets import ui, work
from dashboard.wording import course
from dashboard.wording.formats import joined
from dashboard.wording.report import Report
from dashboard.wording.terms import Terms
from engine.evaluation.decision import Verdict

st.title("Target")
campaign = ui.campaign()
example.follow(campaign)
now = campaign.status()
if not now.results:
    step = ("results", "Go to Results") if now.rounds else ("batch", "Go to Batch")
    ui.empty("Whom to target is worked out from a test's results, and there are none yet.", *step)

again = f"include offered {now.id}"
include_offered, terms = st.session_state.get(again, False), Terms(now.design)
best = work.computed(campaign, "Working out the list", "recommend", None, include_offered)
evaluation = work.computed(campaign, "Working out the results", "evaluate")
report = Report(now, best, evaluation, [campaign.roll_out_result(r.number) for r in now.rollouts])


def report_button() -> None:
    name = ui.file_name(campaign, "report", "html")
    st.download_button("Download the report", report.html, name, on_click="ignore", icon=":material/description:")


def recommendation() -> None:
    if now.rollouts:
        st.caption("For the customers who are left")
    st.subheader(ui.text(course.headline(best)))
    standing, reason = course.standing(best)
    badge = f":{'green' if best.proved else 'orange'}-badge[{standing}]"
    st.markdown(joined(not best.obstacle and badge, ui.text(reason)))
    if figures := course.figures(now.design, best.course):
        ui.cards(*figures)
    for warning in course.warnings(best):
        st.warning(ui.text(warning))
    if not terms.priced and not best.obstacle:
        st.caption("This treats offers as free. Enter your margin and costs below: they can change the list.")
    for trial in now.past if not best.representative else ():
        past.sample_box(campaign, trial)
    with st.container(horizontal=True, vertical_alignment="center"):
        if best.course.size:
            lists.download(campaign, best.course, "Download the list", "recommended list", best.proved or best.finished)
        if best.incomplete:
            ui.next_step("results", "Go to Results")
        elif not best.proved and not now.design.needs_margin and not now.rollouts:
            step = ("plan", "Plan more rounds") if best.finished else ("batch", "Choose the next batch")
            ui.next_step(*step, primary=not best.finished)
        report_button()
        if best.course.size:
            file_options(campaign, "target", lists.PROFIT)
    included = include_offered and "It includes customers who have already had an offer."
    if note := joined(course.left_out(best.left_out), included):
        st.caption(note)


for result in reversed(report.rollouts):
    rollouts.card(campaign, now, result)
if now.rolling_out:  # the list is already out
    report_button()
else:
    with st.container(border=True):
        recommendation()
    with ui.section("Margin, costs and cap", not terms.priced):
        costs.worth_form(campaign, now)
        costs.offers_form(campaign, now, editable=False)

if not (now.rolling_out or best.obstacle):
    st.subheader("Against the alternatives")
    ui.table(course.alternatives(best))
    st.caption(course.UNSEEN)
    with ui.section("Compare with your own rule", bool(now.design.rule)):
        conditions.editor(campaign, now, "rule", "Add a condition")
    if best.verdict != Verdict.NOBODY:
        st.subheader("A shorter or longer list")
        cut_off = lists.cut_off(campaign, now, best) if best.candidates else None
        chosen = best.course if cut_off is None else best.at(cut_off)
        if now.sends:
            label, hint = "Include customers who have already had an offer", "And those held out of a roll-out."
            st.checkbox(label, key=again, help=hint, persist_state="session")
        if chosen.size:
            if (box := ui.on_demand("Who is on the list")).open:
                with box:
                    lists.preview(chosen, terms)
            rollouts.start(campaign, now, chosen.size, cut_off, include_offered)

if not best.obstacle:
    responders.segments(now, evaluation)
    if (box := ui.on_demand("Make a list for newer customers", newer.started(now))).open:
        with box:
            newer.show(campaign, now)
