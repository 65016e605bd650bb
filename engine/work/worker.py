"""A worker process: one job a line on standard input, its progress and ending as lines on standard output."""

import json
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from engine import progress
from engine.errors import InputError, StorageError
from engine.work.faults import OUT_OF_MEMORY, log_fault

REPORT_EVERY = 0.05  # seconds


def kill_worker(pid: int) -> None:
    """End a worker and whatever it started, even if the worker itself is already dead."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)


def run(order: dict[str, Any], send: Callable[..., object]) -> None:
    last = 0.0

    def report(fraction: float, text: str) -> None:
        nonlocal last
        if time.monotonic() - last > REPORT_EVERY:
            last = time.monotonic()
            send(progress=float(fraction), text=text)

    try:
        with progress.listen(report):
            send(result=resolve_name(order["target"])(_subject(order), **order["arguments"]))
    except (InputError, StorageError) as error:
        send(failure=str(error))
    except MemoryError:
        send(failure=OUT_OF_MEMORY)
    except Exception as error:
        send(failure=log_fault(Path(order["workspace"]), error))


def _subject(order: dict[str, Any]) -> Any:
    from engine.campaign import Campaign
    from engine.store.workspace import Workspace

    workspace = Workspace(order["workspace"], order["who"])
    return workspace if order["campaign"] is None else Campaign(workspace, order["campaign"])


def _clashes(order: dict[str, Any]) -> bool:
    """Whether the campaign's model cannot share a process with one that an earlier job used."""
    from engine.models.libraries import clashes

    with suppress(Exception):  # running the job will say what is wrong with the campaign
        return order["campaign"] is not None and clashes(_subject(order).settings.model)
    return False


def prepare(campaign: Any, verb: str, arguments: list[Any]) -> None:
    """A job that fills the cache for a page."""
    getattr(campaign, verb)(*arguments)


def training_place(campaign: Any) -> str:
    """A job that says where a neural model trains, which only a process with torch can know."""
    from engine.models import MODELS

    MODELS[campaign.settings.model].load()  # refuses in plain words while torch is still being installed
    return resolve_name("engine.models.neural.device:training_place")()


def main() -> None:
    # Libraries print, so the messages get the real standard output to themselves.
    channel = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    orders: queue.SimpleQueue[str] = queue.SimpleQueue()

    def listen() -> None:
        with os.fdopen(os.dup(0)) as lines:
            for line in lines:
                orders.put(line)
        kill_worker(os.getpid())  # the app is gone, however it ended

    def send(**message: object) -> None:
        channel.write(json.dumps(message) + "\n")

    threading.Thread(target=listen, daemon=True).start()
    for module in sys.argv[1:]:
        resolve_name(module)
    while not _clashes(order := json.loads(orders.get())):
        run(order, send)
    send(needs_new_process=True)
    threading.Event().wait()  # to be replaced; an exit could be taken for a crash


if __name__ == "__main__":
    main()
