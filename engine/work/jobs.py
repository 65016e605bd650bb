"""The queue of long work. A job names a function, which a worker calls with its campaign or else the workspace."""

import json
import time
from dataclasses import dataclass
from typing import Any

from engine.errors import InputError
from engine.store.workspace import Workspace

ACTIVE = "state IN ('waiting', 'running')"
MAX_ACTIVE = 50
KEPT = 200  # ended jobs


@dataclass(frozen=True)
class Job:
    id: int
    campaign: int | None  # None for benchmarks, which have a worker of their own
    key: str  # what the job is for: a page finds it by this after a reload
    title: str
    who: str
    target: str  # "module:function"
    arguments: dict[str, Any]
    state: str  # waiting, running, done, failed or cancelled
    progress: float
    message: str  # the current step, or why it failed
    result: Any
    heartbeat: float

    @property
    def active(self) -> bool:
        return self.state in ("waiting", "running")


def submit(workspace: Workspace, campaign: int | None, key: str, title: str, target: str, **arguments: Any) -> Job:
    """Queue a job, unless one with this key is already under way."""
    with workspace.queue.write() as db:
        job = latest(workspace, campaign, key)
        if job and job.active:
            return job
        if db["jobs"].count_where(ACTIVE) >= MAX_ACTIVE:
            raise InputError("Too much work is already waiting. Try again when some of it has finished.")
        db.execute(f"DELETE FROM jobs WHERE NOT {ACTIVE} AND id < (SELECT max(id) FROM jobs) - ?", [KEPT])
        row = {"campaign": campaign, "key": key, "title": title, "who": workspace.user, "target": target}
        row |= {"arguments": json.dumps(arguments), "state": "waiting"}
        db.table("jobs").insert(row | {"heartbeat": time.time()})
        return _select(workspace, "id = last_insert_rowid()")[0]


def get(workspace: Workspace, job: int) -> Job | None:
    return next(iter(_select(workspace, "id = ?", job)), None)


def latest(workspace: Workspace, campaign: int | None, key: str) -> Job | None:
    return next(iter(_select(workspace, "campaign IS ? AND key = ? ORDER BY id DESC LIMIT 1", campaign, key)), None)


def active(workspace: Workspace) -> list[Job]:
    return _select(workspace, f"{ACTIVE} ORDER BY id")


def claim(workspace: Workspace, job: int) -> bool:
    """Take a waiting job. False if another app on this workspace was first."""
    return _change(workspace, job, "state = 'waiting'", state="running")


def report(workspace: Workspace, job: int, progress: float, message: str) -> None:
    _change(workspace, job, "state = 'running'", progress=progress, message=message)


def finish(workspace: Workspace, job: int, result: Any) -> None:
    _change(workspace, job, "state = 'running'", state="done", progress=1, message="", result=json.dumps(result))


def fail(workspace: Workspace, job: int, reason: str) -> None:
    _change(workspace, job, "state = 'running'", state="failed", message=reason)


def cancel(workspace: Workspace, job: int) -> None:
    _change(workspace, job, ACTIVE, state="cancelled", message="")


def forget(workspace: Workspace, campaign: int | None, key: str) -> None:
    """Drop ended jobs with this key, once the user has seen how they ended."""
    with workspace.queue.write() as db:
        db.execute(f"DELETE FROM jobs WHERE campaign IS ? AND key = ? AND NOT {ACTIVE}", [campaign, key])


def purge(workspace: Workspace, campaign: int) -> None:
    """Drop a deleted campaign's jobs, and those that list it in `reads`: they may quote it. A running one stops."""
    with workspace.queue.write() as db:
        reads = "SELECT value FROM json_each(arguments, '$.reads')"
        db.execute(f"DELETE FROM jobs WHERE campaign = :id OR :id IN ({reads})", {"id": campaign})
    workspace.queue.scrub()


def _change(workspace: Workspace, job: int, condition: str, **values: Any) -> bool:
    columns = ", ".join(f"{name} = :{name}" for name in values)
    with workspace.queue.write() as db:
        query = f"UPDATE jobs SET {columns}, heartbeat = :now WHERE id = :id AND {condition}"
        return db.execute(query, values | {"id": job, "now": time.time()}).rowcount > 0


def _select(workspace: Workspace, condition: str, *values: Any) -> list[Job]:
    with workspace.queue.read() as db:
        rows = list(db["jobs"].rows_where(condition, values))
    return [Job(**row | {name: json.loads(row[name]) for name in ("arguments", "result")}) for row in rows]
