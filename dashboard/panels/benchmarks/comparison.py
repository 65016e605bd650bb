"""A benchmark's results: the answer, the pictures, then the tables."""

from functools import partial

import pandas as pd
import streamlit as st

from dashboard.charts import benchmarks as charts
from dashboard.widgets import ui
from dashboard.wording import benchmarks as wording
from dashboard.wording.benchmarks import MEASURES
from dashboard.wording.formats import count
from engine.benchmark import summary
from engine.benchmark.runner import Benchmark

INTERVALS = (
    "Brackets and whiskers are 95% intervals. On a real trial they include the trial's own luck. "
    f"A figure without one needs more seeds: at least {summary.MIN_SEEDS}."
)
OTHER_ORDER = (
    "UMGNet-AL here takes uncertain customers who buy widely, as its paper says. Its released code takes the "
    "opposite, so the published figures may belong to another strategy."
)


def show(benchmark: Benchmark) -> None:
    results = benchmark.results()
    names = {name: benchmark.catalogue.source(name).label for name in benchmark.data} | {summary.POOLED: "All together"}
    if len(failed := wording.failures(results)):
        st.warning(f"{count(failed['Runs'].sum(), 'run')} failed. The others are not affected.")
        ui.table(failed.replace({"Data": names}))
    board = benchmark.leaderboard()
    if board.empty:
        return

    data, budget, measure = _view(board, names)
    name = MEASURES[measure][0]
    here = board[(board["data"] == data) & (board["budget"] == budget)]
    ranked = wording.named(summary.ranked(here, measure))
    cells = results[(results["data"] == data) & (results["budget"] == budget)]
    st.subheader(ui.text(_answer(ranked, cells, measure)))
    if lead := wording.against_peers(ranked, cells):
        st.markdown(ui.text(lead))
    curves = wording.named(board[(board["data"] == data) & (board["measure"] == measure)])
    if elsewhere := clear_winners(curves[curves["budget"] != budget], measure):
        st.markdown(ui.text(elsewhere))
    st.caption(f"{MEASURES[measure][1]} {INTERVALS}")
    percent = measure in wording.SHARES
    ui.chart(charts.leaderboard(ranked, name, percent), f"{name} of each method, best first")
    if curves["budget"].nunique() > 1:
        ui.chart(charts.learning_curves(curves, ranked["method"], name, percent), f"{name} by customers tested")
    ui.table(wording.leaderboard(ranked).reset_index())
    with st.expander("Every measure"):
        st.dataframe(wording.leaderboard(pd.concat([ranked, here.drop(ranked.index)])))
    if (here["published"].notna() & (here["protocol"] == "rounds")).any():
        st.caption(OTHER_ORDER)

    if measure in summary.MEASURES and len(ranked) > 1:
        _differences(ranked, cells, measure)
    if board["data"].nunique() > 1:
        st.subheader("Every data set")
        rows = board[(board["budget"] == budget) & (board["measure"] == measure)]
        ui.table(wording.across(rows).rename(names).reset_index())
    with st.container(horizontal=True):
        for name, table in {"leaderboard": board, "runs": results}.items():
            content = partial(summary.to_csv, table)
            st.download_button(f"Download the {name} (CSV)", content, f"benchmark-{name}.csv", on_click="ignore")


def _view(board: pd.DataFrame, names: dict[str, str]) -> tuple[str, float, str]:
    """Which data set, budget and measure to look at, among those with results. New results reset the choice."""
    first, second, third = st.columns([4, 3, 3])
    known = [name for name in names if name in set(board["data"]) - {summary.POOLED}]
    data = first.selectbox("Results on", known, format_func=names.__getitem__)
    rows = board[board["data"] == data]
    budgets = wording.budgets(rows)
    budget = second.selectbox("After testing", list(budgets)[::-1], format_func=budgets.__getitem__)
    rows = rows[rows["budget"] == budget]
    published = set(rows.loc[rows["published"].notna(), "measure"])
    measures = sorted((name for name in MEASURES if name in set(rows["measure"])), key=lambda m: m not in published)
    measure = third.selectbox("Measure", measures, format_func=lambda m: MEASURES[m][0])
    return data, budget, measure


def _answer(ranked: pd.DataFrame, cells: pd.DataFrame, measure: str) -> str:
    best = ranked.iloc[0]
    if measure in wording.SHARES:
        what = (
            "needs {} of the customers that random sampling does"
            if measure == "ess"
            else "has {} of the error at random"
        )
        caveat = "" if best["high"] < 1 or best["low"] > 1 else ", but we cannot tell it from random sampling"
        return f"“{best['method']}” {what.format(wording.estimate(measure, best['value']))}{caveat}."
    if len(ranked) == 1:
        return f"“{best['method']}” scores {best['text']}."
    second = ranked.iloc[1]
    pairs = wording.named(summary.differences(cells, measure, (second["model"], second["strategy"])))
    if (pairs.loc[pairs["method"] == best["method"], "verdict"] == "better").any():
        return f"“{best['method']}” does best, clearly ahead of “{second['method']}”."
    return f"No clear winner at this size: we cannot tell “{best['method']}” from “{second['method']}”."


def clear_winners(rows: pd.DataFrame, measure: str) -> str:
    """The budgets at which the best method's interval is clear of the runner-up's. Methods often meet in the end."""
    sentences = []
    for budget, words in wording.budgets(rows).items():
        two = summary.ranked(rows[rows["budget"] == budget], measure).head(2)
        if len(two) == 2 and two["low"].max(skipna=False) > two["high"].min(skipna=False):
            sentences.append(f"After testing {words}, “{two['method'].iloc[0]}” is clearly ahead.")
    return " ".join(sentences)


def _differences(ranked: pd.DataFrame, cells: pd.DataFrame, measure: str) -> None:
    st.subheader("Head to head, on the same splits")
    methods = {row.method: (row.model, row.strategy) for row in ranked.itertuples()}
    reference = st.selectbox("Compare with", methods)
    ui.table(wording.differences(summary.differences(cells, measure, methods[reference])).reset_index())
