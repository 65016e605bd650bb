"""Compare methods: choose a benchmark, run it in the background, and read the results as they fill in."""

from dataclasses import asdict

import streamlit as st

from dashboard.panels.benchmarks import comparison, tables
from dashboard.panels.benchmarks.form import choose_grid, kept
from dashboard.serving import is_demo
from dashboard.widgets import ui, work
from dashboard.wording.formats import count
from engine.benchmark.catalogue import Catalogue, absent
from engine.benchmark.presets import PRESETS, QUICK
from engine.benchmark.runner import Benchmark
from engine.work import jobs

JOB, OWN = "benchmark", "own"

st.title("Benchmarks")
st.write("See which methods learn most from few customers, on simulations, public trials or your own campaigns.")
workspace = ui.workspace()
last = jobs.latest(workspace, None, JOB)
running = bool(last and last.active)
before: dict = last.arguments if last else {"preset": QUICK}

labels = {name: preset.label for name, preset in PRESETS.items()} | {OWN: "Choose data and methods yourself"}
if is_demo():
    labels = {QUICK: labels[QUICK]}
opening = list(labels).index(before["preset"]) if before["preset"] in labels else 0
choice = st.selectbox("Benchmark", labels, opening, labels.__getitem__, **kept("preset"))
if choice == OWN:
    grids = [choose_grid(Catalogue(workspace), before["grids"][0] if before["preset"] == OWN else None)]
else:
    grids = list(PRESETS[choice].grids)
    st.caption(PRESETS[choice].about + (" Install Liftplan to run the other benchmarks." if is_demo() else ""))

if running or before["preset"] == choice:
    work.follow(None, JOB, block=False)
benchmark = Benchmark(workspace, grids)

if benchmark.left and not running:
    for files in benchmark.catalogue.missing(benchmark.data):
        if not files.addresses:
            st.warning(ui.text(absent(files)))
    left, workers = len(benchmark.left), 1 if is_demo() else None
    megabytes = sum(files.megabytes for files in benchmark.downloads())
    states = set(benchmark.results()["state"])
    verb = "Run" if states == {"waiting"} else "Resume" if "waiting" in states else "Retry failed runs"
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(f"Download {megabytes:,} MB and run" if megabytes else verb, type="primary"):
            arguments = {"grids": [asdict(grid) for grid in grids], "preset": choice, "workers": workers}
            title = "Your comparison" if choice == OWN else labels[choice]
            work.start(None, JOB, title, "engine.benchmark.runner:job", **arguments)
            st.rerun()
        st.write(
            f"{count(left)} of {count(len(benchmark.cells), 'run')} to do: "
            f"{tables.duration(benchmark.estimate(workers))}. You can leave this page meanwhile."
        )


@st.fragment(run_every=max(2, len(benchmark.cells) / 100) if running else None)  # large tables take a while
def show_results() -> None:
    with ui.errors():
        comparison.show(Benchmark(workspace, grids) if running else benchmark)


show_results()
