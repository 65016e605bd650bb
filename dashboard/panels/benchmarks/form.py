"""Choosing what to compare."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from dashboard.panels.benchmarks import tables
from dashboard.widgets import ui
from engine.acquisition import STRATEGIES
from engine.benchmark.catalogue import Catalogue
from engine.benchmark.grid import MAX_ROUNDS, MIN_BUDGET, PROTOCOLS, Grid
from engine.benchmark.own import MIN_RESULTS
from engine.models import MODELS
from engine.models.registry import Method

FIRST = Grid(["shop"], ["bayes"], ["optimal", "random"], (400, 1000), seeds=3)
BUDGETS = (100, 200, 300, 400, 600, 1000, 2000, 4000, 8000, 0.01, 0.05, 0.1, 0.2)
HOW = (
    "Rounds: the strategy chooses batch after batch, in a simulation or replayed on a real trial. "
    "K-fold: the models learn from random customers and rank all the others."
)


def kept(name: str) -> dict[str, Any]:
    """Keywords for a widget whose choice survives a visit to another page."""
    return {"key": f"bench {name}", "persist_state": "session"}


def choose_grid(catalogue: Catalogue, last: Mapping[str, Any] | None) -> Grid:
    """The form opens on the `last` comparison that was run."""
    start = Grid(**last) if last else FIRST

    def pick(label: str, methods: Mapping[str, Method], chosen: Sequence[str], **more: Any) -> list[str]:
        default = [name for name in chosen if name in methods]
        return st.multiselect(label, methods, default, lambda name: methods[name].label, **kept(label), **more)

    with st.container(border=True):
        left, right = st.columns(2)
        with left:
            own = f"Your own campaigns appear here once they have {MIN_RESULTS} results."
            data = pick("Data", catalogue.sources, start.data, help=own)
            models = pick("Models", MODELS, start.models)
            budgets = st.multiselect("Budgets", BUDGETS, start.budgets, tables.budget, **kept("budgets"))
        with right:
            place = list(PROTOCOLS).index(start.protocol)
            protocol = st.selectbox("Protocol", PROTOCOLS, place, PROTOCOLS.__getitem__, help=HOW, **kept("protocol"))
            strategies = pick("Strategies", STRATEGIES, start.strategies, disabled=protocol == "folds")
            about = "Repeats, each with its own random split. More give narrower intervals."
            seeds = st.number_input("Seeds", 1, 200, start.seeds, **kept("seeds"), help=about)
        with st.expander("Advanced"):
            settings = _advanced(protocol, start)
    grid = Grid(data, models, strategies, budgets, seeds, protocol, **settings)
    if skipped := grid.skipped():
        with st.expander(f"Pairs that cannot run together: {len(skipped)}"):
            st.markdown("\n".join(f"- {ui.text(reason)}" for reason in skipped))
    return grid


def _advanced(protocol: str, start: Grid) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    if protocol == "rounds":
        settings["rounds"] = st.number_input("Rounds", 1, MAX_ROUNDS, start.rounds, **kept("rounds"))
        label = "Audit share: the part of each round drawn at random"
        settings["audit_share"] = st.slider(label, 0.0, 1.0, float(start.audit_share), 0.05, **kept("audit"))
    elif protocol == "one-shot":
        label = "Customers in the random first wave"
        settings["first_wave"] = st.number_input(label, MIN_BUDGET, None, start.first_wave, 50, **kept("wave"))
    else:
        label = "Folds to run for each seed (0 for all)"
        settings["folds"] = st.number_input(label, 0, None, start.folds, **kept("folds"))
    return settings | {"paper": st.checkbox("Use the papers' own settings", start.paper, **kept("paper"))}
