"""The verdict, what it is worth, and the list to send to."""

from functools import partial

import pandas as pd
import streamlit as st

from dashboard.charts.evaluation import profit_curve
from dashboard.panels import conditions, costs, example, past, rollouts
from dashboard.panels.files.downloads import FORECAST, file_options, list_button
from dashboard.widgets import ui, work
from dashboard.wording import answers, formats
from dashboard.wording.report import render
from engine.evaluation.decision import Verdict
from engine.evaluation.result import Evaluation

st.title("Target")
campaign = ui.campaign()
example.follow(campaign)
now = campaign.status()
if not now.results:
    step = ("results", "Go to Results") if now.rounds else ("batch", "Go to Batch")
    ui.empty("Whom to target is worked out from a test's results, and there are none yet.", *step)


def download(label: str, share: float, primary: bool = False) -> None:
    list_button(campaign, label, "target list", lambda fresh: fresh.target_list(share), primary, FORECAST)


def target_list(best: pd.DataFrame, evaluation: Evaluation, share: float) -> None:
    st.subheader(f"The target list: {answers.top(share)}")
    write = answers.lift(evaluation)
    ranked = pd.DataFrame({"Rank": best.index + 1, "Customer": best["customer_id"]})
    ranked["Forecast lift"] = best["uplift"].map(write)
    if best["low"].notna().any():
        ranked["Model's 90% range"] = best["low"].map(write) + " to " + best["high"].map(write)
    rank = st.column_config.NumberColumn(alignment="left")
    st.dataframe(ranked, hide_index=True, height=248, column_config={"Rank": rank})
    st.caption(
        f"The {len(best):,} ranked highest, in {answers.unit(evaluation)}. Those who may not be contacted, or whose "
        "result is pending, are never on the list."
    )
    with st.container(horizontal=True, vertical_alignment="center"):
        download("Download the target list", share)
        file_options(campaign, "target", FORECAST)


evaluation: Evaluation = work.computed(campaign, "Working out the results", "evaluate")
best = work.computed(campaign, "Ranking the customers", "best_customers")
decision, profit, noun = evaluation.decision, evaluation.recommended, answers.noun(evaluation)
if now.design.needs_margin:
    st.info("Enter your margin, so that the costs can be weighed against it.")
    costs.worth_form(campaign, now)
    st.stop()

headline, reason = answers.verdict(evaluation)
with st.container(border=True):
    st.subheader(ui.text(headline))
    st.markdown(ui.text(reason))
    if not evaluation.money.entered:
        st.caption("This treats the offer as free. Enter your margin and costs below: they can change the verdict.")
    for trial in now.experiments:
        if trial.kind == "past" and not evaluation.representative:
            past.sample_box(campaign, trial)
    with st.container(horizontal=True, vertical_alignment="center"):
        if now.rolling_out:
            st.markdown("A roll-out is under way: [see its lists](#roll-out).", width="content")
        elif decision.share:
            download("Download this list", decision.share, primary=True)
        elif decision.verdict == Verdict.UNSURE and not evaluation.advice.stop:
            ui.next_step(*(("results", "Go to Results") if evaluation.pending else ("batch", "Choose the next batch")))
        elif decision.verdict == Verdict.UNSURE and now.results < now.customers:
            ui.next_step("plan", "Plan more rounds")
        st.download_button(
            "Download the report",
            partial(render, campaign),
            ui.file_name(campaign, "report", "html"),
            on_click="ignore",
            icon=":material/description:",
        )

st.subheader("What it is worth")
costs.worth_form(campaign, now)
costs.offers_form(campaign, now, editable=False)
chart = st.container()
suggested = profit.share or min(0.2, profit.limit or 1)
usual = max(1, round(100 * suggested))
key = f"cut-off {campaign.id} {usual}"  # the slider follows the verdict when that moves
percent = st.slider("Share of customers to target", 1, 100, usual, format="%d%%", key=key, persist_state="session")
share = suggested if percent == usual else percent / 100
if share > profit.limit:
    st.warning(f"Your spending cap covers only the top {formats.percent(profit.limit)}.")
if evaluation.effect.known:
    with chart:
        figure = profit_curve(profit, answers.profit_name(evaluation), answers.best_name(evaluation), share)
        ui.chart(figure, "Profit against the share of customers targeted, with the best cut-off marked")
        if 0 < profit.share < 1:
            st.caption(answers.LUCK)
    ui.table(answers.options(campaign, evaluation, share))
    if not evaluation.representative:
        st.caption("These figures are for the tested customers only.")
    with st.expander("Compare with your current rule"):
        conditions.editor(campaign, now, "rule", "Add a condition")

if not now.rolling_out:  # or the list is already out
    target_list(best, evaluation, share)
rollouts.show(campaign, evaluation, share)

if evaluation.effect.known:
    st.subheader("Who responds")
    st.caption(f"Lifts are in {answers.unit(evaluation)}.")
    ui.table(answers.segments(evaluation))
    # Drawn only once opened: these tables would slow every move of a cost or the cut-off.
    if len(evaluation.drivers) and (box := st.expander("What drives the ranking", on_change="rerun")).open:
        box.caption(answers.DRIVERS)
        kinds = evaluation.drivers["kind"].unique()
        for column, kind in zip(box.columns(len(kinds), gap="large"), kinds, strict=True):
            with column:
                ui.table(answers.drivers(evaluation, kind))
