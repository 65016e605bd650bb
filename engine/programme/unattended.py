"""Doing whatever a campaign is due, for a scheduler. Running it again, or twice at once, repeats nothing."""

import fcntl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from engine import intake
from engine.campaign import Campaign, as_of, snapshot_of
from engine.design.checks import check_share
from engine.errors import InputError
from engine.programme import delivery
from engine.programme.schedule import Due, due
from engine.store.state import RECORDED, Place
from engine.tables.databases import address_of

PLACES = ("send", "holdout", "orders", "results")
SHRUNK = 0.5  # a source that suddenly lacks this share of the contactable customers is taken to be cut short


@dataclass
class Run:
    """What a run did."""

    busy: bool = False  # another run had the campaign, so this one did nothing
    refreshed: dict[str, int] | None = None  # what a newer customer or order source changed
    opted_out: int = 0  # customers whom the opt-out source newly names
    recorded: int = 0  # new results
    corrected: int = 0
    round: int | None = None  # whose lists were written
    written: dict[str, int] = field(default_factory=dict)  # customers, by file or table
    notes: list[str] = field(default_factory=list)
    due: Due | None = None  # afterwards


def run(
    campaign: Campaign, roll_out: float | None = None, opt_outs: Iterable[str | Path] | None = None, **routine: Any
) -> Run:
    """Refresh the customers and opt-outs, record closed windows, and write the next batch.

    It rolls out only with `roll_out`, the share to hold out. `opt_outs` replace the remembered sources of opt-outs.
    `routine` is as for `remember`.
    """
    if roll_out is not None and not 0 < check_share(roll_out, "The hold-out") < 1:
        raise InputError("A roll-out's hold-out must be above 0 and below 1, such as 0.1 for a tenth.")
    with _alone(campaign) as alone:
        if not alone:
            return Run(busy=True)
        done = Run()
        with campaign.workspace.write():  # a place that cannot be written is not remembered
            remember(campaign, **routine)
            if opt_outs is not None:
                _read_opt_outs_from(campaign, [opt_outs] if isinstance(opt_outs, str | Path) else opt_outs)
            if any(routine.values()):
                delivery.check(campaign, (now := snapshot_of(campaign)).state.routine, now.next_number)
        _refresh(campaign, done)
        if snapshot_of(campaign).state.routine.delivery is None:
            _record(campaign, done)
            _commit(campaign, roll_out, done)
        done.round, done.written = delivery.deliver(campaign) or (None, {})
        done.due = due(snapshot_of(campaign))
        return done


def remember(campaign: Campaign, **choices: Any) -> None:
    """Keep where lists go (`send`, `holdout`), how they name customers (`column`, `header`), and where `orders` or
    `results` are read. None leaves a choice as it is, and "" forgets it."""
    choices = {name: value for name, value in choices.items() if value is not None}
    choices |= {name: _absolute(choices[name]) for name in PLACES if name in choices}
    before = snapshot_of(campaign)
    if (routine := replace(before.state.routine, **choices)) == before.state.routine:
        return
    if routine.results and before.design.holdout == "everyone":
        raise InputError(
            "With everyone as the hold-out, a table of results does not show which round it is for. Use orders."
        )
    with before.locked() as now:
        if (owed := now.state.routine.delivery) and owed.prepared:
            raise InputError(
                "A round's lists are half written. Run once more as before, and then change where they go."
            )
        now.save(None, routine=replace(routine, delivery=owed))


def _read_opt_outs_from(campaign: Campaign, places: Iterable[str | Path]) -> None:
    """One that is known keeps the way it is read. What a forgotten one has listed stands."""
    with snapshot_of(campaign).locked() as now:
        sources, paths = now.state.sources, dict.fromkeys(filter(None, map(_absolute, places)))
        kept = [one for one in sources.opt_outs if one.path in paths]
        new = [Place(path) for path in paths if path not in [one.path for one in kept]]
        now.save(None, sources=replace(sources, opt_outs=(*kept, *new)))


