"""The list of past comparisons. Each has its own address."""

import time
from collections.abc import Collection, Mapping

import streamlit as st

from dashboard.widgets import ui
from dashboard.wording import benchmarks as wording
from dashboard.wording.formats import count, percent
from engine.acquisition import STRATEGIES
from engine.benchmark import history
from engine.benchmark.catalogue import Catalogue
from engine.benchmark.grid import PROTOCOLS
from engine.benchmark.history import Comparison
from engine.benchmark.methods import compared

PARAMETER = "comparison"  # of the address
PAGE_SIZE = 8


def show(kept: Mapping[str, Comparison], catalogue: Catalogue, running: Collection[str]) -> None:
    if not kept:
        return
    with st.expander(f"Your comparisons ({len(kept)})", key="bench past"):
        for one in ui.paged(list(kept.values()), PAGE_SIZE):
            with st.container(horizontal=True, vertical_alignment="center"):
                label = ui.text(_title(one, catalogue))
                st.page_link("views/benchmarks.py", label=label, query_params={PARAMETER: one.id}, width="stretch")
                when = time.strftime("%-d %b %Y, %H:%M UTC", time.gmtime(one.time))
                st.caption("Running" if one.id in running else when, width="content")
                remove = {"on_click": history.remove, "args": (ui.workspace(), one.id), "disabled": one.id in running}
                st.button("Remove", key=f"remove {one.id}", type="tertiary", **remove)  # type: ignore[arg-type]


def _title(one: Comparison, catalogue: Catalogue) -> str:
    grid = one.grid
    data = [catalogue.sources[name].label for name in grid.data if name in catalogue.sources]
    models = [wording.model(name) for name in grid.models if name in compared()]
    ways = [STRATEGIES[name].label.removesuffix(" (recommended)") for name in grid.strategies if name in STRATEGIES]
    how = PROTOCOLS["folds"] if grid.protocol == "folds" else _few(ways)
    sizes = " / ".join(count(size) if size >= 1 else percent(size) for size in grid.budgets)
    return " · ".join([_few(data), _few(models), how, sizes, count(grid.seeds, "seed")])


def _few(names: list[str]) -> str:
    return " and ".join(names) if len(names) < 3 else f"{names[0]} and {len(names) - 1} more"
