"""Results into the ledger and out again. Each upload is one step that can be undone."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.campaign import exclusions, from_orders, leavers, measuring
from engine.campaign.reported import members, reported_on
from engine.campaign.revision import Changes, Results, Revision
from engine.campaign.snapshot import Snapshot
from engine.data.matching import find_rows
from engine.data.measures import check_scale
from engine.data.one_arm import REMEDY, silent_holdout
from engine.data.outcomes import read_results
from engine.design.declared import RESERVED, Design
from engine.design.outcomes import UNNAMED, Outcome
from engine.errors import InputError
from engine.store.state import Recording, Round
from engine.tables.cells import check_frame, pick, words


class Column(NamedTuple):
    header: str | None
    values: np.ndarray  # by customer, NaN for those who are not listed; one more stands for row -1


def by_customer(now: Snapshot, header: str | None, table: pd.DataFrame) -> Column:
    """From `row` and `outcome`."""
    values = np.full(now.customers + 1, np.nan)
    values[table["row"]] = table["outcome"]
    return Column(header, values)


def leading(columns: dict[str, Column]) -> str:
    """The first outcome that has any result. It shows which rounds a table is about."""
    return min(columns, key=lambda name: bool(np.isnan(columns[name].values).all()))


def record_frame(
    before: Snapshot, results: pd.DataFrame, number: int | None, skip_untested: bool, trust_holdout: bool, preview: bool
) -> Changes:
    """Results go to batches and roll-outs. A past campaign's are touched only when its round is named."""
    rounds = before.sends if number is None else [before.round(number, "test", "rollout", "past")]
    columns = _read(before, results)
    listed = np.logical_or.reduce([~np.isnan(column.values[:-1]) for column in columns.values()])
    untested = np.flatnonzero(listed & ~members(before, rounds))
    if len(untested) and not (skip_untested and len(untested) < listed.sum()):
        where = "any committed batch" if number is None else f"round {number}"
        raise InputError(
            f"{len(untested):,} of the customers in these results are not in {where}, such as "
            f"'{before.audience.ids[untested[0]]}'. Check that this is the right file. Nothing was recorded."
        )
    first, main = leading(columns), before.design.main or UNNAMED
    read = {words(name) for name in (*RESERVED, main)}  # a ledger's own columns, which say nothing of consent
    rounds = reported_on(before, rounds, first, columns[first].values)

    def revise(revision: Revision) -> None:
        state(revision, rounds, columns)
        if not (beside := results.drop(columns=[name for name in results if words(name) in read])).columns.empty:
            leavers.in_columns(revision, beside, find_rows(before.audience, pick(results, "customer_id")))
        check_holdout(revision, revision.main or UNNAMED, first, [], trust_holdout)

    return apply(before, revise, preview)[1]


def apply(
    before: Snapshot, revise: Callable[[Revision], None], preview: bool, source: str = "", shape: str | None = None
) -> tuple[Revision, Changes]:
    """Make what `revise` does one step that can be undone. Where that is nothing, there is no step and no entry.

    `source` names the file, and `shape` is the one that its mapping is remembered under.
    """
    if preview:
        revise(revision := Revision(before))
        return revision, revision.changes()
    with before.locked() as now:
        revise(revision := Revision(now))
        changes = revision.changes()
        if revision.changed:
            entry, what = _in_words(revision, changes, f" from {source}" if source else "")
            now.save(entry, **vars(revision.state(what, shape)))
            leavers.exclude(revision, source)
    return revision, changes