def _absolute(place: str | Path) -> str | None:
    """A scheduler starts in another folder."""
    return str(address_of(place) or Path(place).expanduser().absolute()) if place else None


@contextmanager
def _alone(campaign: Campaign) -> Iterator[bool]:
    """The system lifts the lock when its process ends, however it ends."""
    folder = campaign.workspace.path / "runs"
    folder.mkdir(0o700, exist_ok=True)
    with (folder / str(campaign.id)).open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
        else:
            yield True


def _file(place: Place | None) -> intake.File | None:
    return intake.File(place.path, sheet=place.sheet) if place else None


def _refresh(campaign: Campaign, done: Run) -> None:
    """A source that cannot be read stops the run, since a list must not go out on yesterday's consent."""
    before = campaign.status()
    sources = before.state.sources
    if sources.customers or sources.orders:
        reached = campaign.reach().contactable if before.has_audience else 0
        changes = intake.load(campaign, _file(sources.customers), _file(sources.orders), adds=sources.adds)["changes"]
        if campaign.status().state.version != before.state.version:
            done.refreshed = changes
        if done.refreshed and changes["missing"] > SHRUNK * reached > 0:
            campaign.undo_refresh()
            raise InputError(
                f"The customers' source now lacks {changes['missing']:,} of {reached:,} customers, so it may be cut "
                "short. Nothing was changed. If it is right, load it once with `liftplan new --refresh`."
            )
    for place in sources.opt_outs:
        try:
            report = intake.exclude(campaign, intake.File(place.path, sheet=place.sheet), place.everyone)
        except (InputError, OSError) as error:
            raise InputError(f"{error} If it is gone for good, name those that remain with --opt-outs.") from error
        done.opted_out += report["new"]


def _record(campaign: Campaign, done: Run) -> None:
    now = snapshot_of(campaign)
    routine = now.state.routine
    closed = [r for r in now.sends if r.incomplete and r.window_end(now.design.window) <= datetime.now(UTC)]
    orders = intake.File(routine.orders) if routine.orders else _file(now.state.sources.orders)
    # Late refunds are taken in only while no window is open: one misdated order could make it look closed.
    settled = now.state.orders.uploads and not any(r.incomplete for r in now.sends)
    if closed and routine.results:
        # A table that still holds the last round's results names a few of this round's customers at most.
        for round in closed:
            seen = intake.record(campaign, routine.results, round=round.number, preview=True)
            if seen["pending"] <= (1 - RECORDED) * round.size:
                done.recorded += intake.record(campaign, routine.results, round=round.number)["new"]
            else:
                done.notes.append(f"Round {round.number} waits: {seen['pending']:,} of its results are not there yet.")
    elif orders and (closed or settled):
        report = intake.record_orders(campaign, orders, only_if_due=True)
        done.recorded, done.corrected = report["new"], report["corrected"]
        done.notes += report["notes"] if closed else []
    elif closed:
        done.notes.append(
            "There is nowhere to read results from. Name the orders or the results, or record them by hand."
        )


def _commit(campaign: Campaign, roll_out: float | None, done: Run) -> None:
    now = snapshot_of(campaign)
    step = due(now).step
    if step == "roll-out" and roll_out is not None:
        best = campaign.recommend()
        if not best.course.size:
            return done.notes.append(f"Nothing is rolled out. {best.reason}")
    elif step != "batch":
        return None
    if not now.state.routine.send:
        raise InputError("A list is due, but there is nowhere to write it. Say where once, with --send.")
    delivery.check(campaign, now.state.routine, now.next_number)
    if step == "batch":
        campaign.propose()  # the slow part, before the write lock is taken
    with campaign.workspace.write():
        unchanged = as_of(campaign, now)
        delivery.owe(campaign, unchanged.commit() if step == "batch" else unchanged.roll_out(holdout=roll_out or 0))
    return None
