"""One change to a campaign's results, built up before anything is saved. It is previewed, saved and undone whole."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.campaign.snapshot import Snapshot
from engine.design.outcomes import FROM_ORDERS, Outcome
from engine.store import ledger
from engine.store.files import save_table
from engine.store.state import Measured, Recording, Round, State

COLUMNS = ["round", "row", "customer_id", "before", "outcome"]


class Results(NamedTuple):
    """One outcome for each of a round's rows."""

    values: np.ndarray  # NaN while pending
    from_orders: np.ndarray
    column: str | None = None

    @property
    def stated(self) -> np.ndarray:
        """What came from a file or by hand. Orders leave it alone."""
        return ~np.isnan(self.values) & ~self.from_orders


@dataclass(frozen=True)
class Changes:
    """What an upload changes. The counts and `rows` are of the main outcome."""

    rows: pd.DataFrame  # round, row, customer_id, before, outcome: only those that change
    unchanged: int
    outcome: Outcome | None  # what was measured
    others: dict[str, int] = field(default_factory=dict)  # how many results of each further outcome change
    notes: tuple[str, ...] = ()

    @property
    def new(self) -> int:
        return int(self.rows["before"].isna().sum())

    @property
    def cleared(self) -> int:
        """How many are pending again."""
        return int(self.rows["outcome"].isna().sum())

    @property
    def corrected(self) -> int:
        return len(self.rows) - self.new - self.cleared


class Revision:
    """Set `design`, `log` and `orders`, change rounds and `put` results. `now` stays as things were."""

    def __init__(self, now: Snapshot) -> None:
        self.now, self.design, self.log = now, now.design, now.state.orders
        self.rounds = {r.id: r for r in now.rounds}
        self.notes: list[str] = []
        self.leavers = np.zeros(0, int)  # the rows of customers whom these results show to have opted out
        self.unchanged = 0  # main results that were given again as they are
        self._results: dict[tuple[int, str], Results] = {}

    @cached_property
    def orders(self) -> pd.DataFrame:
        """The log's table. Whoever sets another clears `log.table`, so that it is saved."""
        return self.now.table(self.log.table or "")

    @property
    def main(self) -> str | None:
        return self.design.main

    @property
    def sends(self) -> list[Round]:
        return [r for r in self.rounds.values() if r.kind != "past"]

    @property
    def changed(self) -> bool:
        before = self.now.design, self.now.state.orders, self.now.rounds
        return (
            bool(self._results or len(self.leavers)) or (self.design, self.log, tuple(self.rounds.values())) != before
        )

    @property
    def moves_results(self) -> bool:
        return bool(self._results)

    def drop(self) -> None:
        """Leave everything as it was."""
        self.design, self.log, self._results = self.now.design, self.now.state.orders, {}
        self.rounds = {r.id: r for r in self.now.rounds}

    def change(self, round: Round, **fields: object) -> None:
        self.rounds[round.id] = replace(self.rounds[round.id], **fields)  # type: ignore[arg-type]

    def get(self, round: Round, name: str) -> Results:
        return self._results.get((round.id, name)) or self._stored(round, name)

    def put(self, round: Round, name: str, results: Results) -> None:
        old = self._stored(round, name)
        same = np.array_equal(old.values, results.values, equal_nan=True)
        if same and np.array_equal(old.from_orders, results.from_orders):
            self._results.pop((round.id, name), None)
        else:
            self._results[round.id, name] = results

    def everywhere(self, name: str) -> np.ndarray:
        """An outcome's values in all rounds."""
        return np.concatenate([[], *(self.get(r, name).values for r in self.rounds.values() if self.has(r, name))])

    def has(self, round: Round, name: str | None) -> bool:
        if new := self._results.get((round.id, name or "")):
            return not np.isnan(new.values).all()
        return name in self.rounds[round.id].results

    def pending(self, round: Round) -> int:
        return 0 if self._closed(round) else int(np.isnan(self.get(round, self.main or "").values).sum())

    def changes(self) -> Changes:
        frames, others = [], dict[str, int]()
        for (id, name), results in self._results.items():
            round = self.rounds[id]
            old, new = self.now.values(round, name), results.values
            places = np.flatnonzero((old != new) & ~(np.isnan(old) & np.isnan(new)))
            if name == self.main:
                rows = self.now.arms(round)["row"].to_numpy()[places]
                parts = round.number, rows, self.now.ids(round)[places], old[places], new[places]
                frames.append(pd.DataFrame(dict(zip(COLUMNS, parts, strict=True))))
            elif len(places):
                others[name] = others.get(name, 0) + len(places)
        rows = pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=COLUMNS)
        return Changes(rows, self.unchanged, self.design.outcome, others, tuple(self.notes))

    def state(self, what: str | None, shape: str | None = None, lasting: bool = False) -> State:
        """Write the tables, and give the state that names them. With `what`, it can be undone under that name.

        `shape` is that of a file whose mapping is about to be remembered. `lasting` keeps the notes beside the undo.
        """
        now, log = self.now, self.log
        if log.uploads and log.table is None:
            log = replace(log, table=save_table(now.folder, self.orders))
        rounds = tuple(self._saved(round) for round in self.rounds.values())
        state = replace(
            now.state, design=self.design, rounds=tuple(replace(r, main=self.main) for r in rounds), orders=log
        )
        if what is None:
            return state
        pairs = list(zip(now.rounds, rounds, strict=True))
        recording = Recording(
            what,
            results={old.id: old.results for old, new in pairs if old != new},
            orders=now.state.orders,
            designs=None if self.design == now.design else (now.design, self.design),
            closed={old.id: old.closed for old, new in pairs if old.closed != new.closed},
            sent={old.id: old.sent for old, new in pairs if old.sent != new.sent},
            mappings={shape: now.state.mappings.get(shape)} if shape else {},
            notes=tuple(self.notes) if lasting else (),
        )
        return replace(state, recordings=(*state.recordings, recording))

    def _stored(self, round: Round, name: str) -> Results:
        round = self.rounds[round.id]
        if (measured := round.results.get(name)) is None:
            return Results(np.full(round.size, np.nan), np.zeros(round.size, bool))
        marks = measured.from_orders
        from_orders = ledger.load_values(self.now.folder, marks) if marks else np.zeros(round.size, bool)
        return Results(self.now.values(round, name), from_orders, measured.column)

    def _closed(self, round: Round) -> bool:
        """A round that loses results waits for them again."""
        was = next(r for r in self.now.rounds if r.id == round.id)
        closed = self.rounds[round.id].closed
        return closed and int((~np.isnan(self.get(round, self.main or "").values)).sum()) >= was.recorded

    def _saved(self, round: Round) -> Round:
        results, folder = dict(round.results), self.now.folder
        for name, new in [(name, new) for (id, name), new in self._results.items() if id == round.id]:
            if np.isnan(new.values).all():
                del results[name]
                continue
            measured = ledger.save_measured(folder, new.values, self.now.arms(round)["arm"].to_numpy(), _offers(round))
            marks = ledger.save_values(folder, new.from_orders) if new.from_orders.any() else None
            results[name] = Measured(measured.table, measured.known, marks, new.column if new.stated.any() else None)
        results = {name: results[name] for name in (*FROM_ORDERS, *results) if name in results}  # the ledger's order
        return replace(round, results=results, closed=self._closed(round))


def _offers(round: Round) -> int:
    return len(round.sizes) - 1
