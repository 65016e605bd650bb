"""What the test has measured so far, and whether to go on."""

import streamlit as st

from dashboard.charts import evaluation as charts
from dashboard.panels import example, recorded, responders
from dashboard.panels.files.uploads import results_upload
from dashboard.widgets import ui, work
from dashboard.wording import accounts, answers
from dashboard.wording.terms import Terms
from engine.evaluation.decision import Verdict
from engine.evaluation.result import Evaluation

ICONS = {
    "ok": ":green[:material/check_circle:]",
    "warning": ":orange[:material/warning:]",
    "failed": ":red[:material/error:]",
}

st.title("Results")
campaign = ui.campaign()
example.follow(campaign)
now = campaign.status()
if not now.rounds:
    ui.empty("Nothing has been sent yet. Commit a batch, send it, and bring its results here.", "batch", "Go to Batch")

recorded.waiting(campaign, now)
example.simulate_button(campaign)
summary = st.container()
if now.sends:
    results_upload(campaign, now)
recorded.undo_button(campaign, now)
if not any(r.counts for r in now.experiments):  # the first results to arrive are seldom typical, so none is shown
    st.stop()

evaluation: Evaluation = work.computed(campaign, "Working out the results", "evaluate")
deciding = not (evaluation.incomplete or evaluation.obstacle or now.rollouts)
another = work.computed(campaign, "Pricing another round", "next_round") if deciding else None
terms, checks = Terms(now.design), evaluation.checks
trusted = (checks["status"] != "failed").all()

with summary.container(border=True):
    headline, figures = answers.overall(evaluation)
    st.subheader(ui.text(headline))
    st.markdown(ui.text(figures))
    for text in checks.query("status == 'warning' and check != 'Results in'")["text"]:
        st.warning(ui.text(text))
    go_on, advice = answers.advice(evaluation, another)
    if trusted and not now.rollouts:
        st.markdown(ui.text(advice))
    if trusted and not evaluation.incomplete:
        with st.container(horizontal=True):
            if go_on and not evaluation.finished and not now.rollouts:
                ui.next_step("batch", "Choose the next batch")
            ui.next_step("target", "See whom to target", primary=evaluation.finished or not go_on)
            if evaluation.finished and (go_on or (another is None and evaluation.verdict == Verdict.UNSURE)):
                ui.next_step("plan", "Plan more rounds", primary=False)
    st.caption(f"{ui.text(answers.measured(now))} You can correct that on Plan.")

if trusted and any(effect.known for effect in evaluation.effects):
    st.subheader("Against the hold-out")
    picture, tables = st.columns([2, 3], gap="large")
    with picture:
        ui.chart(charts.group_bars(evaluation.lifts, terms), "The outcome without an offer, and with each")
    with tables:
        ui.table(accounts.lifts(evaluation))
        st.caption(f"In {ui.text(terms.unit)}.")
    if len(now.design.offers) > 1:
        with st.expander("One offer against another"):
            ui.table(accounts.differences(evaluation))
    if not (others := answers.other_outcomes(evaluation)).empty:
        with st.expander("Guardrails, and what else was measured", bool(evaluation.guardrails["worsened"].any())):
            ui.table(others)
    if shown := responders.segments(now, evaluation):
        responders.ranking(now, shown)

passed = int((checks["status"] == "ok").sum())
with st.expander(f"Raw counts and checks: {passed} of {len(checks)} passed", expanded=not trusted):
    ui.table(accounts.arms(evaluation))
    for check, status, text in checks.itertuples(index=False):
        st.markdown(f"{ICONS[status]} **{check}.** {ui.text(text)}")
