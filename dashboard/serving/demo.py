"""Demo deployments: a private, temporary copy of one prepared workspace for each visitor."""

import secrets
import shutil
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

from engine import Workspace
from engine.errors import InputError
from engine.work import jobs
from engine.work.supervisor import Limits, Supervisor

COOKIE = "liftplan_visitor"
UPLOAD_MEGABYTES = 2
JOB_LIMITS = Limits(seconds=90, memory=2e9)
MAX_VISITORS = 40
MAX_BYTES = 200e6  # of one workspace
EXPIRY = 3600  # seconds after a visitor's last click
CROWDED_EXPIRY = 300  # when someone else needs the place
SWEEP_EVERY = 10  # seconds between looks for expired workspaces


@dataclass
class Visit:
    workspace: Workspace
    seen: float = 0.0
    downloads: set[str] = field(default_factory=set)


class Demo:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.template = Workspace(folder / "template", "Liftplan")
        self._visitors: dict[str, Visit] = {}
        self._lock = threading.Lock()
        self._swept = 0.0

    def prepare(self) -> None:
        """Have the engine play the example and the quick benchmark, which every visitor then starts with."""
        job = jobs.submit(self.template, None, "demo", "Preparing the demo", "engine.example.play:prepare_demo")
        with Supervisor(lambda: [self.template]):
            while job.active:
                time.sleep(0.2)
                job = jobs.get(self.template, job.id) or job
        if job.state != "done":
            raise InputError(f"The demo could not be prepared. {job.message}")

    def workspace(self, visitor: str) -> Workspace:
        with self._lock:
            if visitor not in self._visitors:
                if len(self._visitors) >= MAX_VISITORS:
                    self._expire(CROWDED_EXPIRY)
                if len(self._visitors) >= MAX_VISITORS:
                    raise InputError("The demo is full just now. Try again in a few minutes.")
                self._visitors[visitor] = Visit(self.template.copy(self.folder / secrets.token_hex(), "visitor"))
            self._visitors[visitor].seen = time.time()
            return self._visitors[visitor].workspace

    def downloads(self, visitor: str) -> set[str]:
        """The files that this visitor's pages have offered, which are all that they may fetch."""
        visit = self._visitors.get(visitor)
        return visit.downloads if visit else set()

    def workspaces(self) -> list[Workspace]:
        with self._lock:
            if time.time() - self._swept > SWEEP_EVERY:
                self._expire(EXPIRY)
            return [visit.workspace for visit in self._visitors.values()]

    def _expire(self, idle: float) -> None:
        self._swept = time.time()
        for visitor, visit in list(self._visitors.items()):
            if time.time() - visit.seen > idle or visit.workspace.size() > MAX_BYTES:
                for job in jobs.active(visit.workspace):
                    jobs.cancel(visit.workspace, job.id)
                del self._visitors[visitor]
                shutil.rmtree(visit.workspace.path, ignore_errors=True)


running: Demo | None = None
