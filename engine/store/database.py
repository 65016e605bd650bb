"""One SQLite file, with transactions and migrations."""

import errno
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlite_utils import Database, Migrations

from engine.errors import InputError, StorageError

PATIENCE = 60  # seconds to wait for another writer


class Store:
    """Safe to share between threads, and to open from several processes."""

    def __init__(self, file: Path, migrations: Migrations, durable: bool) -> None:
        self._file, self._durable, self._thread = file, durable, threading.local()
        with storage_errors():
            if not file.exists():
                file.touch(0o600)  # SQLite gives its side files the same mode
            self._migrate(migrations)

    @property
    def db(self) -> Database:
        if not hasattr(self._thread, "db"):
            db = Database(sqlite3.connect(self._file, timeout=PATIENCE), execute_plugins=False)
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("PRAGMA secure_delete = ON")
            db.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
            self._thread.db = db
        return self._thread.db

    @contextmanager
    def read(self) -> Iterator[Database]:
        """One consistent view of the database."""
        with storage_errors(), self.db.atomic() as db:
            yield db

    @contextmanager
    def write(self) -> Iterator[Database]:
        """All or nothing. The lock is taken first, so what is read inside still holds at the end."""
        db = self.db
        if db.conn.in_transaction:
            yield db
            return
        with storage_errors():
            db.execute("BEGIN IMMEDIATE")
            try:
                yield db
                db.commit()
            finally:
                db.rollback()

    def scrub(self) -> None:
        """Deleted rows are zeroed in the database, but live on in its log until that is emptied."""
        with storage_errors():
            self.db.conn.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def _migrate(self, migrations: Migrations) -> None:
        with self.read() as db:
            version, pending = db.execute("PRAGMA user_version").fetchone()[0], migrations.pending(db)
        if version > (known := format_of(migrations)):
            raise InputError(
                f"This workspace was saved by a newer Liftplan (format {version}; this one reads up to {known}). "
                "Upgrade Liftplan to open it."
            )
        if pending:
            self._use_wal()
            with self.write() as db:
                migrations.apply(db)
                db.execute(f"PRAGMA user_version = {known}")

    def _use_wal(self) -> None:
        # SQLite does not wait for a lock while it switches journals, so two first starts can collide.
        for _ in range(100):
            with suppress(sqlite3.OperationalError):
                self.db.execute("PRAGMA auto_vacuum = INCREMENTAL")
                self.db.enable_wal()
                return
            time.sleep(0.02)
        self.db.enable_wal()


def format_of(migrations: Migrations) -> int:
    with Database(memory=True, execute_plugins=False) as empty:
        return len(migrations.pending(empty))


@contextmanager
def storage_errors() -> Iterator[None]:
    """Turn a failing disk or database into a message that says what to do."""
    full = "The disk that holds the workspace is full or failing, so this was not saved. Free some space and try again."
    try:
        yield
    except sqlite3.DatabaseError as error:
        message = {
            sqlite3.SQLITE_FULL: full,
            sqlite3.SQLITE_IOERR: full,
            sqlite3.SQLITE_BUSY: "Another program has kept the workspace busy for a minute. Close it and try again.",
            sqlite3.SQLITE_READONLY: "The workspace is read-only. Check who owns its folder.",
            sqlite3.SQLITE_CANTOPEN: "The workspace cannot be opened. Check who owns its folder.",
            sqlite3.SQLITE_CORRUPT: "The workspace's database is damaged. Restore it from a backup.",
            sqlite3.SQLITE_NOTADB: "The workspace's database is damaged. Restore it from a backup.",
        }.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        if message is None:
            raise
        raise StorageError(message) from error
    except StorageError:
        raise
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise StorageError(full) from error
        raise StorageError(f"The workspace cannot be used: {error.strerror or error}. Check its folder.") from error
