"""A workspace: one folder that holds campaigns, cached results and the job queue."""

import getpass
import shutil
import sqlite3
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path

from engine.errors import StorageError
from engine.store.database import Store, storage_errors
from engine.store.schema import CAMPAIGNS, migrations, queue_migrations

DATABASE = "liftplan.db"


class Workspace(Store):
    """`user` signs the history."""

    def __init__(self, path: str | Path, user: str | None = None) -> None:
        self.path = Path(path).expanduser().resolve()
        self.user = user or _login_name()
        with storage_errors():
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            if not any(self.path.iterdir()):
                with suppress(PermissionError):  # a mounted volume may belong to someone else
                    self.path.chmod(0o700)
            # SQLite would take an empty file for a new database. Campaigns' files, or its log, show otherwise.
            file = self.path / DATABASE
            used = any((self.path / CAMPAIGNS).glob("*")) or (file.exists() and Path(f"{file}-wal").exists())
            if used and not (file.exists() and file.stat().st_size):
                raise StorageError("The workspace's database is missing or damaged. Restore it from a backup.")
        super().__init__(file, migrations, durable=True)

    @cached_property
    def queue(self) -> Store:
        """A file of its own, so that progress and Cancel never wait for a job's long write."""
        return Store(self.path / "jobs.db", queue_migrations, durable=False)

    def copy(self, path: Path, user: str) -> "Workspace":
        with storage_errors():
            shutil.copytree(self.path, path, ignore=shutil.ignore_patterns("*.db*"))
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


def as_workspace(workspace: Workspace | str | Path) -> Workspace:
    return workspace if isinstance(workspace, Workspace) else Workspace(workspace)


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
