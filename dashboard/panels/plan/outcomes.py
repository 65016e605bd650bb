"""What counts: the main outcome, and the guardrails."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import streamlit as st

from dashboard.panels.costs import FIELD, amount
from dashboard.widgets import ui
from dashboard.widgets.controls import bound
from dashboard.widgets.entries import entries
from dashboard.wording.terms import KINDS, MEASURES, Terms
from engine.campaign import Campaign, Status, as_of
from engine.design.checks import MAX_NAME
from engine.design.outcomes import FROM_ORDERS, LONGEST_WINDOW, OPTED_OUT, Outcome

BETTER = {"higher": "Higher", "lower": "Lower"}
OTHER = ""  # the choice that asks for a name, which no outcome can have
UNSETTLED = "Set by the first results"


def main_outcome(campaign: Campaign, now: Status) -> None:
    outcome, naming = now.design.outcome, f"naming an outcome {now.id}"

    def change(**fields: Any) -> None:
        current = campaign.status().design.outcome or Outcome("bought", FROM_ORDERS["bought"])
        undoable = len(campaign.status().state.recordings)
        campaign.configure(outcome=replace(current, **fields))
        for measured_again in campaign.status().state.recordings[undoable:]:
            st.session_state.confirmation = ui.text(" ".join(measured_again.notes))

    def measure(name: str | None) -> None:
        st.session_state[naming] = name == OTHER
        if name and not (outcome and name == outcome.name):
            change(name=name, kind=FROM_ORDERS.get(name), better="higher")

    recorded = [*filter(None, [outcome and outcome.name]), *(name for r in now.rounds for name in r.results)]
    watched = {rail.name for rail in now.design.watched}
    names = MEASURES | {name: name for name in recorded if name not in {*MEASURES, *watched}}
    names[OTHER] = "Something else, such as churn"
    chosen = OTHER if st.session_state.get(naming) else outcome and outcome.name
    with st.container(horizontal=True, vertical_alignment="bottom"):
        look: dict[str, Any] = {"options": names, "format_func": names.get, "placeholder": UNSETTLED, "width": 260}
        bound(st.selectbox, "Measure", chosen, measure, index=0 if outcome else None, **look)
        limits: dict[str, Any] = {"min_value": 1, "max_value": LONGEST_WINDOW, "width": FIELD}
        bound(
            st.number_input,
            "Window (days after the send)",
            now.design.window,
            lambda days: change(window=days),
            **limits,
        )
        if outcome and chosen not in (*MEASURES, OTHER):
            _kind_and_direction(outcome, change, "main")
    if chosen == OTHER:
        with ui.errors():
            if named := _new_outcome("Measure this", "churn", "higher", now):
                as_of(campaign, now).configure(outcome=named)
                st.session_state[naming] = False
                st.rerun()


def guardrails(campaign: Campaign, now: Status) -> None:
    design, terms = now.design, Terms(now.design)
    st.caption(
        "If an offer clearly worsens one of these, that is said beside the recommendation. One with a cost is taken "
        "off every profit. Opt-outs are always watched; any other needs a column of its name in your results."
    )
    if (opt_outs := design.opt_outs) and opt_outs.name == OPTED_OUT:  # under another name, it is listed below

        def price(cost: float) -> None:
            others = [rail for rail in campaign.status().design.guardrails if rail.name != OPTED_OUT]
            campaign.configure(guardrails=[*others, *([replace(opt_outs, cost=cost)] if cost else [])])

        hint = "What a customer who unsubscribes would have earned."
        amount(terms, "Cost of an opt-out", opt_outs.cost, price, help=hint)
    for entry in (entry for entry in entries(campaign, now, "guardrails") if entry.value.name != OPTED_OUT):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            st.markdown(f"**{ui.text(entry.value.name)}**", width=FIELD)
            _kind_and_direction(entry.value, entry.change, entry.key)
            amount(terms, "Cost of each", entry.value.cost, entry.saver("cost"), entry.key, width=150)
            entry.remove_button()
    with ui.errors():
        if named := _new_outcome("Add this guardrail", "returned", "lower", now):
            as_of(campaign, now).configure(guardrails=[*design.guardrails, named])
            st.rerun()


def _kind_and_direction(outcome: Outcome, change: Callable[..., None], key: str) -> None:
    look = {"options": KINDS, "format_func": KINDS.get, "placeholder": UNSETTLED, "index": 0 if outcome.kind else None}
    bound(st.selectbox, "It is", outcome.kind, lambda kind: change(kind=kind), key, width=150, **look)
    look = {"options": BETTER, "format_func": BETTER.get}
    bound(st.selectbox, "Better when", outcome.better, lambda way: change(better=way), key, width=150, **look)


def _new_outcome(button: str, example: str, better: str, now: Status) -> Outcome | None:
    """A form, since a half-declared outcome must never be saved over results."""
    key = f"{button} {now.id} {len(now.design.guardrails)}"
    with st.form(key, border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Its name in your results", max_chars=MAX_NAME, placeholder=example, width=FIELD)
        kind: Any = st.selectbox("It is", KINDS, format_func=KINDS.__getitem__, width=150)
        way: Any = st.selectbox("Better when", BETTER, list(BETTER).index(better), BETTER.__getitem__, width=150)
        return Outcome(name, kind, now.design.window, way) if st.form_submit_button(button) else None
