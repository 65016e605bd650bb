"""Hands waiting jobs to worker processes, and records how each ends, even when a worker or the app is killed."""

import json
import math
import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from engine.errors import StorageError
from engine.store.workspace import Workspace
from engine.work import jobs
from engine.work.faults import why_ended
from engine.work.worker import kill_worker

TICK = 0.05  # seconds between looks at the queue
HEARTBEAT = 0.3  # seconds between reports of a running job
WARM_UP = 3  # seconds until a worker starts unasked: the first page needs the processor more
SILENCE = 15  # seconds without a heartbeat before a job counts as abandoned
STOPPED = "Liftplan was stopped while this was running. Nothing was lost."
PRELOAD = ("engine.campaign", "sklearn.cluster")


@dataclass(frozen=True)
class Limits:
    """The most that one job may take."""

    seconds: float = math.inf
    memory: float = math.inf  # bytes


class Worker:
    """A process that stays warm between jobs, and is replaced when one is cancelled."""

    def __init__(self, benchmarks: bool) -> None:
        self.benchmarks = benchmarks
        self.process: psutil.Popen | None = None
        self.task: tuple[Workspace, jobs.Job] | None = None
        self.messages: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()

    def wake(self) -> psutil.Popen:
        if self.process is None or self.process.poll() is not None:
            path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
            self.process = psutil.Popen(
                [sys.executable, "-P", "-m", "engine.work.worker", *PRELOAD],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | {"PYTHONPATH": path},
                start_new_session=True,  # a group of its own, to be killed as one
            )
            if self.benchmarks:
                with suppress(psutil.Error):
                    self.process.nice(min(19, self.process.nice() + 10))  # campaigns come first
            self.messages = queue.SimpleQueue()
            threading.Thread(target=_relay, args=(self.process.stdout, self.messages), daemon=True).start()
        return self.process

    def start(self, workspace: Workspace, job: jobs.Job) -> None:
        self.task, self.started, self.beat = (workspace, job), time.time(), 0.0
        self.state: dict[str, Any] = {"progress": 0.0, "text": ""}
        order = {"workspace": str(workspace.path), **vars(job)}
        with suppress(OSError):  # `tend` notices that it died, or could not start
            print(json.dumps(order), file=self.wake().stdin, flush=True)

    def tend(self, limits: Limits) -> None:
        if self.task is None:
            return
        workspace, job = self.task
        while not self.messages.empty():
            message = self.messages.get()
            if "progress" in message:  # steps that were cached are skipped, and the bar must not run backwards
                message["progress"] = max(message["progress"], self.state["progress"])
            self.state |= message
        if "result" in self.state:
            jobs.finish(workspace, job.id, self.state["result"])
            self.task = None
        elif "needs_new_process" in self.state:
            self.task = None
            self.stop()
            self.start(workspace, job)
        elif self.process is None or self.process.poll() is not None:
            self.stop(why_ended(self.process.returncode if self.process else None))
        elif "failure" in self.state:
            jobs.fail(workspace, job.id, self.state["failure"])
            self.task = None
        elif not (current := jobs.get(workspace, job.id)) or current.state != "running":
            self.stop()
        elif time.time() - self.started > limits.seconds or self._memory() > limits.memory:
            self.stop("This needs more time or memory than is allowed here. Try something smaller.")
        elif time.time() - self.beat > HEARTBEAT:
            self.beat = time.time()
            jobs.report(workspace, job.id, self.state["progress"], self.state["text"])

    def _memory(self) -> int:
        with suppress(psutil.Error):
            return self.process.memory_info().rss if self.process else 0
        return 0

    def stop(self, reason: str = STOPPED) -> None:
        if self.process:
            kill_worker(self.process.pid)
            self.process.wait()
            with suppress(OSError):
                self.process.stdin.close()
        task, self.process, self.task = self.task, None, None
        if task:
            with suppress(StorageError):
                jobs.fail(task[0], task[1].id, reason)


def _relay(lines: Any, messages: queue.SimpleQueue) -> None:
    with lines, suppress(ValueError):  # a killed worker can leave half a line
        for line in lines:
            messages.put(json.loads(line))


class Supervisor:
    """Runs while its `with` block does. Benchmarks have their own worker, so they never hold up a campaign."""

    def __init__(self, workspaces: Callable[[], Iterable[Workspace]], limits: Limits | None = None) -> None:
        self.workspaces, self.limits = workspaces, limits or Limits()
        self.workers = [Worker(benchmarks=False), Worker(benchmarks=False), Worker(benchmarks=True)]
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def __enter__(self) -> "Supervisor":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        warm_at = time.time() + WARM_UP
        while not self._stopping.wait(TICK):
            for worker in self.workers:
                with suppress(StorageError):  # tried again on the next tick
                    worker.tend(self.limits)
            with suppress(StorageError):
                self._assign()
            if time.time() > warm_at and self.workers[0].process is None:
                with suppress(OSError):
                    self.workers[0].wake()
        for worker in self.workers:
            worker.stop()

    def _assign(self) -> None:
        found = []
        for workspace in self.workspaces():
            with suppress(StorageError):
                found += [(workspace, job) for job in jobs.active(workspace)]
        shared = len({workspace.path for workspace, _ in found}) > 1
        for workspace, job in sorted(found, key=lambda pair: pair[1].heartbeat):
            mine = [w.task[1] for w in self.workers if w.task and w.task[0].path == workspace.path]
            if job.state == "running":
                if job.id not in [other.id for other in mine] and time.time() - job.heartbeat > SILENCE:
                    jobs.fail(workspace, job.id, STOPPED)
            # One job a campaign, as the next usually reuses its fit; one a workspace when others are waiting too.
            elif not any(
                other.campaign == job.campaign or (shared and other.campaign and job.campaign) for other in mine
            ):
                free = [w for w in self.workers if not w.task and w.benchmarks == (job.campaign is None)]
                if free and jobs.claim(workspace, job.id):
                    free[0].start(workspace, job)
