"""What the test has measured so far, and whether to go on."""

import streamlit as st

from dashboard.charts import evaluation as charts
from dashboard.panels import example, recorded
from dashboard.panels.files.uploads import results_upload
from dashboard.widgets import ui, work
from dashboard.wording import answers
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

pending = now.pending
recorded.waiting(campaign, now)
example.simulate_button(campaign)
summary = st.container()
if now.sends:
    results_upload(campaign, now)
recorded.undo_button(campaign, now)
if not campaign.status().results:
    st.stop()

evaluation: Evaluation = work.computed(campaign, "Working out the results", "evaluate")
advice, noun, unit = evaluation.advice, answers.noun(evaluation), answers.unit(evaluation)
with summary.container(border=True):
    headline, figures = answers.answer(evaluation)
    st.subheader(headline)
    st.markdown(ui.text(figures))
    st.markdown(ui.text(answers.advice(evaluation)))
    if not evaluation.incomplete:
        with st.container(horizontal=True):
            if not advice.stop:
                ui.next_step("batch", "Choose the next batch")
            ui.next_step("target", "See whom to target", primary=advice.stop and not pending)
            if advice.stop and evaluation.verdict == Verdict.UNSURE and now.results < now.customers:
                ui.next_step("plan", "Plan more rounds", primary=False)

if evaluation.effect.known:
    st.subheader(unit.capitalize())
    ui.cards(*answers.headline_figures(evaluation))
    st.caption(f"Measured against the hold-out, with 95% ranges. {answers.GAIN}")
    uplift, qini, deciles = st.tabs(["Lift in the top share", "Total gain (Qini curve)", "Lift by tenth"])
    with uplift:
        ui.chart(charts.uplift_curve(evaluation.curve, noun), "The offer's lift in each top share of the ranking")
    with qini:
        ui.chart(charts.qini_curve(evaluation.qini, noun), "The total gain from targeting each top share")
    with deciles:
        ui.chart(charts.decile_bars(evaluation.deciles, noun), "The offer's lift in each tenth of the ranking")
    st.caption(answers.UNSEEN)

    st.subheader("From round to round")
    st.caption(f"The model's own forecasts, in {unit}. It has settled when its top 20% stops changing.")
    ui.table(answers.history(evaluation))

st.subheader("Checks")
for check, status, text in evaluation.checks.itertuples(index=False):
    st.markdown(f"{ICONS[status]} **{check}.** {ui.text(text)}")