def state(revision: Revision, rounds: Collection[Round], columns: dict[str, Column]) -> None:
    """Put in results as the user states them, by outcome. One that is no guardrail is the main outcome."""
    if any(round.id not in revision.rounds for round in rounds):
        raise InputError("That round was cancelled meanwhile, so nothing was recorded.")
    for name, (header, values) in _with_blanks_as_no(revision, columns).items():
        given = {round.id: values[revision.now.arms(round)["row"]] for round in rounds}
        everything = np.concatenate([[], *given.values()])
        if np.isnan(everything).all():
            continue
        outcome = _settle(revision, name, everything)
        check_scale(outcome, everything, _others(revision, outcome.name, given))
        if outcome.is_opt_out:
            leavers.note(revision, header or outcome.name, np.flatnonzero(values[:-1] > 0))
        for round in rounds:
            old, new = revision.get(round, outcome.name), given[round.id]
            differs = ~np.isnan(new) & (new != old.values)
            revision.unchanged += int((new == old.values).sum()) * (outcome.name == revision.main)
            results = Results(np.where(differs, new, old.values), old.from_orders & ~differs, header or old.column)
            revision.put(round, outcome.name, results)


def check_holdout(revision: Revision, name: str, column: str, headers: Collection[str], trusted: bool) -> None:
    """Refuse results of this outcome in which a hold-out has fallen silent, unless it was so before."""
    for round in revision.sends:
        check = partial(silent_holdout, column, headers, revision.now.arms(round)["treated"].to_numpy())
        refusal = check(revision.get(round, name).values, trusted)
        if refusal and not check(revision.now.values(round, name)):
            raise refusal


def close(before: Snapshot, number: int | None, absent_is_zero: bool) -> str:
    """Stop waiting for a round's results, by default the latest that is pending, and say which and how."""
    with before.locked() as now:
        waiting = [r for r in now.sends if r.pending]
        round = waiting[-1] if number is None and waiting else now.round(number, "test", "rollout")
        if not round.pending:
            raise InputError(f"Round {round.number} has no pending results, so it cannot be closed.")
        revision, main = Revision(now), round.main or ""
        revision.change(round, closed=True)
        if absent_is_zero:
            if not round.recorded:
                raise InputError(f"Round {round.number} has no results yet. Record those who responded first.")
            old = revision.get(round, main)
            revision.put(round, main, old._replace(values=np.nan_to_num(old.values)))
            if silent_holdout(old.column or main, [], now.arms(round)["treated"].to_numpy(), np.nan_to_num(old.values)):
                raise InputError(f"Round {round.number} would have responses with the offer only. {REMEDY}")
        elif round.recorded:
            _refuse_if_one_sided(now, round)
        absent = f"{round.pending:,} absent counted as {'zero' if absent_is_zero else 'unknown'}"
        said = f"round {round.number}, with {absent}"
        now.save(f"Closed {said}", **vars(revision.state(f"closing {said}")))
    return said


def undo(before: Snapshot) -> str:
    with before.locked() as now:
        if not now.state.recordings:
            raise InputError("There are no recorded results to undo.")
        *kept, last = now.state.recordings
        revision = Revision(now)
        for round in now.rounds:
            results, sent = last.results.get(round.id, round.results), last.sent.get(round.id, round.sent)
            revision.change(round, results=results, sent=sent)
        revision.log, revision.design = last.orders, _restored(revision, last)
        from_orders.measure(revision, now.sends)  # the outcome or its window may have been corrected since
        undone = revision.state(None)
        rounds = tuple(
            replace(new, closed=last.closed.get(old.id, old.closed))
            for old, new in zip(now.rounds, undone.rounds, strict=True)
        )
        mappings = {shape: one for shape, one in (now.state.mappings | last.mappings).items() if one is not None}
        undone = replace(undone, rounds=rounds, mappings=mappings, recordings=tuple(kept))
        now.save(f"Undid {last.what}", **vars(undone))
        if last.exclusion in [one.key for one in now.do_not_contact]:
            exclusions.undo(Snapshot(now.workspace, now.id), last.exclusion)
    return last.what


def _settle(revision: Revision, name: str, values: np.ndarray) -> Outcome:
    """The outcome that these are results of, which they must fit."""
    design, rails = revision.design, {rail.name: rail for rail in revision.design.guardrails}
    if name not in rails:
        revision.design = measuring.settled(design, name, values)
        return revision.design.outcome or Outcome(name)
    rails[name] = measuring.fitted(rails[name], values)
    revision.design = replace(design, guardrails=tuple(rails.values()))
    return rails[name]


