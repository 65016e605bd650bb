"""The benchmark in money: choose markets, run them in the background, and read the results as they fill in."""

from typing import Any

import streamlit as st

from dashboard.charts.money import profit_shares
from dashboard.panels.benchmarks.running import KEY
from dashboard.widgets import ui, work
from dashboard.wording import money as wording
from dashboard.wording.benchmarks import duration
from dashboard.wording.formats import count
from engine.benchmark.money import summary
from engine.benchmark.money.markets import APART, CUSTOMERS, MARKETS
from engine.benchmark.money.methods import MAIN, WAYS
from engine.benchmark.money.runner import MOST_SEEDS, OFFERS, SEEDS, MoneyBenchmark
from engine.work import jobs

NAME, LABEL = "money", "Money earned, against an A/B test with machine learning"


def show() -> None:
    st.caption(
        f"Whole campaigns of {OFFERS:,} offers on markets of {CUSTOMERS:,} customers whose true response is known. "
        "The peers send as many offers in a 50/50 test, and then send where their forecast profit is positive."
    )
    last = jobs.latest(ui.workspace(), None, KEY + NAME)
    running = bool(last and last.active)
    options = _options(last.arguments if last else {"markets": APART, "methods": MAIN, "seeds": SEEDS}, running)
    work.follow(None, KEY + NAME, block=False)
    benchmark = MoneyBenchmark(ui.workspace(), **options)
    if not running:
        _start(benchmark, options)

    @st.fragment(run_every=3 if running else None)
    def results() -> None:
        _results(MoneyBenchmark(ui.workspace(), **options) if running else benchmark)

    results()


def _options(before: dict[str, Any], running: bool) -> dict[str, Any]:
    def label(name: str) -> str:
        return MARKETS[name].label + ("" if name in APART else " (used in tuning)")

    with st.expander("Markets and repeats"):
        known = [name for name in before["markets"] if name in MARKETS]
        markets = st.multiselect("Markets", list(MARKETS), known, label, disabled=running)
        seeds = st.number_input("Repeats", 1, MOST_SEEDS, before["seeds"], disabled=running, width=180)
        hint = "A follow-up that learns from the first campaign, when the effect stays, vanishes or flips."
        again = st.checkbox("Run each campaign again", len(before["methods"]) > len(MAIN), help=hint, disabled=running)
    return {"markets": markets, "methods": list(WAYS if again else MAIN), "seeds": seeds}


def _start(benchmark: MoneyBenchmark, options: dict[str, Any]) -> None:
    for reason in benchmark.skipped:
        st.info(f"Left out. {ui.text(reason)}")
    if not options["markets"]:
        st.info("Choose at least one market.")
    if not (benchmark.left or benchmark.downloads):
        return
    megabytes, left = sum(files.megabytes for files in benchmark.downloads), len(benchmark.left)
    verb = f"Download {megabytes:,} MB and run" if megabytes else "Run" if left == benchmark.runs else "Resume"
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(verb, type="primary"):
            work.start(None, KEY + NAME, "Money earned", "engine.benchmark.money.runner:job", **options)
            st.rerun()
        time = duration(benchmark.estimate())
        st.write(f"{count(left)} of {count(benchmark.runs, 'run')} to do: {time}. You can leave this page meanwhile.")


def _results(benchmark: MoneyBenchmark) -> None:
    results = benchmark.results()
    for failure in wording.failures(results):
        st.error(ui.text(failure))
    if results["share"].isna().all():
        return
    shares = summary.shares(results)
    st.markdown(" ".join(wording.sentences(summary.headline(results))))
    ui.chart(profit_shares(shares), "Each method's share of the best possible profit, market by market")
    for title, table in wording.tables(shares).items():
        st.subheader(title)
        ui.table(table)
    st.caption(wording.KEY)
    st.download_button("Download every run", results.to_csv(index=False), "money.csv", icon=":material/download:")
