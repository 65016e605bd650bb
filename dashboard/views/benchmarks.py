"""Compare methods: choose a benchmark, run it in the background, and read the results as they fill in."""

import streamlit as st

from dashboard.panels.benchmarks import comparison, form, money, past, running
from dashboard.serving import is_demo
from dashboard.widgets import ui
from engine.benchmark import history
from engine.benchmark.catalogue import Catalogue
from engine.benchmark.presets import PRESETS, QUICK

OWN = "own"

st.title("Benchmarks")
st.write("See which methods learn most from few customers, on simulations, public trials or a trial of your own.")
workspace = ui.workspace()
catalogue, kept, active = Catalogue(workspace), history.comparisons(workspace), running.active()
labels = {money.NAME: money.LABEL} | {name: preset.label for name, preset in PRESETS.items()}
labels[OWN] = "Choose data and methods yourself"
if is_demo():
    labels = {QUICK: labels[QUICK]}

# The address says what is open: a preset, a past comparison or a new one. Without one, the page is as it was left.
opened = (
    st.query_params.get(past.PARAMETER) or st.session_state.get("bench opened") or next(iter([*active, *kept, QUICK]))
)
if opened not in {*labels, *kept}:
    st.info("That comparison is no longer here: it was removed, or the campaign that it ran on was deleted.")
    opened = QUICK
st.query_params[past.PARAMETER] = st.session_state["bench opened"] = opened
choice = st.session_state["bench preset"] = OWN if opened in kept else opened


def open_benchmark(name: str | None = None) -> None:
    st.query_params[past.PARAMETER] = name or st.session_state["bench preset"]


with st.container(horizontal=True, vertical_alignment="bottom"):
    st.selectbox("Benchmark", labels, format_func=labels.__getitem__, key="bench preset", on_change=open_benchmark)
    if choice != OWN and not is_demo():
        st.button("Use my own trial", icon=":material/upload:", on_click=open_benchmark, args=(OWN,))
past.show(kept, catalogue, active)

if choice == money.NAME:
    money.show()
    st.stop()
if choice == OWN:
    grid = form.choose_grid(catalogue, kept.get(opened))
    is_kept = opened in kept and grid == kept[opened].grid
    benchmark = running.controls([grid], opened if is_kept else None, "Your comparison")
else:
    st.caption(PRESETS[choice].about + (" Install Liftplan to run the other benchmarks." if is_demo() else ""))
    benchmark = running.controls(list(PRESETS[choice].grids), choice, labels[choice])
under_way = opened in running.active()


@st.fragment(run_every=max(2, len(benchmark.cells) / 100) if under_way else None)  # large tables take a while
def show_results() -> None:
    with ui.errors():
        comparison.show(benchmark.afresh() if under_way else benchmark)


show_results()
