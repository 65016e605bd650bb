import streamlit as st

from dashboard import example, findings, formats, ui, work
from dashboard.charts import evaluation as charts
from dashboard.tables import text_table
from dashboard.uploads import results_upload
from engine.evaluation.result import Evaluation

ICONS = {
    "ok": ":green[:material/check_circle:]",
    "warning": ":orange[:material/warning:]",
    "failed": ":red[:material/error:]",
}

st.title("Results")
campaign = ui.campaign()
example.follow(campaign)
now = campaign.now()
if not now.stored.rounds:
    ui.empty("Nothing has been sent yet. Commit a batch, send it, and bring its results here.", "batch", "Go to Batch")

pending = sum(r.pending for r in now.stored.rounds)
if pending:
    st.info(f"Waiting for the results of {formats.count(pending, 'customer')}.")
example.simulate_button(campaign)
summary = st.container()
if any(r.kind != "past" for r in now.stored.rounds):
    with st.expander("Upload results" if pending else "Correct or undo results", expanded=pending > 0):
        results_upload(campaign)
if not campaign.now().results:
    st.stop()

evaluation: Evaluation = work.computed(campaign, "Working out the results", "evaluate")
binary, advice = evaluation.binary, evaluation.advice
with summary.container(border=True):
    st.markdown(f"**{ui.text(findings.answer(evaluation))}**")
    st.markdown(ui.text(findings.advice(evaluation)))
    if not evaluation.incomplete:
        with st.container(horizontal=True):
            if not advice.stop:
                ui.next_step("batch", "Choose the next batch")
            ui.next_step("target", "See whom to target", primary=advice.stop and not pending)

if evaluation.effect.known:
    row = st.container(horizontal=True)
    for label, value, span in findings.headline_figures(evaluation):
        with row.container(border=True, width=200, gap=None):
            st.metric(label, value)
            st.caption(span)
    st.caption(f"Measured {formats.lift_unit(binary)}, with 95% ranges. {findings.GAIN}")
    uplift, qini, deciles = st.tabs(["Lift in the top share", "Total gain (Qini curve)", "Lift by tenth"])
    with uplift:
        ui.chart(charts.uplift_curve(evaluation.curve, binary), "The offer's lift in each top share of the ranking")
    with qini:
        ui.chart(charts.qini_curve(evaluation.qini, binary), "The total gain from targeting each top share")
    with deciles:
        ui.chart(charts.decile_bars(evaluation.deciles, binary), "The offer's lift in each tenth of the ranking")
    st.caption(findings.UNSEEN)

    st.subheader("From round to round")
    st.caption(
        f"The model's own forecasts, in {formats.lift_unit(binary)}. It has settled when its top stops changing."
    )
    text_table(findings.history(evaluation))

st.subheader("Checks")
for check, status, text in evaluation.checks.itertuples(index=False):
    st.markdown(f"{ICONS[status]} **{check}.** {ui.text(text)}")
