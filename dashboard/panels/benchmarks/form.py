"""Choosing what to compare."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from dashboard.panels.benchmarks import trial
from dashboard.widgets import ui
from dashboard.wording import benchmarks as wording
from engine.acquisition import STRATEGIES
from engine.benchmark.catalogue import Catalogue
from engine.benchmark.dataset import room
from engine.benchmark.grid import MAX_ROUNDS, MIN_BUDGET, PROTOCOLS, Grid
from engine.benchmark.history import Comparison
from engine.benchmark.methods import PEERS, compared
from engine.benchmark.own import MIN_RESULTS
from engine.models.registry import Method

FIRST = Grid(["shop"], ["bayes", *PEERS], ["optimal"], (400, 1000), seeds=3, audit_share=None)
BUDGETS = (50, 100, 200, 300, 400, 600, 1000, 2000, 4000, 8000, 0.01, 0.05, 0.1, 0.2)
HOW = (
    "Rounds: the strategy chooses batch after batch, in a simulation or replayed on a real trial. "
    "K-fold: the models learn from random customers and rank all the others."
)


@dataclass(frozen=True)
class Form:
    start: Grid
    name: str  # of its set of widgets

    def kept(self, field: str) -> dict[str, Any]:
        """Keywords for a widget whose choice survives a visit to another page."""
        return {"key": f"bench {field} {self.name}".strip(), "persist_state": "session"}

    def pick(self, label: str, methods: Mapping[str, Method], chosen: Sequence[str], **more: Any) -> list[str]:
        default = [name for name in chosen if name in methods]
        more |= self.kept(label)
        return st.multiselect(label, methods, default, lambda name: methods[name].label, wrap=True, **more)


def choose_grid(catalogue: Catalogue, opened: Comparison | None) -> Grid:
    form = Form(opened.grid, _visit(opened.id)) if opened else Form(FIRST, "")
    start = form.start
    if loaded := trial.upload(expanded=not opened):
        _choose_trial(form, Catalogue(ui.workspace()), loaded)
    with st.container(border=True):
        left, right = st.columns(2)
        with left:
            own = f"Your own campaigns appear here once they have {MIN_RESULTS} results."
            data = form.pick("Data", catalogue.sources, start.data, help=own)
            peers = "A peer learns from random customers, as after an A/B test."
            models = form.pick("Models", compared(), start.models, help=peers)
            budgets = st.multiselect(
                "Budgets", BUDGETS, start.budgets, wording.budget, wrap=True, **form.kept("budgets")
            )
        with right:
            place, label = list(PROTOCOLS).index(start.protocol), PROTOCOLS.__getitem__
            protocol = st.selectbox("Protocol", PROTOCOLS, place, label, help=HOW, **form.kept("protocol"))
            strategies = form.pick("Strategies", STRATEGIES, start.strategies, disabled=protocol == "folds")
            about = "Repeats, each with its own random split. More give narrower intervals."
            seeds = st.number_input("Seeds", 1, 200, start.seeds, **form.kept("seeds"), help=about)
        with st.expander("Advanced"):
            settings = _advanced(form, protocol)
    grid = Grid(data, models, strategies, sorted(budgets, key=BUDGETS.index), seeds, protocol, **settings)
    if skipped := grid.skipped():
        with st.expander(f"Pairs that cannot run together: {len(skipped)}"):
            st.markdown("\n".join(f"- {ui.text(reason)}" for reason in skipped))
    return grid


def _visit(comparison: str) -> str:
    """A new name each time that another comparison is opened: it shows as it was kept, not as it was last edited."""
    if st.session_state.get("bench form", [None])[0] != comparison:
        st.session_state["bench form"] = comparison, secrets.token_hex(4)
    return st.session_state["bench form"][1]


def _choose_trial(form: Form, catalogue: Catalogue, name: str) -> None:
    """Put a trial that was just loaded in the form, with the two largest budgets that fit it."""
    if name not in catalogue.sources:
        st.warning(f"The trial was loaded, but it has fewer than {MIN_RESULTS} results: too few to compare methods on.")
        return
    most = min(room(catalogue.customers(name), catalogue.source(name).test_share), 2000)
    st.session_state[form.kept("Data")["key"]] = [name]
    st.session_state[form.kept("budgets")["key"]] = [size for size in BUDGETS if 1 <= size <= most][-2:]
    ui.announce("The trial is loaded, and chosen as the data.")


def _advanced(form: Form, protocol: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    start = form.start
    if protocol == "rounds":
        settings["rounds"] = st.number_input("Rounds", 1, MAX_ROUNDS, start.rounds, **form.kept("rounds"))
        settings["audit_share"] = st.number_input(
            "Audit share: the part of each round drawn at random",
            0.0,
            1.0,
            None if start.audit_share is None else float(start.audit_share),
            0.05,
            placeholder="As in a live campaign",
            **form.kept("audit"),
        )
    elif protocol == "one-shot":
        label = "Customers in the random first wave"
        settings["first_wave"] = st.number_input(label, MIN_BUDGET, None, start.first_wave, 50, **form.kept("wave"))
    else:
        label = "Folds to run for each seed (0 for all)"
        settings["folds"] = st.number_input(label, 0, None, start.folds, **form.kept("folds"))
    return settings | {"paper": st.checkbox("Use the papers' own settings", start.paper, **form.kept("paper"))}
