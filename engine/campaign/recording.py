"""Results into the ledger and out again. Each upload is one step that can be undone."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.campaign import measuring
from engine.campaign.snapshot import OVERTAKEN, Snapshot
from engine.data.measures import check_fit
from engine.data.outcomes import read_results
from engine.design.declared import Design
from engine.design.outcomes import FROM_ORDERS, Outcome
from engine.errors import InputError
from engine.store import ledger
from engine.store.state import OrderLog, Recording, Round
from engine.tables.cells import check_frame, words

Values = dict[int, dict[str, np.ndarray]]  # by round number and outcome: a value for each row, NaN to leave it as it is


@dataclass(frozen=True)
class Changes:
    """What an upload changes. The counts and `rows` are of the main outcome."""

    rows: pd.DataFrame  # round, row, customer_id, before, outcome: only those that change
    unchanged: int
    outcome: Outcome | None  # what was measured
    values: Values  # each outcome that changes, whole

    @property
    def new(self) -> int:
        return int(self.rows["before"].isna().sum())

    @property
    def corrected(self) -> int:
        return len(self.rows) - self.new


def read(now: Snapshot, results: pd.DataFrame, number: int | None, skip_untested: bool, name: str) -> Values:
    """Results go to batches and roll-outs. A past campaign's are touched only when its round is named.

    The `outcome` column is the main outcome, which is called `name` if it has not been declared.
    """
    rounds = now.sends if number is None else [now.round(number, "test", "rollout", "past")]
    by_row = {
        outcome: read_results(
            now.audience, results.drop(columns="outcome", errors="ignore").assign(outcome=results[column])
        )
        if column
        else read_results(now.audience, results)
        for outcome, column in _columns(now.design, results, name).items()
    }
    listed = np.zeros(now.customers + 1, bool)  # the last stands for row -1
    for table in by_row.values():
        listed[table["row"]] = True
    untested = np.flatnonzero(listed[:-1] & ~_reached(now, rounds))
    if len(untested) and not (skip_untested and len(untested) < listed.sum()):
        where = "any committed batch" if number is None else f"round {number}"
        raise InputError(
            f"{len(untested):,} of the customers in these results are not in {where}, such as "
            f"'{now.audience.ids[untested[0]]}'. Check that this is the right file. Nothing was recorded."
        )
    values: Values = {round.number: {} for round in _one_round_each(now, rounds, listed)}
    for outcome, table in by_row.items():
        column = np.full(len(listed), np.nan)
        column[table["row"]] = table["outcome"]
        for found in values:
            values[found][outcome] = column[now.arms(now.round(found, "test", "rollout", "past"))["row"]]
    return values


def compare(now: Snapshot, values: Values, name: str) -> Changes:
    """What these values would change. Any that do not fit their outcome are refused."""
    main = now.design.outcome.name if now.design.outcome else name

    def given(outcome: str) -> np.ndarray:
        return np.concatenate([[], *(own[outcome] for own in values.values() if outcome in own)])

    design = now.design if np.isnan(given(main)).all() else measuring.settled(now.design, name, given(main))
    for guardrail in design.guardrails:
        check_fit(guardrail, given(guardrail.name), measuring.MISFIT)
    changed: Values = {}
    frames, unchanged = [], 0
    for round in (r for r in now.rounds if r.number in values):
        for outcome, new in values[round.number].items():
            old = now.values(round, outcome)
            differs = ~np.isnan(new) & (new != old)
            if differs.any():
                changed.setdefault(round.number, {})[outcome] = np.where(differs, new, old)
            if outcome == main:
                unchanged += int((new == old).sum())
                parts = {"row": now.arms(round)["row"], "customer_id": now.ids(round), "before": old, "outcome": new}
                frames.append(pd.DataFrame({"round": round.number, **parts})[differs])
    rows = pd.concat(frames) if frames else pd.DataFrame(columns=["round", "row", "customer_id", "before", "outcome"])
    return Changes(rows.reset_index(drop=True), unchanged, design.outcome, changed)


def record(before: Snapshot, values: Values, name: str, source: str = "", orders: OrderLog | None = None) -> Changes:
    """`source` names the file, for the history and for undo. `orders` are the exports that results now rest on."""
    with before.locked() as now:
        if any(r.number in values and r.id not in [same.id for same in now.rounds] for r in before.rounds):
            raise InputError(OVERTAKEN)
        changes = compare(now, values, name)
        if changes.values or orders is not None:
            counts = f"{changes.new:,} new results and {changes.corrected:,} corrections"
            of = f" of '{changes.outcome.name}'" if changes.outcome and changes.outcome.name != "outcome" else ""
            what = f"the upload of {len(changes.rows):,} results{of}{f' from {source}' if source else ''}"
            _save(now, changes, f"Recorded {counts}{of}", what, orders or now.state.orders)
    return changes


def close(before: Snapshot, number: int | None, absent_is_zero: bool) -> None:
    """Stop waiting for a round's results. The absent did nothing, or else are left out as unknown."""
    with before.locked() as now:
        round = now.round(number, "test", "rollout")
        if not round.pending or not round.recorded or round.main is None:
            state = "has no results yet" if round.pending else "has no pending results"
            raise InputError(f"Round {round.number} {state}, so it cannot be closed.")
        if not absent_is_zero:
            _refuse_if_one_sided(now, round)
        zeros = {round.main: np.where(np.isnan(now.values(round)), 0.0, np.nan)} if absent_is_zero else {}
        said = (
            f"round {round.number}, with {round.pending:,} absent counted as {'zero' if absent_is_zero else 'unknown'}"
        )
        changes = compare(now, {round.number: zeros}, round.main)
        _save(now, changes, f"Closed {said}", f"closing {said}", now.state.orders, closing=round)


