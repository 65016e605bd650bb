"""A whole campaign as one file, for backups and for moving it to another workspace."""

import io
import shutil
from dataclasses import asdict
from typing import Any

import pyarrow.parquet as pq

from engine.design.settings import Settings
from engine.errors import InputError, StorageError
from engine.store import campaigns, ledger
from engine.store.database import format_of
from engine.store.files import find_file, save_file
from engine.store.packing import pack, unpack
from engine.store.schema import migrations
from engine.store.workspace import Workspace

FORMAT = format_of(migrations)
HISTORY = ("id", "time", "who", "what", "undo")
MAX_CELLS = 5e9  # in any one table


def export(workspace: Workspace, campaign: int) -> bytes:
    with workspace.read() as db:
        stored = campaigns.load(workspace, campaign)
        rounds = [asdict(r) | {"rows": ledger.read(workspace, campaign, [r.number])} for r in stored.rounds]
        history = list(db["history"].rows_where("campaign = ?", [campaign], "id", ", ".join(HISTORY)))
    tables = {name: find_file(stored.folder, file).read_bytes() for name, file in stored.tables.items()}
    parts = {"name": stored.name, "settings": asdict(stored.settings), "notes": stored.notes}
    return pack({"liftplan": FORMAT, **parts, "tables": tables, "rounds": rounds, "history": history})


def restore(workspace: Workspace, data: bytes, name: str | None) -> int:
    folder = campaigns.new_folder(workspace)
    try:
        saved = unpack(data)
        if saved["liftplan"] > FORMAT:
            raise InputError("This campaign was exported by a newer Liftplan. Upgrade Liftplan to import it.")
        name = campaigns.free_name(workspace, name or saved["name"])
        tables = {key: save_file(folder, _table_writer(table), ".parquet") for key, table in saved["tables"].items()}
        with workspace.write() as db:
            settings = Settings().changed(**saved["settings"])
            campaign = campaigns.insert(workspace, name, folder, settings, tables, dict(saved["notes"]))
            for r in saved["rounds"]:
                parts = ("number", "kind", "rows", "audience", "representative", "sent", "committed")
                ledger.add_round(workspace, campaign, *(r[part] for part in parts))
            entries = [[campaign, *(entry[part] for part in HISTORY)] for entry in saved["history"]]
            db.conn.executemany("INSERT INTO history VALUES (?, ?, ?, ?, ?, ?)", entries)
            campaigns.log(workspace, campaign, "Imported the campaign from a file")
        return campaign
    except Exception as error:  # damage shows as almost any error, from the zip, Parquet or SQLite
        shutil.rmtree(folder, ignore_errors=True)
        if isinstance(error, InputError | StorageError | MemoryError):
            raise
        raise InputError("This is not a campaign exported by Liftplan, or it is damaged. Export it again.") from error


def _table_writer(table: bytes) -> Any:
    layout = pq.read_metadata(io.BytesIO(table))
    if layout.num_rows * layout.num_columns > MAX_CELLS:
        raise InputError("This campaign is larger than Liftplan's limits.")
    return lambda file: file.write(table)
