"""Results as the kept orders give them. They follow from the orders, the send dates and the windows alone."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from engine.campaign.revision import Results, Revision
from engine.data.measures import order_measure
from engine.data.windows import Period, covered, outcomes_in
from engine.design.declared import Design
from engine.design.outcomes import FROM_ORDERS
from engine.store import ledger
from engine.store.state import OrderLog, OrderUpload, Round
from engine.tables.cells import words
from engine.tables.dates import moment


def main_measure(design: Design, log: OrderLog) -> str | None:
    """What orders give the main outcome, if they can."""
    return order_measure(design.outcome, design.outcome.name in log.vouched) if design.outcome else None


def names(design: Design, log: OrderLog) -> dict[str, str]:
    """The outcome that each measure is stored under. The main outcome takes the place of the one that it is."""
    measure, main = main_measure(design, log), design.main or ""
    return {name: name for name in FROM_ORDERS if name != main} | ({measure: main} if measure else {})


def window_of(round: Round, days: int, log: OrderLog) -> Period:
    """A round without a send date counts from its commit."""
    sent, zone = round.sent or round.committed, log.zones.get(round.id, log.uploads[-1].zone)
    return moment(sent, zone), moment(sent, zone, days)


def period_of(upload: OrderUpload) -> Period:
    return np.datetime64(upload.period[0]), np.datetime64(upload.period[1])


def found(revision: Revision, round: Round, days: int | None = None) -> dict[str, np.ndarray]:
    """Each outcome that the orders give this round: none until they cover its window, or one of these `days`."""
    design, log = revision.design, revision.log
    if not log.uploads:
        return {}
    rails = {words(rail.name): rail for rail in design.guardrails if words(rail.name) in FROM_ORDERS}
    wanted = {name: (one, days or design.window) for one, name in names(design, log).items() if name not in rails}
    wanted |= {rail.name: (order_measure(rail) or "", rail.window) for rail in rails.values()}
    lengths = {length for _, length in wanted.values()}
    inside = {length: _in_window(revision, round, window_of(round, length, log)) for length in lengths}
    return {name: inside[length][one] for name, (one, length) in wanted.items() if one in inside[length]}


def measure(revision: Revision, rounds: Collection[Round], overwrite: bool = False) -> int:
    """Bring these rounds in line with the orders. Gives how many stated main results stand against them.

    With `overwrite` none does.
    """
    differing = 0
    for round in [revision.rounds[r.id] for r in rounds]:
        given = found(revision, round)
        for name in dict.fromkeys([*given, *(name for name, one in round.results.items() if one.from_orders)]):
            old, new = revision.get(round, name), given.get(name, np.full(round.size, np.nan))
            stays = old.stated & np.isnan(new) if overwrite else old.stated
            revision.put(round, name, Results(np.where(stays, old.values, new), ~stays & ~np.isnan(new), old.column))
            if name == revision.main:
                revision.unchanged += int((old.values == new).sum())
                differing += int((stays & ~np.isnan(new) & (old.values != new)).sum())
        if given:  # a zone guessed from a later file's offsets must not shift this window
            revision.log = replace(revision.log, zones={round.id: revision.log.uploads[-1].zone} | revision.log.zones)
    return differing


def _in_window(revision: Revision, round: Round, window: Period) -> dict[str, np.ndarray]:
    def cover(uploads: list[OrderUpload]) -> bool:
        return covered(map(period_of, uploads), window)

    uploads = [one for one in revision.log.uploads if round.id in one.rounds]
    uploads = [one for one in uploads if period_of(one)[0] < window[1] and period_of(one)[1] > window[0]]
    if not cover(uploads):
        return {}
    orders, rows = revision.orders, revision.now.arms(round)["row"].to_numpy()
    inside = orders.time.between(*window, "left")
    # A stray early order stretches a file's period over days that it does not cover.
    if not inside.any() and not any(one.stated for one in uploads):
        return {}
    outcomes = outcomes_in(orders, rows, window)
    if not cover([one for one in uploads if one.priced]) or not orders.priced[inside].all():
        del outcomes["revenue"]
    if not cover([one for one in uploads if not one.unfindable]):
        lists = [ledger.load_values(revision.now.folder, one.unfindable) for one in uploads if one.unfindable]
        unfindable = np.isin(rows, np.concatenate(lists))
        outcomes = {name: np.where(unfindable, np.nan, values) for name, values in outcomes.items()}
    return outcomes
