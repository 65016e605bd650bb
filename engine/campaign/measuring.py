"""The main outcome: settling it from the first results, and correcting it while results are stored under it."""

from dataclasses import replace

import numpy as np

from engine.campaign.snapshot import Snapshot
from engine.data.measures import check_fit, fits, settled_kind
from engine.design.declared import Design
from engine.design.outcomes import FROM_ORDERS, Outcome
from engine.store.state import Measured, Round, State

MISFIT = "Check that this is the right column or, if the outcome was set wrongly, correct it first."


def settled(design: Design, name: str, values: np.ndarray) -> Design:
    """The design once these results of the main outcome are in. `name` is their column, for an undeclared one."""
    outcome = design.outcome or Outcome(name)
    outcome = replace(outcome, kind=outcome.kind or settled_kind(outcome.name, values))
    check_fit(outcome, values, MISFIT)
    return design.changed(outcome=outcome)


def measuring(rounds: tuple[Round, ...], design: Design) -> tuple[Round, ...]:
    """The rounds, counting their results of this design's main outcome."""
    return tuple(replace(r, main=design.outcome.name if design.outcome else None) for r in rounds)


def redeclared(now: Snapshot, state: State) -> State:
    """`state` has the newly declared outcomes. A name that no result is stored under takes over those that fit it."""
    outcome, rounds, recordings = state.design.outcome, state.rounds, state.recordings
    if outcome is None:
        outcome = now.design.outcome if any(r.results for r in rounds) else None
    elif source := _source(now, outcome):

        def renamed(results: dict[str, Measured]) -> dict[str, Measured]:
            kept = {name: one for name, one in results.items() if name != source or name in FROM_ORDERS}
            return kept | {outcome.name: results[source]} if outcome and source in results else results

        rounds = tuple(replace(r, results=renamed(r.results)) for r in rounds)
        recordings = tuple(replace(one, results={k: renamed(v) for k, v in one.results.items()}) for one in recordings)
        outcome = replace(outcome, kind=outcome.kind or settled_kind(outcome.name, _stored(now, source)))
        check_fit(outcome, _stored(now, source), "Undo those results first, or give the new outcome another name.")
    design = now.design.changed(outcome=outcome, guardrails=()) if outcome != state.design.outcome else state.design
    design = replace(state.design, outcome=design.outcome, margin=design.margin, offers=design.offers)
    for guardrail in design.guardrails:
        check_fit(guardrail, _stored(now, guardrail.name), "Undo those results first.")
    if outcome != now.design.outcome:  # an undo takes back results, never what was declared after them
        recordings = tuple(replace(one, outcome=design.outcome) for one in recordings)
    return replace(state, design=design, rounds=measuring(rounds, design), recordings=recordings)


def _source(now: Snapshot, outcome: Outcome) -> str | None:
    """The stored results that this outcome means, if any."""
    names, old = {name for r in now.rounds for name in r.results}, now.design.outcome
    if outcome.name in names:
        return outcome.name
    of_its_kind = [name for name, kind in FROM_ORDERS.items() if kind == outcome.kind and name in names]
    if of_its_kind and outcome.sign > 0:
        return of_its_kind[0]
    renaming = old and old.name in names and (old.name not in FROM_ORDERS or outcome.sign > 0)
    return old.name if old and renaming and fits(outcome.kind, _stored(now, old.name)) else None


def _stored(now: Snapshot, name: str) -> np.ndarray:
    return np.concatenate([[], *(now.values(r, name) for r in now.rounds if name in r.results)])
