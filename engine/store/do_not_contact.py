"""The e-mail addresses on do-not-contact lists. They belong to the workspace, and outlive the campaign they came in."""

import uuid
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from sqlite_utils import Database

from engine.data.contacts import addresses_in
from engine.errors import StorageError
from engine.store.files import load_table, save_table
from engine.store.packing import pack, unpack
from engine.store.state import ExclusionList, State


class Shared(NamedTuple):
    key: str
    name: str
    size: int


def lists(db: Database) -> list[Shared]:
    """Oldest first."""
    return [Shared(*row) for row in db.execute("SELECT key, name, size FROM do_not_contact ORDER BY rowid")]


def addresses(db: Database, key: str) -> pd.Series:
    row = db.execute("SELECT addresses FROM do_not_contact WHERE key = ?", [key]).fetchone()
    return (unpack(row[0])["value"] if row else pd.Series([])).astype("str")


def add(db: Database, key: str, name: str, new: pd.Series) -> None:
    """A list that is there already, as when its campaign is imported, gains what it lacks."""
    whole = pd.concat([addresses(db, key), new]).drop_duplicates()
    query = "INSERT INTO do_not_contact VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET (size, addresses) = (?3, ?4)"
    db.execute(query, [key, name, len(whole), pack(pd.DataFrame({"value": whole.array}))])


def remove(db: Database, key: str) -> None:
    db.execute("DELETE FROM do_not_contact WHERE key = ?", [key])


def share(db: Database, folder: Path, entries: pd.DataFrame, name: str, size: int) -> ExclusionList:
    """Store a list of `column` and `value`: its addresses for the workspace, and the rest for one campaign."""
    found = addresses_in(entries["value"])
    key = uuid.uuid4().hex if len(found) else None
    if key:
        add(db, key, name, found)
    return ExclusionList(save_table(folder, entries.drop(found.index.unique())), size, name, key)


def with_shared_lists(db: Database, folder: Path, state: State) -> State:
    """For a campaign of format 1, which kept its addresses to itself."""
    shared = list(state.exclusions)
    for place, one in enumerate(shared):
        with suppress(StorageError):  # it stays in force, and reading it gives the remedy
            shared[place] = share(db, folder, load_table(folder, one.table), one.name, one.size)
    return replace(state, exclusions=tuple(shared))
