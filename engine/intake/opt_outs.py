"""A do-not-contact list from a file."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from engine.campaign import Campaign, exclusions, snapshot_of
from engine.campaign.snapshot import Snapshot, excluded
from engine.data.audience import Audience
from engine.data.consent import agreed
from engine.data.contacts import SOMEONE_ELSE, addresses_in, among, holds_inboxes
from engine.data.findings import Findings
from engine.data.identifiers import read_ids
from engine.data.matching import best_column, email_columns, listed
from engine.data.roles import customer_column
from engine.errors import InputError
from engine.intake.files import File, Source, Table, as_file, open_table, place_of, remember
from engine.intake.summaries import summarise
from engine.store.state import Place
from engine.tables.cells import Question, cell, words

SHOWN = 5


def exclude(campaign: Campaign, file: Source, everyone: bool | None = None, preview: bool = False) -> dict[str, Any]:
    """Never contact those on a list of opt-outs or bounces: `everyone` on it, or only those whom it shows to say no.

    That need be said only if some seem to agree. A list that adds nothing to the last of its name changes nothing.
    """
    before, table = snapshot_of(campaign), open_table(campaign, file, "exclusions", Findings())
    audience, agreeing = before.audience, _agreeing(table)
    if everyone is None:
        everyone = _everyone(table, as_file(file), agreeing)
    leavers = table.frame if everyone else table.frame[~agreeing]
    if leavers.empty and not everyone:
        raise InputError(
            f"Nobody in {table.name} is marked as saying no. If it lists opt-outs, exclude everyone in it."
        )
    entries, size = _entries(audience, table, leavers)
    addresses, found = addresses_in(entries["value"]), excluded(audience, [entries])
    if len(addresses) > len(entries) / 2 and not email_columns(audience) and not found.any():
        raise InputError(
            f"{table.name} lists e-mails, and the customer list has none to find them by. Load a customer file that "
            "has them, or list the customers' ids."
        )
    report = {
        "listed": size,
        "matched": int(found.sum()),
        "new": int((found & before.contactable).sum()),
        "examples": list(audience.ids[found & before.contactable][:SHOWN]),
        "addresses": addresses.nunique(),
        "agreeing": int(agreeing.sum()),
    }
    if preview:
        return report | {"contactable": int((before.contactable & ~found).sum())}
    with before.locked():
        if len(fresh := _not_yet_listed(snapshot_of(campaign), entries, table.name)):
            exclusions.exclude(before, fresh, table.name, size if len(fresh) == len(entries) else min(size, len(fresh)))
        remember(campaign := Campaign(campaign.workspace, campaign.id), table)
        if place := place_of(table.file):
            added = snapshot_of(campaign).state.exclusions[-1].key if len(fresh) else None
            _keep_source(snapshot_of(campaign), replace(place, everyone=everyone, came_with=added))
    summary = summarise(campaign)
    return report | {key: summary[key] for key in ("contactable", "opted_out")}


def _keep_source(before: Snapshot, place: Place) -> None:
    """Beside the others: a list of bounces must not end the reading of the unsubscribes."""
    with before.locked() as now:
        places = {(one.path, one.sheet): one for one in now.state.sources.opt_outs}
        key = place.path, place.sheet
        places[key] = replace(places.get(key, place), everyone=place.everyone)
        now.save(None, sources=replace(now.state.sources, opt_outs=tuple(places.values())))


def _agreeing(table: Table) -> np.ndarray:
    """The rows that every consent column lets through, if there is any such column."""
    says = [agreed(table.frame[name], reading.yes) for name, reading in table.consent.columns.items()]
    return np.logical_and.reduce([*says, table.frame.notna().any(axis=1).to_numpy() & bool(says)])


def _everyone(table: Table, said: File, agreeing: np.ndarray) -> bool:
    """Only what is said of this very file counts: a remembered role would pass over the next list in silence."""
    if not agreeing.any():
        return True
    if "consent" in said.roles.values() or said.yes or any((said.consent or {}).values()):
        return False
    raise Question(
        f"{cell(table.frame[next(iter(table.consent.columns))], agreeing)} says that this customer may be contacted. "
        "Say whether to exclude everyone in the file, or only those who say no.",
        "everyone",
    )


def _entries(audience: Audience, table: Table, leavers: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """Every address and id in these rows, and how many people they name."""
    own = str(table.need("id").name)
    columns = [name for name in leavers if name != own and not SOMEONE_ELSE.search(words(name))]
    emails = [leavers[name] for name in columns if holds_inboxes(leavers[name])]
    names, header = read_ids(leavers[own]).dropna(), pd.Series([own], dtype="str")
    others = names.drop(addresses_in(names).index)
    column = table.file.match_on or (best_column(audience, others)[0] if len(others) else None)
    # A bare list has no header, and its first customer must not be lost as one.
    bare = bool(re.match(r"(?!Column )\D*\d", own) or listed(audience, header, column).any())
    emails.append(first := addresses_in(pd.Series(leavers.columns, dtype="str")))
    lists = [
        (pd.concat([names, header]) if bare else names, column),
        *((addresses_in(cells), None) for cells in emails),
    ]
    # Those with a blank there may be named in another column, as by id where they have no e-mail.
    rest = leavers[leavers[own].isna()].dropna(axis=1, how="all")
    if not rest.empty:
        others = read_ids(rest[customer_column(rest, audience)]).dropna()
        where, found = best_column(audience, others)
        lists += [(others, where)] if found else []
    entries = pd.concat([exclusions.entries_of(*one) for one in lists]).drop_duplicates(ignore_index=True)
    return entries, len(leavers.dropna(how="all")) + (bare or len(first) > 0)


def _not_yet_listed(now: Snapshot, entries: pd.DataFrame, name: str) -> pd.DataFrame:
    """A source that is read again and again adds only what is new in it."""
    earlier = [
        part["value"] for one in now.do_not_contact if one.name == name and one.table for part in now.entries(one)
    ]
    if not earlier:
        return entries
    known, addresses = pd.concat(earlier), addresses_in(entries["value"])
    new = ~among(entries["value"], known) & ~entries.index.isin(addresses.index)
    return entries[new | entries.index.isin(addresses.index[~among(addresses, known)])]
