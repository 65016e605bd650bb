"""Campaigns' rows: each one's state, and its history."""

import os
import re
import shutil
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import msgspec
import pandas as pd

from engine.design.checks import check_name
from engine.errors import InputError, StorageError
from engine.store.files import leftovers
from engine.store.schema import CAMPAIGNS
from engine.store.state import State
from engine.store.workspace import Workspace

TABLE = re.compile(r'"([0-9a-f]{32}\.(?:parquet|described))"')


class Stored(NamedTuple):
    id: int
    name: str
    folder: Path
    state: State


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def as_json(state: State) -> str:
    return msgspec.json.encode(state).decode()


def from_json(text: str) -> State:
    try:
        return msgspec.json.decode(text, type=State)
    except msgspec.DecodeError as error:
        raise StorageError("This campaign's record is damaged. Restore it from a backup.") from error


def tables(state: State) -> set[str]:
    """Every file that the state names."""
    return set(TABLE.findall(as_json(state)))


def new_folder(workspace: Workspace) -> Path:
    """Never derived from the campaign's name, which is the user's text."""
    return workspace.path / CAMPAIGNS / uuid.uuid4().hex


def names(workspace: Workspace) -> dict[str, int]:
    """Every campaign's id, newest first."""
    with workspace.read() as db:
        return dict(db.execute("SELECT name, id FROM campaigns ORDER BY id DESC"))


def find(workspace: Workspace, name: str) -> int:
    known = names(workspace)
    if str(name).strip() not in known:
        raise InputError(f"There is no campaign called '{name}'. This workspace has: {', '.join(known) or 'none'}.")
    return known[str(name).strip()]


def free_name(workspace: Workspace, name: str) -> str:
    if (name := check_name(name, "campaign")) in names(workspace):
        raise InputError(f"There is already a campaign called '{name}'. Open it, or choose another name.")
    return name


def insert(workspace: Workspace, name: str, folder: Path, state: State) -> int:
    with workspace.write() as db:
        query = "INSERT INTO campaigns (name, folder, state) VALUES (?, ?, ?) RETURNING id"
        return db.execute(query, [free_name(workspace, name), folder.name, as_json(state)]).fetchall()[0][0]


def load(workspace: Workspace, campaign: int) -> Stored:
    with workspace.read() as db:
        row = db.execute("SELECT name, folder, state FROM campaigns WHERE id = ?", [campaign]).fetchone()
    if row is None:
        raise InputError("This campaign has been deleted.")
    return Stored(campaign, row[0], workspace.path / CAMPAIGNS / row[1], from_json(row[2]))


def save(workspace: Workspace, stored: Stored, state: State) -> None:
    text = as_json(state)
    from_json(text)  # what could not be read back must not be written
    with workspace.write() as db:
        db.execute("UPDATE campaigns SET state = ? WHERE id = ?", [text, stored.id])
    # An outer transaction may yet be rolled back, so a replaced table's grace starts now.
    for name in tables(stored.state) - (kept := tables(state)):
        with suppress(FileNotFoundError):
            os.utime(stored.folder / name)
    for path in leftovers(stored.folder, kept):
        path.unlink(missing_ok=True)


def delete(workspace: Workspace, stored: Stored) -> None:
    with workspace.write() as db:
        db.execute("DELETE FROM campaigns WHERE id = ?", [stored.id])
        kept = [folder for (folder,) in db.execute("SELECT folder FROM campaigns")]
    for folder in [stored.folder, *leftovers(stored.folder.parent, kept)]:
        shutil.rmtree(folder, ignore_errors=True)
    workspace.scrub()


def log(workspace: Workspace, campaign: int, what: str) -> int:
    """Add an entry to the history, and give its number."""
    with workspace.write() as db:
        number = db["history"].count_where("campaign = ?", [campaign]) + 1
        db.execute("INSERT INTO history VALUES (?, ?, ?, ?, ?)", [campaign, number, now(), workspace.user, what])
    return number


def history(workspace: Workspace, campaign: int) -> pd.DataFrame:
    with workspace.read() as db:
        rows = db.execute("SELECT time, who, what FROM history WHERE campaign = ? ORDER BY id DESC", [campaign])
        frame = pd.DataFrame(rows.fetchall(), columns=["time", "who", "what"])
    return frame.assign(time=pd.to_datetime(frame["time"]))
