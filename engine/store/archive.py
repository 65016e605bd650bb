"""A whole campaign as one file, for backups and for moving it to another workspace."""

import io
import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from engine.errors import InputError, StorageError
from engine.store import campaigns, do_not_contact, format_1
from engine.store.database import format_of
from engine.store.files import load_bytes, save_file
from engine.store.packing import pack, unpack
from engine.store.routine import Routine
from engine.store.schema import migrations
from engine.store.state import Sources, State
from engine.store.workspace import Workspace

FORMAT = format_of(migrations)
HISTORY = ("id", "time", "who", "what")
MAX_CELLS = 5e9  # in any one table
DAMAGED = "This is not a campaign exported by Liftplan, or it is damaged. Export it again."


def export(workspace: Workspace, campaign: int, shared: list[dict[str, Any]]) -> bytes:
    """`shared` are the workspace's do-not-contact lists, as far as they apply to it."""
    with workspace.read() as db:
        stored = campaigns.load(workspace, campaign)
        history = list(db["history"].rows_where("campaign = ?", [campaign], "id", ", ".join(HISTORY)))
    state = _portable(stored.state)
    tables = {name: load_bytes(stored.folder, name) for name in sorted(campaigns.tables(state))}
    parts = {"name": stored.name, "state": campaigns.as_json(state), "tables": tables, "history": history}
    return pack({"liftplan": FORMAT, **parts, "do_not_contact": shared})


def restore(workspace: Workspace, data: bytes, name: str | None, checked: Callable[[State], State]) -> int:
    """`checked` refuses or amends a state that came from elsewhere."""
    folder = campaigns.new_folder(workspace)
    try:
        saved = unpack(data)
        if saved["liftplan"] > FORMAT:
            raise InputError("This campaign was exported by a newer Liftplan. Upgrade Liftplan to import it.")
        name = campaigns.free_name(workspace, name or saved["name"])
        state = checked(_portable(_state(folder, saved)))
        with workspace.write() as db:
            if saved["liftplan"] == 1:
                state = do_not_contact.with_shared_lists(db, folder, state)
            for one in saved.get("do_not_contact", ()):
                do_not_contact.add(db, str(one["key"]), str(one["name"]), one["addresses"]["value"].astype("str"))
            campaign = campaigns.insert(workspace, name, folder, replace(state, version=len(saved["history"]) + 1))
            entries = [[campaign, *(entry[part] for part in HISTORY)] for entry in saved["history"]]
            db.conn.executemany("INSERT INTO history VALUES (?, ?, ?, ?, ?)", entries)
            campaigns.log(workspace, campaign, "Imported the campaign from a file")
        return campaign
    except Exception as error:  # damage shows as almost any error, from the zip, Parquet or SQLite
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, InputError | StorageError | MemoryError):
            raise
        raise InputError(DAMAGED) from error


def _portable(state: State) -> State:
    """Paths mean nothing on another machine, and a file from elsewhere must not choose what this one reads."""
    return replace(state, sources=Sources(), routine=Routine(), replaced=None)


def _state(folder: Path, saved: dict[str, Any]) -> State:
    files = {key: _save(folder, key, table) for key, table in saved["tables"].items()}
    text = (
        campaigns.as_json(format_1.upgrade(folder, saved | {"tables": files}))
        if saved["liftplan"] == 1
        else saved["state"]
    )
    try:
        state = campaigns.from_json(text)
    except StorageError as error:
        raise InputError(DAMAGED) from error
    if not all((folder / name).is_file() for name in campaigns.tables(state)):  # a changed table has another name
        raise InputError(DAMAGED)
    return state


def _save(folder: Path, key: str, table: bytes) -> str:
    suffix = ".described" if key.endswith(".described") else ".parquet"
    if suffix == ".parquet":
        layout = pq.read_metadata(io.BytesIO(table))
        if layout.num_rows * layout.num_columns > MAX_CELLS:
            raise InputError("This campaign is larger than Liftplan's limits.")
    return save_file(folder, lambda file: file.write(table), suffix)
