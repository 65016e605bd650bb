"""Merge an order export with the earlier ones that a campaign's results rest on."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pandas as pd

from engine.campaign import Campaign
from engine.campaign.from_orders import period_of
from engine.campaign.reported import members
from engine.campaign.revision import Revision
from engine.data import overlaps
from engine.data.overlaps import Overlap
from engine.data.windows import Period, covered
from engine.errors import InputError
from engine.store.state import OrderUpload
from engine.tables.cells import Question
from engine.tables.dates import local, moment

INSTANT = np.timedelta64(1, "us")


@dataclass(frozen=True)
class Export:
    upload: OrderUpload
    orders: pd.DataFrame
    stated: tuple[bool, bool]  # whether the user gave its first day, and its last


@dataclass(frozen=True)
class Comparison:
    """An export beside the earlier ones of one source."""

    uploads: list[OrderUpload]
    old: pd.DataFrame
    common: np.ndarray  # which of the old orders are of the days that both cover
    found: tuple[np.ndarray, np.ndarray]  # of the old and of the new orders of those days: which are in the other
    reused: bool


def merge(revision: Revision, export: Export, overlap: str | None) -> None:
    """On the days that both cover, it corrects an earlier export if most of each one's orders are in the other, and
    is added to it if none are. Otherwise `overlap` must say which."""
    if overlap not in (None, *get_args(Overlap)):
        raise InputError(
            f"Say whether this export should 'replace' the earlier orders or 'add' to them, not '{overlap}'."
        )
    log, new = revision.log, export.upload
    if other := next((one for one in log.uploads if new.currency and one.currency not in (None, new.currency)), None):
        raise InputError(f"{new.name} is in {new.currency} and earlier orders in {other.currency}. Use one currency.")
    source = max([0, *(one.source for one in log.uploads)]) + 1
    pairs = [_compare(revision, export, number) for number in sorted({one.source for one in log.uploads})]
    verdicts = [_verdict(pair, new) for pair in pairs]
    # An answer is to the doubtful cases. Without any, it overrules the verdicts that found shared orders, or else all.
    overruled = None if None in verdicts else "replace" if "replace" in verdicts else "add"
    kept, corrected, notes = [], set(), []
    for pair, verdict in zip(pairs, verdicts, strict=True):
        if overlap and verdict == overruled:
            verdict = overlap  # type: ignore[assignment]
        verdict = _settled(pair, new, verdict)
        restated = overlaps.restated(pair.old, export.orders, new.numbered, pair.reused, verdict)
        if verdict == "replace" and pair.common.any():
            corrected.add(pair.uploads[0].source)
            kept.append(pair.old[~restated & ~pair.common].assign(source=source))
            notes.append(_note(pair, new, f"corrects {pair.uploads[-1].name}", (pair.common & ~restated).sum()))
        else:
            kept.append(pair.old[~restated])
            if pair.common.any() and len(pair.found[1]):
                notes.append(_note(pair, new, f"is added to {pair.uploads[-1].name}", 0))
    orders = pd.concat([*kept, export.orders.assign(source=source)], ignore_index=True)
    if log.uploads and _adds_no_days(revision, new) and overlaps.same_orders(revision.orders, orders):
        return
    uploads = [replace(one, source=source) if one.source in corrected else one for one in log.uploads]
    revision.log = replace(log, table=None, uploads=(*uploads, replace(new, source=source)))
    revision.orders, revision.notes = orders, [*revision.notes, *notes]


def undo(campaign: Campaign) -> str:
    """Take back the latest upload of results or orders, with all that it changed, and say what it was."""
    return campaign.undo()


def _compare(revision: Revision, export: Export, source: int) -> Comparison:
    uploads = [one for one in revision.log.uploads if one.source == source]
    old, new = revision.orders[revision.orders.source == source], export.orders
    reused = any(one.reused for one in (*uploads, export.upload))
    common = old.time.between(*_days(export, uploads), "left").to_numpy()
    theirs = np.zeros(len(new), bool)
    for one in uploads:
        start, end = period_of(one)
        if not one.stated and period_of(export.upload)[0] < start:  # as in `_days`
            start = old.time[old.time >= start].min()
        inside = new.time.between(start, end, "left" if one.stated else "both").to_numpy()
        if not one.whole:
            kept = members(revision.now, [r for r in revision.sends if r.id in one.rounds])
            inside = inside & np.append(kept, False)[new.row]
        theirs |= inside
    numbered = export.upload.numbered
    olds, news = (overlaps.match(a, b, numbered, reused) for a, b in ((old[common], new), (new[theirs], old)))
    return Comparison(uploads, old, common, (olds.found[olds.comparable], news.found[news.comparable]), reused)


def _days(export: Export, earlier: list[OrderUpload]) -> Period:
    """The days on which an export speaks for all orders.

    Where the earlier ones reach beyond its first or last day, it may have been cut off at any hour of that day.
    """
    (start, end), zone = period_of(export.upload), export.upload.zone
    if not export.stated[0] and min(period_of(one)[0] for one in earlier) < start:
        start = export.orders.time[export.orders.time >= start].min()
    if not export.stated[1]:
        midnight = moment(local(end, zone).date(), zone, days_later=1)
        end = midnight if max(period_of(one)[1] for one in earlier) <= midnight else end + INSTANT
    return start, end


def _verdict(pair: Comparison, new: OrderUpload) -> Overlap | None:
    verdict, earlier = overlaps.verdict(*pair.found), pair.uploads[-1]
    # An order could not be recognised if only one export has its number, or if its time was read in another zone.
    blind = earlier.numbered != new.numbered or (not new.numbered and earlier.zone != new.zone)
    return None if verdict == "add" and blind and all(map(len, pair.found)) else verdict


def _settled(pair: Comparison, new: OrderUpload, verdict: Overlap | None) -> Overlap:
    if verdict is not None:
        return verdict
    (old, fresh), earlier = pair.found, pair.uploads[-1]
    why = f"{fresh.sum():,} of its {len(fresh):,} orders are among the earlier {len(old):,}"
    if earlier.numbered != new.numbered:
        why = "only one of them has order numbers, so an order in both would count twice"
    raise Question(
        f"{new.name} covers some of the same days as the earlier {earlier.name}, and {why}. Say whether it replaces "
        "the earlier orders of those days, or adds to them, as another shop's would.",
        "overlap",
    )


def _note(pair: Comparison, new: OrderUpload, does: str, dropped: int) -> str:
    times = pair.old.time[pair.common]
    first, last = (f"{local(time, new.zone):%Y-%m-%d}" for time in (times.min(), times.max()))
    gone = f" Orders that it no longer has are dropped ({dropped:,})." if dropped else ""
    return f"From {first} to {last}, this export {does}.{gone}"


def _adds_no_days(revision: Revision, new: OrderUpload) -> bool:
    alike = [
        one
        for one in revision.log.uploads
        if set(one.rounds) >= set(new.rounds)
        and one.priced >= new.priced
        and one.stated >= new.stated
        and one.zone == new.zone
        and one.unfindable in (None, new.unfindable)
    ]
    return bool(alike) and covered(map(period_of, alike), period_of(new))