def _with_blanks_as_no(revision: Revision, columns: dict[str, Column]) -> dict[str, Column]:
    """A guardrail's column often marks only its cases. It is then zero for the others who have a result beside it."""
    rails = {rail.name for rail in revision.design.guardrails}
    listed = np.logical_or.reduce([~np.isnan(column.values) for column in columns.values()])
    filled = {}
    for name, (header, values) in columns.items():
        if name in rails and np.array_equal(pd.unique(values[~np.isnan(values)]), [1]):
            filled[name] = Column(header, np.where(listed, np.nan_to_num(values), np.nan))
    return columns | filled


def _restored(revision: Revision, last: Recording) -> Design:
    """The design without what this step did to it. Whatever the user has set since stays."""
    design = revision.design
    if last.designs is None:
        return design
    before, after = map(vars, last.designs)
    parts = {part: before[part] for part, value in vars(design).items() if before[part] != after[part] == value}
    if "outcome" in parts:
        outcome = parts.pop("outcome")
        # A past campaign that was added since still needs the outcome that it was checked against.
        if (outcome and outcome.kind) or not any(r.results for r in revision.rounds.values()):
            design = design.changed(outcome=outcome, guardrails=parts.get("guardrails", design.guardrails))
        else:
            parts = {part: value for part, value in parts.items() if part not in ("margin", "offers")}
    return replace(design, **parts)


def _others(revision: Revision, name: str, given: dict[int, np.ndarray]) -> np.ndarray:
    """The stored values that the given ones leave standing."""
    rounds = [r for r in revision.rounds.values() if revision.has(r, name)]
    standing = (revision.get(r, name).values[np.isnan(given[r.id]) if r.id in given else slice(None)] for r in rounds)
    return np.concatenate([[], *standing])


def _in_words(revision: Revision, changes: Changes, source: str) -> tuple[str, str]:
    """The entry for the history, and the step's name."""
    of = f" of '{revision.main}'" if revision.main not in (None, UNNAMED) else ""
    if len(changes.rows):
        entry = f"Recorded {changes.new:,} new results and {changes.corrected:,} corrections{of}{source}"
        what = f"the upload of {len(changes.rows):,} result{'s' * (len(changes.rows) > 1)}{of}{source}"
    else:
        others = " and ".join(f"'{name}'" for name in changes.others)
        said = f"results of {others}" if others else "opt-outs" if len(revision.leavers) else "orders for later"
        entry, what = f"Recorded {said}{source}", f"the upload of {said}{source}"
    if changes.outcome != revision.now.design.outcome:
        entry += f". The outcome is {changes.outcome}"
    return entry, what


def _refuse_if_one_sided(now: Snapshot, round: Round) -> None:
    if not round.known[0] or not any(round.known[1:]):
        raise InputError(f"Round {round.number} has results for one group only, so nothing could be compared.")
    if round.recorded < round.size / 2 and not (now.values(round) == 0).any():
        raise InputError(
            f"Everyone with a result in round {round.number} responded, so leaving the absent out would hide any "
            "effect. Count them as zero, or record their results."
        )


def _read(now: Snapshot, results: pd.DataFrame) -> dict[str, Column]:
    """Each outcome's column, the main one first. That is `outcome`, or else the one with its name."""
    check_frame(results, "The results")
    main, headers = now.design.main or UNNAMED, {words(name): name for name in results}
    found = {rail.name: headers[words(rail.name)] for rail in now.design.guardrails if words(rail.name) in headers}
    header = headers.get(UNNAMED, headers.get(words(main)))
    if header is not None or not found:
        found = {main: pick(results, header or UNNAMED).name} | found
    return {name: by_customer(now, None, read_results(now.audience, results, header)) for name, header in found.items()}
