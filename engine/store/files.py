"""A campaign's large tables and staged uploads: named by their content, and written before anything names them."""

import hashlib
import os
import re
import tempfile
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow.parquet as pq

from engine.errors import InputError, StorageError
from engine.store.database import storage_errors

DAMAGED = "One of this campaign's files is missing or damaged. Restore it from a backup."
GRACE = 24 * 3600  # seconds; a younger file may be an upload or belong to a write still under way


def save_file(folder: Path, write: Callable[[IO[bytes]], object], suffix: str) -> str:
    with storage_errors():
        folder.parent.mkdir(0o700, exist_ok=True)
        folder.mkdir(0o700, exist_ok=True)
        handle, temporary = tempfile.mkstemp(dir=folder)
        try:
            with os.fdopen(handle, "w+b") as file:
                write(file)
                file.flush()
                os.fsync(handle)
                file.seek(0)
                name = hashlib.file_digest(file, "sha256").hexdigest()[:32] + suffix
            Path(temporary).replace(folder / name)
        finally:
            Path(temporary).unlink(missing_ok=True)
        sync_folder(folder)  # before the database names the file
    return name


def sync_folder(folder: Path) -> None:
    """Make the files that were just created or renamed in it survive a power cut."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def find_file(folder: Path, name: str) -> Path:
    if not re.fullmatch(r"[0-9a-f]{32}\.[a-z]+", name) or not (folder / name).is_file():
        raise InputError("That file is no longer in the workspace. Upload it again.")
    return folder / name


def save_table(folder: Path, frame: pd.DataFrame) -> str:
    return save_file(folder, lambda file: frame.to_parquet(file, index=False, write_page_checksum=True), ".parquet")


def load_table(folder: Path, name: str, columns: list[str] | None = None) -> pd.DataFrame:
    try:
        return pd.read_parquet(find_file(folder, name), columns=columns, page_checksum_verification=True)
    except (OSError, ValueError) as error:
        raise StorageError(DAMAGED) from error


def load_bytes(folder: Path, name: str) -> bytes:
    """A whole file, checked against the hash that names it."""
    try:
        data = find_file(folder, name).read_bytes()
    except (OSError, ValueError) as error:
        raise StorageError(DAMAGED) from error
    if not name.startswith(hashlib.sha256(data).hexdigest()[:32]):
        raise StorageError(DAMAGED)
    return data


def count_rows(folder: Path, name: str) -> int:
    return pq.read_metadata(find_file(folder, name)).num_rows


def column_names(folder: Path, name: str) -> list[str]:
    return pq.read_schema(find_file(folder, name)).names


def leftovers(folder: Path, keep: Collection[str]) -> list[Path]:
    """What a replaced table, an old upload or an interrupted write left behind."""
    old = []
    for path in folder.glob("*"):
        with suppress(FileNotFoundError):  # another writer's temporary file, renamed since it was listed
            if path.name not in keep and time.time() - path.stat().st_mtime > GRACE:
                old.append(path)
    return old
