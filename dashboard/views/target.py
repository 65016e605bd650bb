import pandas as pd
import streamlit as st

from dashboard import example, findings, formats, rollouts, ui, work
from dashboard.charts.evaluation import profit_curve
from dashboard.costs import money_form, rule_form
from dashboard.downloads import list_downloads
from dashboard.report import render
from dashboard.tables import text_table
from engine.campaign import Campaign
from engine.evaluation.decision import Verdict
from engine.evaluation.result import Evaluation

st.title("Target")
campaign = ui.campaign()
example.follow(campaign)
if not campaign.now().results:
    ui.empty("Whom to target is worked out from a test's results, and there are none yet.", "results", "Go to Results")

evaluation: Evaluation = work.computed(campaign, "Working out the results", "evaluate")
decision, profit, binary = evaluation.decision, evaluation.recommended, evaluation.binary
headline, reason = findings.verdict(evaluation)
with st.container(border=True):
    st.subheader(ui.text(headline), anchor=False)
    st.markdown(ui.text(reason))
    if not evaluation.money.entered:
        st.caption("This treats the offer as free. Enter your margin and costs below: they can change the verdict.")
    with st.container(horizontal=True):
        if decision.verdict == Verdict.UNSURE and not evaluation.advice.stop:
            ui.next_step(*(("results", "Go to Results") if evaluation.pending else ("batch", "Choose the next batch")))
        st.download_button(
            "Download the report",
            lambda: render(Campaign(campaign.workspace, campaign.id, compute=False)),
            "liftplan-report.html",
            "text/html",
            on_click="ignore",
            icon=":material/description:",
        )

st.subheader("What it is worth")
money_form(campaign, binary, evaluation.revenue)
chart = st.container()
suggested = profit.share or min(0.2, profit.limit or 1)
percent = st.slider("Share of customers to target", 1, 100, max(1, round(100 * suggested)), format="%d%%")
share = suggested if percent == max(1, round(100 * suggested)) else percent / 100
if share > profit.limit:
    st.warning(f"Your spending cap covers only the top {formats.percent(profit.limit)}.")
if evaluation.effect.known:
    with chart:
        figure = profit_curve(profit.curve, findings.profit_name(evaluation), profit.share, profit.best.value, share)
        ui.chart(figure, "Profit against the share of customers targeted, with the best cut-off marked")
    table = st.container()
    st.caption(findings.LUCK + " These figures are for the tested customers only." * (not evaluation.representative))
    with st.expander("Compare with your current rule"):
        rule_form(campaign, evaluation.sample["row"])
    with table:
        text_table(findings.options(campaign, evaluation, share))

st.subheader(f"The target list: the top {formats.percent(share)}")
best = work.computed(campaign, "Ranking the customers", "best_customers")
write = findings.lift(evaluation)
ranked = pd.DataFrame({"Rank": best.index + 1, "Customer": best["customer_id"]})
ranked[f"Forecast {formats.lift_unit(binary)}"] = best["uplift"].map(write)
if best["low"].notna().any():
    ranked["Model's 90% range"] = best["low"].map(write) + " to " + best["high"].map(write)
st.dataframe(ranked, hide_index=True, height=248)
st.caption(
    f"The first {len(best):,}. Those who may not be contacted, or whose result is pending, are never on the list."
)
list_downloads(
    campaign, {"Target list": lambda fresh: fresh.target_list(share)}, "liftplan", {"uplift": "Forecast lift"}
)

rollouts.show(campaign, evaluation, share)

if evaluation.effect.known:
    st.subheader("Who responds")
    text_table(findings.segments(evaluation))
    if len(evaluation.drivers):
        st.caption(findings.DRIVERS)
        kinds = evaluation.drivers["kind"].unique()
        for column, kind in zip(st.columns(len(kinds), gap="large"), kinds, strict=True):
            with column:
                text_table(findings.drivers(evaluation, kind))
