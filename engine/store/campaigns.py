"""Campaigns' rows: settings, the names of their tables, notes and history."""

import json
import os
import shutil
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd

from engine.design.settings import Settings
from engine.errors import InputError
from engine.store import jobs
from engine.store.files import leftovers
from engine.store.workspace import Workspace

MAX_NAME = 80


@dataclass(frozen=True)
class Round:
    number: int  # 1, 2, ... for batches and roll-outs; 0, -1, ... for past campaigns
    kind: str  # "test", "past" or "rollout"
    committed: str
    sent: str | None  # ISO date or time
    representative: bool  # all of it was a random sample of the audience
    audience: int  # customers in the audience at the time
    size: int
    treated: int
    pending: int
    arms_hash: str
    labels_hash: str


@dataclass(frozen=True)
class Stored:
    """A campaign at one moment. Its hashes name everything that results depend on, without reading any of it."""

    id: int
    name: str
    folder: Path
    settings: Settings
    tables: dict[str, str]
    notes: dict[str, Any]
    rounds: list[Round]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def new_folder(workspace: Workspace) -> Path:
    """Never derived from the campaign's name, which is the user's text."""
    return workspace.path / "campaigns" / uuid.uuid4().hex


def names(workspace: Workspace) -> dict[str, int]:
    """Every campaign's id, newest first."""
    with workspace.read() as db:
        return dict(db.execute("SELECT name, id FROM campaigns ORDER BY id DESC"))


def free_name(workspace: Workspace, name: str) -> str:
    if not isinstance(name, str) or not name.strip() or len(name) > MAX_NAME or not name.isprintable():
        raise InputError(f"Give the campaign a name of 1 to {MAX_NAME} characters, on one line.")
    if name.strip() in names(workspace):
        raise InputError(f"There is already a campaign called '{name.strip()}'. Open it, or choose another name.")
    return name.strip()


def insert(
    workspace: Workspace, name: str, folder: Path, settings: Settings, tables: dict[str, str], notes: dict[str, Any]
) -> int:
    with workspace.write() as db:
        values = [free_name(workspace, name), folder.name, *map(json.dumps, (asdict(settings), tables, notes))]
        return db.execute("INSERT INTO campaigns VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id", values).fetchall()[0][0]


def load(workspace: Workspace, campaign: int) -> Stored:
    with workspace.read() as db:
        found = db.execute("SELECT name, folder, settings, tables, notes FROM campaigns WHERE id = ?", [campaign])
        row = found.fetchone()
        rounds = db.execute("SELECT * FROM rounds WHERE campaign = ? ORDER BY number", [campaign]).fetchall()
    if row is None:
        raise InputError("This campaign has been deleted.")
    settings, tables, notes = map(json.loads, row[2:])
    folder = workspace.path / "campaigns" / row[1]
    return Stored(campaign, row[0], folder, Settings(**settings), tables, notes, [Round(*r[1:]) for r in rounds])


def update(workspace: Workspace, campaign: int, **parts: dict[str, Any]) -> None:
    """Merge entries into the campaign's `settings`, `tables` or `notes`."""
    with workspace.write() as db:
        row = db.table("campaigns").get(campaign)
        merged = {part: json.loads(row[part]) | entries for part, entries in parts.items()}
        db.table("campaigns").update(campaign, {part: json.dumps(value) for part, value in merged.items()})
    if "tables" in merged:
        # An outer transaction may yet be rolled back, so a replaced table's grace starts now.
        folder = workspace.path / "campaigns" / row["folder"]
        for name in set(json.loads(row["tables"]).values()) - set(merged["tables"].values()):
            with suppress(FileNotFoundError):
                os.utime(folder / name)
        for path in leftovers(folder, merged["tables"].values()):
            path.unlink(missing_ok=True)


def delete(workspace: Workspace, stored: Stored) -> None:
    jobs.purge(workspace, stored.id)
    with workspace.write() as db:
        db.execute("DELETE FROM campaigns WHERE id = ?", [stored.id])
        kept = [folder for (folder,) in db.execute("SELECT folder FROM campaigns")]
    for folder in [stored.folder, *leftovers(stored.folder.parent, kept)]:
        shutil.rmtree(folder, ignore_errors=True)
    workspace.scrub()


def log(workspace: Workspace, campaign: int, what: str, undo: bytes | None = None) -> None:
    """Entries are numbered within their campaign, so notes that name one still hold after an export."""
    with workspace.write() as db:
        number = db["history"].count_where("campaign = ?", [campaign]) + 1
        db.execute(
            "INSERT INTO history VALUES (?, ?, ?, ?, ?, ?)", [campaign, number, now(), workspace.user, what, undo]
        )


def history(workspace: Workspace, campaign: int) -> pd.DataFrame:
    with workspace.read() as db:
        rows = db.execute("SELECT time, who, what FROM history WHERE campaign = ? ORDER BY id DESC", [campaign])
        frame = pd.DataFrame(rows.fetchall(), columns=["time", "who", "what"])
    return frame.assign(time=pd.to_datetime(frame["time"]))
