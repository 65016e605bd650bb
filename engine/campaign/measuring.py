"""What is measured, and when: settling the outcomes from the first results, and correcting them and the send dates."""

from dataclasses import replace
from typing import Any

import numpy as np

from engine.campaign import from_orders
from engine.campaign.revision import Revision
from engine.campaign.rounds import checked_time
from engine.campaign.snapshot import Snapshot
from engine.data.measures import KIND_OF, check_fit, fits, settled_direction, settled_kind
from engine.design.declared import Design
from engine.design.outcomes import Outcome
from engine.store.state import Measured, Round, State

MISFIT = "Check that this is the right column or, if the outcome was set wrongly, correct it first."


def settled(design: Design, name: str, values: np.ndarray) -> Design:
    """The design once these results of the main outcome are in. `name` is their column, for an undeclared one."""
    return design.changed(outcome=fitted(design.outcome or Outcome(name, better=settled_direction(name)), values))


def fitted(outcome: Outcome, values: np.ndarray, remedy: str = MISFIT) -> Outcome:
    """The outcome, with the kind of these results if it has none. Results that do not fit its own are refused."""
    outcome = replace(outcome, kind=outcome.kind or settled_kind(outcome.name, values))
    check_fit(outcome, values, remedy)
    return outcome


def mark_sent(before: Snapshot, number: int, when: str | None) -> list[str]:
    """Gives what became of the round's results."""
    with before.locked() as now:
        revision, round = Revision(now), now.round(number, "test", "rollout", "past")
        revision.change(round, sent=checked_time(when) if when else None)
        if not revision.changed:
            return []
        if round.kind != "past":
            remeasure(revision, [round], [round])
        what = f"the change of round {round.number}'s send date" if revision.notes else None
        entry = f"Marked round {round.number} as {f'sent on {when}' if when else 'not sent'}"
        entry += "".join(f". {note.removesuffix('.')}" for note in revision.notes)
        now.save(entry, **vars(revision.state(what, lasting=True)))
    return revision.notes


def remeasure(revision: Revision, rounds: list[Round], moved: list[Round], overwrite: bool = False) -> int:
    """As `from_orders.measure`, noting what became of those `rounds` whose windows have `moved`."""
    dropped = [_drop_corrections(revision, round) for round in moved]
    differing = from_orders.measure(revision, rounds, overwrite)
    for round, count in zip(moved, dropped, strict=True):
        revision.notes += _consequences(revision, round, count)
    return differing


def redeclare(revision: Revision, design: Design) -> dict[str, str]:
    """Take this design's outcomes, and give the stored results that thereby change their names."""
    old, log = revision.design, revision.log
    stored = {name for r in revision.rounds.values() for name in r.results}
    renames: dict[str, str] = {}
    if log.uploads:
        before, after = from_orders.names(old, log), from_orders.names(design, log)
        renames = {before[one]: after[one] for one in before.keys() & after.keys() if before[one] != after[one]}
    if (was := old.outcome) and (new := design.outcome) and new.name not in stored | set(renames.values()):
        by_orders = log.uploads and (from_orders.main_measure(old, log) or from_orders.main_measure(design, log))
        if not by_orders and fits(new.kind, revision.everywhere(was.name)):
            renames[was.name] = new.name
    for round in list(revision.rounds.values()):
        revision.change(round, results=_renamed(round.results, renames))
    revision.design = design
    return renames


def redeclared(now: Snapshot, state: State, prices: dict[str, Any]) -> State:
    """`state` has the newly declared outcomes. A new name takes over the results that were stored under the old.

    `prices` are the margin and offers that were declared with them, if any were.
    """
    revision, design = Revision(now), state.design
    remedy = "Undo those results first, or give the new outcome another name."
    if design.outcome is None and any(r.results for r in now.rounds):
        design = replace(design, outcome=now.design.outcome)
    if design.outcome:
        check_fit(design.outcome, revision.everywhere(design.outcome.name), remedy)
    renames = redeclare(revision, design)
    if outcome := design.outcome:
        measure = from_orders.main_measure(design, revision.log) if revision.log.uploads else None
        kind = outcome.kind or (KIND_OF[measure] if measure else None)
        outcome = replace(outcome, kind=kind or settled_kind(outcome.name, revision.everywhere(outcome.name)))
        if outcome != design.outcome:  # prices in the old unit must not outlive it
            priced = now.design.changed(outcome=outcome, guardrails=(), **prices)
            design = replace(design, outcome=outcome, margin=priced.margin, offers=priced.offers)
    rails = tuple(fitted(rail, revision.everywhere(rail.name), remedy) for rail in design.guardrails)
    revision.design = replace(design, guardrails=rails)
    remeasure(revision, now.sends, now.sends if design.window != now.design.window else [])
    new = revision.state(f"the change of the window to {design.window} days" if revision.notes else None, lasting=True)
    recordings = new.recordings
    if not revision.notes:  # an undo then takes back results, and leaves the name that was given to them since
        recordings = tuple(
            replace(one, results={id: _renamed(results, renames) for id, results in one.results.items()})
            for one in recordings
        )
    return replace(state, design=new.design, rounds=new.rounds, orders=new.orders, recordings=recordings)


def _renamed(results: dict[str, Measured], renames: dict[str, str]) -> dict[str, Measured]:
    kept = {name: one for name, one in results.items() if name not in renames}
    return kept | {renames[name]: one for name, one in results.items() if name in renames}


def _drop_corrections(revision: Revision, was: Round) -> int:
    """A correction was made to the old window's orders, so it goes where the new one's add up differently."""
    round, dropped = revision.rounds[was.id], 0
    stored = {name: revision.get(round, name) for name, one in round.results.items() if one.from_orders}
    if not any(results.stated.any() for results in stored.values()):
        return 0
    old, new = from_orders.found(revision, was, revision.now.design.window), from_orders.found(revision, round)
    for name in stored.keys() & old.keys():
        gone = stored[name].stated & ~np.isnan(old[name]) & (old[name] != new.get(name, np.nan))
        revision.put(round, name, stored[name]._replace(values=np.where(gone, np.nan, stored[name].values)))
        dropped += int(gone.sum())
    return dropped


def _consequences(revision: Revision, was: Round, dropped: int) -> list[str]:
    results, name, notes = revision.get(was, revision.main or ""), f"Round {was.number}", []
    by_orders = was.main in was.results and was.results[was.main].from_orders is not None
    if results.from_orders.any():
        notes.append(f"{name} is measured {'again ' * by_orders}from the orders in its new window.")
    elif by_orders:
        notes.append(f"{name} is pending again: the orders so far do not cover its new window.")
    if dropped:
        notes.append(f"{name} loses {dropped:,} corrections by hand, which were of the old window's orders.")
    first_dated = was.sent is None and revision.design.window == revision.now.design.window
    if results.stated.any() and (by_orders or not first_dated):
        notes.append(
            f"{name} keeps {results.stated.sum():,} results that came from a file, as those cannot be measured again. "
            "If they were for the old window, upload them for the new one."
        )
    return notes
