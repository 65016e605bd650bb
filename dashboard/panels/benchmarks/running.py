"""Starting a benchmark and following it. Each has a job of its own, and they take turns."""

from dataclasses import asdict

import streamlit as st

from dashboard.panels.benchmarks import past
from dashboard.serving import is_demo
from dashboard.widgets import ui, work
from dashboard.wording import benchmarks as wording
from dashboard.wording.formats import count
from engine.benchmark import history
from engine.benchmark.catalogue import absent
from engine.benchmark.grid import Grid
from engine.benchmark.runner import Benchmark
from engine.work import jobs

KEY = "benchmark "  # followed by the preset's name or the comparison's id


def active() -> list[str]:
    """The benchmarks that are running or waiting."""
    return [job.key.removeprefix(KEY) for job in jobs.active(ui.workspace()) if job.key.startswith(KEY)]


def controls(grids: list[Grid], name: str | None, title: str) -> Benchmark:
    """The progress, or the button that does what is left. A comparison with no `name` is kept on that click."""
    job = work.follow(None, KEY + name, block=False) if name else None
    benchmark = Benchmark(ui.workspace(), grids)
    if (job and job.active) or (name and not benchmark.left):
        return benchmark
    for files in benchmark.catalogue.missing(benchmark.data):
        if not files.addresses:
            st.warning(ui.text(absent(files)))
    workers = 1 if is_demo() else None
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button(_verb(benchmark), type="primary"):
            name = st.query_params[past.PARAMETER] = name or history.keep(ui.workspace(), grids[0])
            if benchmark.left:
                arguments = {"grids": list(map(asdict, grids)), "reads": benchmark.campaigns, "workers": workers}
                work.start(None, KEY + name, title, "engine.benchmark.runner:job", **arguments)
            st.rerun()
        if benchmark.left:
            st.write(
                f"{count(len(benchmark.left))} of {count(len(benchmark.cells), 'run')} to do: "
                f"{wording.duration(benchmark.estimate(workers))}. You can leave this page meanwhile."
            )
    return benchmark


def _verb(benchmark: Benchmark) -> str:
    states = set(benchmark.results()["state"])
    if states == {"done"}:
        return "Keep this comparison"
    if megabytes := sum(files.megabytes for files in benchmark.downloads()):
        return f"Download {megabytes:,} MB and run"
    return "Run" if states == {"waiting"} else "Resume" if "waiting" in states else "Retry failed runs"