def undo(before: Snapshot) -> str:
    with before.locked() as now:
        if not now.state.recordings:
            raise InputError("There are no recorded results to undo.")
        *kept, last = now.state.recordings
        rounds = [
            replace(r, results=last.results.get(r.id, r.results), closed=last.closed.get(r.id, r.closed))
            for r in now.rounds
        ]
        # A past campaign that was added since still needs the outcome that it was checked against.
        needed = last.outcome is None and any(r.results for r in rounds)
        design = now.design if needed else now.design.changed(outcome=last.outcome)
        changes = {"design": design, "rounds": measuring.measuring(tuple(rounds), design), "orders": last.orders}
        now.save(f"Undid {last.what}", recordings=tuple(kept), **changes)
    return last.what


def _save(
    now: Snapshot, changes: Changes, entry: str, what: str, orders: OrderLog, closing: Round | None = None
) -> None:
    touched, design = [r for r in now.rounds if r.number in changes.values or r is closing], now.design
    if changes.outcome != design.outcome:
        design, entry = design.changed(outcome=changes.outcome), f"{entry}. The outcome is {changes.outcome}"
    rounds = []
    for round in touched:
        arm, offers = now.arms(round)["arm"].to_numpy(), len(round.sizes) - 1
        saved = {
            k: ledger.save_measured(now.folder, v, arm, offers) for k, v in changes.values.get(round.number, {}).items()
        }
        rounds.append(replace(round, results=round.results | saved, closed=round.closed or round is closing))
    results, closed = {r.id: r.results for r in touched}, {r.id: r.closed for r in touched}
    recordings = (*now.state.recordings, Recording(what, results, now.design.outcome, now.state.orders, closed))
    now.save(
        entry,
        design=design,
        rounds=measuring.measuring(now.with_rounds(*rounds), design),
        orders=orders,
        recordings=recordings,
    )


def _refuse_if_one_sided(now: Snapshot, round: Round) -> None:
    known = now.values(round)
    if not round.known[0] or not any(round.known[1:]):
        raise InputError(f"Round {round.number} has results for one group only, so nothing could be compared.")
    if round.recorded < round.size / 2 and now.design.kind == "yes/no" and np.nanmin(known) == 1:
        raise InputError(
            f"Everyone with a result in round {round.number} responded. The absent cannot then be unknown."
        )


def _columns(design: Design, results: pd.DataFrame, name: str) -> dict[str, str | None]:
    """The column that holds each outcome. None stands for `outcome`."""
    check_frame(results, "The results")
    main, columns = design.outcome.name if design.outcome else name, {words(column): column for column in results}
    names = [main, *(guardrail.name for guardrail in design.guardrails), *FROM_ORDERS]
    found: dict[str, str | None] = {known: columns[words(known)] for known in names if words(known) in columns}
    if "outcome" in columns or not found.keys() & names[: 1 + len(design.guardrails)]:
        found[main] = None
    return found


def _reached(now: Snapshot, rounds: list[Round]) -> np.ndarray:
    return now.among(rounds, lambda r: now.arms(r)["row"].to_numpy() >= 0)


def _one_round_each(now: Snapshot, rounds: list[Round], listed: np.ndarray) -> list[Round]:
    """A customer may be in several rounds. The rest of the file, or what is pending, then shows which it reports on."""
    members = {r.number: _reached(now, [r]) & listed[:-1] for r in rounds}
    rounds = [r for r in rounds if members[r.number].any()]
    times = sum((members[r.number].astype(np.int8) for r in rounds), np.zeros(now.customers, np.int8))
    by_others = [r for r in rounds if (times[members[r.number]] == 1).any()]
    by_waiting = [r for r in rounds if r.pending and r.holdout == "everyone"]
    for chosen in (rounds, by_waiting, by_others):
        covered = sum((members[r.number].astype(np.int8) for r in chosen), np.zeros_like(times))
        whole = chosen is by_waiting or np.array_equal(covered, times > 0)
        if whole and covered.max() == int(bool(rounds)):
            return chosen
    row = int(times.argmax())
    numbers = " and ".join(str(r.number) for r in rounds if members[r.number][row])
    raise InputError(
        f"Customer '{now.audience.ids[row]}' was in rounds {numbers}. Say which round these results are for."
    )
