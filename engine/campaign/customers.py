"""Loading and refreshing a campaign's customers, and taking a refresh back."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.campaign import exclusions
from engine.campaign.plans import fit_budget
from engine.campaign.snapshot import OVERTAKEN, Snapshot, excluded
from engine.data.audience import Audience, check_audience
from engine.data.matching import email_columns
from engine.data.refresh import Refreshed, merge, supersede
from engine.errors import InputError
from engine.store.audiences import load_audience, save_audience
from engine.store.files import count_rows
from engine.store.state import Loaded, Replaced


class Refresh(NamedTuple):
    """What newer files change, in customers."""

    customers: int  # afterwards
    contactable: int
    joined: int
    missing: int  # from the newer file, and so no longer contacted
    refused: int  # in the file, and no longer to be contacted
    lifted: int  # may be contacted again
    new_email: int


def set_audience(before: Snapshot, audience: Audience, adds: bool, preview: bool) -> Refresh:
    check_audience(audience)
    refreshed = combined(before, audience, adds)
    found = changes(before, refreshed)
    if not preview:
        loaded = before.state.loaded
        kept = loaded and Loaded(loaded.orders_until, loaded.orders_days, traits=loaded.traits)
        save(before, save_audience(before.folder, refreshed.audience), kept)
    return found


def combined(now: Snapshot, new: Audience, adds: bool) -> Refreshed:
    """Until someone is in the ledger nothing depends on the old rows, so a wrong file can simply be replaced."""
    if not now.has_audience:
        if now.state.predecessors:
            new = supersede(load_audience(now.folder, now.state.predecessors), new).audience
        return Refreshed(new, np.full(len(new), -1))
    if now.rounds or adds:
        return merge(now.audience, new, np.flatnonzero(now.used), adds)
    return fresh(now, new)


def fresh(now: Snapshot, new: Audience) -> Refreshed:
    """`new` by itself, with every refusal that the campaign knows of."""
    had = email_columns(now.audience)
    if had and not email_columns(new) and any(one.shared and not one.inherited for one in now.do_not_contact):
        raise InputError(
            f"This campaign's do-not-contact list could no longer be applied. The new customers have no column called "
            f"'{had[0] or 'Email'}', and no other with e-mails."
        )
    return supersede(now.audience, new)


def contactable(now: Snapshot, audience: Audience) -> np.ndarray:
    try:
        return audience.contactable & ~excluded(audience, now.exclusions)
    except InputError as error:
        raise InputError(f"This campaign's do-not-contact list could no longer be applied. {error}") from error


def changes(now: Snapshot, refreshed: Refreshed) -> Refresh:
    audience, rows = refreshed
    after, known = contactable(now, audience), rows >= 0
    if not now.has_audience:
        return Refresh(len(audience), int(after.sum()), len(audience), 0, 0, 0, 0)
    old, was = now.audience.people, known & now.contactable[rows]
    gone = audience.people.absent[: len(audience)]
    inbox, earlier = audience.people.inbox[: len(audience)], pd.Series(old.inbox.array.take(rows, allow_fill=True))
    return Refresh(
        customers=len(audience),
        contactable=int(after.sum()),
        joined=int((~known).sum()),
        missing=int(now.customers - known.sum() + (known & gone & ~old.absent[rows]).sum()),
        refused=int((was & ~after & ~gone).sum()),
        lifted=int((known & ~was & after).sum()),
        new_email=int((inbox.notna() & earlier.notna() & (inbox != earlier)).sum()),
    )


def save(before: Snapshot, tables: dict[str, str], loaded: Loaded | None, files: str = "") -> None:
    """`tables` hold an audience that was `combined` with the one in `before`. `files` names where it came from."""
    with before.locked() as now:
        if now.state.audience != before.state.audience or _drawn(now) != _drawn(before):
            raise InputError(OVERTAKEN)
        if tables == now.state.audience:
            now.save(None, loaded=loaded)
            return
        source, count = f" from {files}" * bool(files), count_rows(now.folder, tables["ids"])
        replaced = Replaced(
            f"the refresh{source}", now.state.audience, now.state.loaded, now.state.sources, _drawn(now)
        )
        entry = f"{'Refreshed' if now.has_audience else 'Loaded'} the audience{source}: {count:,} customers"
        changed = {"audience": tables, "loaded": loaded, "exclusions": exclusions.before_refresh(now)}
        now.save(entry, **changed, predecessors={}, replaced=replaced if now.has_audience else None)
        fit_budget(Snapshot(now.workspace, now.id))


def undo(before: Snapshot) -> str:
    """Do-not-contact lists stand, also for a customer whom one names by an address that only the refresh knew."""
    if (last := before.state.replaced) is None:
        raise InputError("There is no refresh to take back.")
    lists = exclusions.carried(before, before.folder, load_audience(before.folder, last.audience))
    with before.locked() as now:
        if (now.state.replaced, now.contact_inputs) != (last, before.contact_inputs):
            raise InputError(OVERTAKEN)
        if later := [round for round in now.rounds if round.id not in last.rounds]:
            what = "A past campaign" if later[0].kind == "past" else f"Round {later[0].number}"
            raise InputError(f"{what} rests on {last.what}, so that cannot be undone. Load the right file instead.")
        sources = replace(last.sources, opt_outs=now.state.sources.opt_outs)
        earlier = {"audience": last.audience, "loaded": last.loaded, "sources": sources}
        now.save(f"Undid {last.what}", **earlier, exclusions=tuple(lists), replaced=None)
        fit_budget(Snapshot(now.workspace, now.id))
    return last.what


def _drawn(now: Snapshot) -> tuple[int, ...]:
    return tuple(round.id for round in now.rounds)
