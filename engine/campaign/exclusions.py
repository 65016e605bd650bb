"""Do-not-contact lists. Their e-mail addresses hold across the workspace, and their ids in their own campaign."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from engine.campaign.snapshot import Snapshot, excluded
from engine.data.audience import Audience
from engine.data.contacts import addresses_in, among, inboxes
from engine.data.matching import email_columns, known_by, same_people
from engine.data.refresh import merge, supersede
from engine.errors import InputError
from engine.store import do_not_contact
from engine.store.audiences import load_audience, save_audience
from engine.store.files import save_table
from engine.store.state import ExclusionList, State
from engine.tables.cells import as_text


def entries_of(values: Iterable[Any], column: str | None) -> pd.DataFrame:
    if isinstance(values, pd.DataFrame):
        raise InputError("Give one column of ids or e-mails to exclude, not a whole table.")
    texts = as_text(pd.Series(list(values) if is_list_like(values) else [values]).dropna().convert_dtypes())
    return pd.DataFrame({"column": column or "", "value": texts.dropna()}, dtype="str")


def exclude(before: Snapshot, entries: pd.DataFrame, name: str = "", size: int | None = None) -> int:
    """`entries` are one list, of `size` people. Gives how many customers it matches."""
    audience, entries = before.audience, entries.drop_duplicates(ignore_index=True)
    for column in set(entries["column"]) - {""}:
        known_by(audience, column)  # refuses one that the customers lack
    matches, size = int(excluded(audience, [entries]).sum()), len(entries) if size is None else size
    entries = _with_ids(audience, entries)
    with before.locked() as now:
        added = do_not_contact.share(now.workspace.db, now.folder, entries, name, size)
        now.save(f"Added {added}, matching {matches:,} customers", exclusions=(*now.state.exclusions, added))
    return matches


def _with_ids(audience: Audience, entries: pd.DataFrame) -> pd.DataFrame:
    """A phone number can change, and the customer's no stands. So whomever one matches is named by id too."""
    by_detail = entries[entries["column"] != ""].drop(addresses_in(entries["value"]).index, errors="ignore")
    ids = entries_of(audience.ids[excluded(audience, [by_detail])], None)
    return pd.concat([entries, ids]).drop_duplicates(ignore_index=True)


def before_refresh(now: Snapshot) -> tuple[ExclusionList, ...]:
    """The campaign's lists, made to hold also for those who joined after them and whose details are about to change."""
    lists = list(now.state.exclusions)
    for place, one in enumerate(lists):
        by_detail = now.has_audience and one.table and (entries := now.table(one.table))["column"].ne("").any()
        if by_detail and len(named := _with_ids(now.audience, entries)) > len(entries):
            lists[place] = replace(one, table=save_table(now.folder, named))
    return tuple(lists)


def undo(before: Snapshot, key: str | None) -> str:
    """By default, the latest list that came in through this campaign."""
    with before.locked() as now:
        found = [one for one in now.do_not_contact if (one.key == key if key else not one.inherited)]
        if not found:
            raise InputError("There is no such do-not-contact list to take back.")
        if (last := found[-1]).shared:
            do_not_contact.remove(now.workspace.db, last.shared)
        sources, lists = now.state.sources, tuple(one for one in now.state.exclusions if one != last)
        places = tuple(one for one in sources.opt_outs if one.came_with != last.key)
        now.save(f"Took back {last}", exclusions=lists, sources=replace(sources, opt_outs=places))
    return str(last)


def carried(now: Snapshot, folder: Path, other: Audience | None = None) -> list[ExclusionList]:
    """The lists, naming by id whomever they match today, since e-mails change: by their ids in `other`, if given."""
    audience = other or now.audience
    rows = np.arange(len(audience)) if other is None else same_people(now.audience, other)
    lists = []
    for one in now.do_not_contact:
        found = np.isin(rows, np.flatnonzero(excluded(now.audience, now.entries(one))))
        own = [now.table(one.table)] if one.table else []
        if own or found.any():
            entries = pd.concat([*own, entries_of(audience.ids[found], None)]).drop_duplicates()
            lists.append(replace(one, table=save_table(folder, entries)))
    return lists


def with_refusals_of(sources: list[Snapshot], folder: Path, state: State) -> State:
    """For a campaign that follows `sources`, newest first: a no stands until that same column says yes."""
    known = None
    for theirs in (source.audience for source in reversed(sources)):
        if theirs.people.refusals.to_numpy().any():
            consent = theirs.details.filter(theirs.people.columns)
            slim = Audience.without_purchases(theirs.ids, consent[[]], consent, theirs.contactable)
            slim = slim.reaching(theirs.people)
            known = slim if known is None else merge(known, slim, adds=True).audience
    if known is None:
        return state
    if not state.audience:
        return replace(state, predecessors=save_audience(folder, known))
    tables = save_audience(folder, supersede(known, load_audience(folder, state.audience)).audience)
    return replace(state, audience=tables, replaced=None)


def for_export(now: Snapshot) -> list[dict[str, Any]]:
    """The addresses of the campaign's own lists and, of the workspace's others, only those that it knows."""
    shared = []
    for one in (one for one in now.do_not_contact if one.shared):
        addresses = do_not_contact.addresses(now.workspace.db, one.key)
        if one.inherited:
            addresses = addresses[among(addresses, _known_addresses(now))]
        if len(addresses):
            shared.append({"key": one.key, "name": one.name, "addresses": pd.DataFrame({"value": addresses.array})})
    return shared


def _known_addresses(now: Snapshot) -> pd.Series:
    if not now.has_audience:
        return pd.Series([], dtype="str")
    audience = now.audience
    columns = [inboxes(known_by(audience, name)) for name in email_columns(audience)]
    return pd.concat([audience.people.inbox, audience.people.aliases, *columns]).dropna()
