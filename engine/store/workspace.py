"""A workspace folder and transactions on its database."""

import errno
import getpass
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlite_utils import Database

from engine.errors import InputError, StorageError
from engine.store.schema import migrations

DATABASE = "liftplan.db"
PATIENCE = 60  # seconds to wait for another writer


class Workspace:
    """Safe to share between threads, and to open from several processes. `user` signs the history."""

    def __init__(self, path: str | Path, user: str | None = None) -> None:
        self.path = Path(path).expanduser().resolve()
        self.user = user or _login_name()
        self._thread = threading.local()
        with storage_errors():
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            if not any(self.path.iterdir()):
                with suppress(PermissionError):  # a mounted volume may belong to someone else
                    self.path.chmod(0o700)
            if not (self.path / DATABASE).exists():
                (self.path / DATABASE).touch(0o600)  # SQLite gives its side files the same mode
            self._migrate()

    @property
    def db(self) -> Database:
        if not hasattr(self._thread, "db"):
            db = Database(sqlite3.connect(self.path / DATABASE, timeout=PATIENCE), execute_plugins=False)
            for pragma in ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL"):
                db.execute(f"PRAGMA {pragma}")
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

    def copy(self, path: Path, user: str) -> "Workspace":
        with storage_errors():
            shutil.copytree(self.path, path, ignore=shutil.ignore_patterns(f"{DATABASE}*"))
            (path / DATABASE).touch(0o600)
            with closing(sqlite3.connect(path / DATABASE)) as target:
                self.db.conn.backup(target)
        return Workspace(path, user)

    def size(self) -> int:
        total = 0
        for path in self.path.rglob("*"):
            with suppress(FileNotFoundError):
                total += path.stat().st_size
        return total

    def _migrate(self) -> None:
        with self.read() as db:
            version, pending = db.execute("PRAGMA user_version").fetchone()[0], migrations.pending(db)
        if version > FORMAT:
            raise InputError(
                f"This workspace was saved by a newer Liftplan (format {version}; this one reads up to {FORMAT}). "
                "Upgrade Liftplan to open it."
            )
        if pending:
            self._use_wal()
            with self.write() as db:
                migrations.apply(db)
                db.execute(f"PRAGMA user_version = {FORMAT}")

    def _use_wal(self) -> None:
        # SQLite does not wait for a lock while it switches journals, so two first starts can collide.
        for _ in range(100):
            with suppress(sqlite3.OperationalError):
                self.db.execute("PRAGMA auto_vacuum = INCREMENTAL")
                self.db.enable_wal()
                return
            time.sleep(0.02)
        self.db.enable_wal()


FORMAT = len(migrations.pending(Database(memory=True, execute_plugins=False)))


def as_workspace(workspace: Workspace | str | Path) -> Workspace:
    return workspace if isinstance(workspace, Workspace) else Workspace(workspace)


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


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
