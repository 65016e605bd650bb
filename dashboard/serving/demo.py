"""Demo deployments: a private, temporary copy of one prepared workspace for each visitor."""

import hashlib
import shutil
import threading
import time
from pathlib import Path

from engine.errors import InputError
from engine.store import jobs
from engine.store.workspace import Workspace
from engine.work.supervisor import Limits, Supervisor

UPLOAD_MEGABYTES = 2
JOB_LIMITS = Limits(seconds=90, memory=2e9)
MAX_VISITORS = 40
MAX_BYTES = 200e6  # of one workspace
EXPIRY = 3600  # seconds after a visitor's last click
CROWDED_EXPIRY = 300  # when someone else needs the place


class Demo:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.template = Workspace(folder / "template", "Liftplan")
        self._visitors: dict[str, tuple[Workspace, float]] = {}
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
        name = hashlib.sha256(visitor.encode()).hexdigest()  # the visitor chose the text, so it is never a path
        with self._lock:
            if name in self._visitors:
                workspace = self._visitors[name][0]
            else:
                if len(self._visitors) >= MAX_VISITORS:
                    self._expire(CROWDED_EXPIRY)
                if len(self._visitors) >= MAX_VISITORS:
                    raise InputError("The demo is full just now. Try again in a few minutes.")
                workspace = self.template.copy(self.folder / f"{name}-{time.time_ns()}", "visitor")
            self._visitors[name] = workspace, time.time()
        return workspace

    def workspaces(self) -> list[Workspace]:
        with self._lock:
            if time.time() - self._swept > 10:
                self._expire(EXPIRY)
            return [workspace for workspace, _ in self._visitors.values()]

    def _expire(self, idle: float) -> None:
        self._swept = time.time()
        for name, (workspace, seen) in list(self._visitors.items()):
            if time.time() - seen > idle or workspace.size() > MAX_BYTES:
                for job in jobs.active(workspace):
                    jobs.cancel(workspace, job.id)
                del self._visitors[name]
                shutil.rmtree(workspace.path, ignore_errors=True)


running: Demo | None = None
