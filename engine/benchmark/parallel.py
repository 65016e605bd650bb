"""Tasks through joblib, on this machine's processes. A task that kills its process fails alone."""

import os
import re
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky import process_executor

from engine.models.libraries import clashes, library
from engine.work.faults import why_ended

MAX_WORKERS = 8  # by default; each may hold torch and a copy of the data
GROWTH = 2 * 10**9  # bytes a worker may gain before it is replaced

Task = Any  # has `cells`: hashable, each with the name of its `model`
Results = dict[Any, dict[str, Any]]  # by cell
Compute = Callable[[Task], Results]


def default_workers() -> int:
    return min(cpu_count(), MAX_WORKERS)


def run_locally(compute: Compute, tasks: Sequence[Task], workers: int | None) -> Generator[Results, None, None]:
    """Results as they come. One worker means this process. XGBoost's tasks come last, in processes without torch."""
    for boosted in False, True:
        own = [task for task in tasks if (library(task.cells[0].model) == "xgboost") == boosted]
        yield from _run(compute, own, workers or default_workers(), boosted)


def _run(compute: Compute, tasks: Sequence[Task], workers: int, boosted: bool) -> Iterator[Results]:
    left = {task.cells[0]: task for task in tasks}
    while left:
        try:
            for results in _processes(compute, list(left.values()), workers, boosted):
                del left[next(iter(results))]
                yield results
        except BrokenProcessPool:
            # The pool does not say whose fault it was. Tasks start in order, so try the earliest ones singly.
            for first in list(left)[:workers]:
                task = left.pop(first)
                try:
                    yield from _processes(compute, [task], workers, boosted)
                except BrokenProcessPool as error:
                    code = re.search(r"\((-?\d+)\)}", str(error))  # loky gives exit codes only in its message
                    yield dict.fromkeys(task.cells, {"error": why_ended(int(code[1]) if code else None)})


def _processes(compute: Compute, tasks: Sequence[Task], workers: int, boosted: bool = False) -> Iterator[Results]:
    # joblib stays in this process when given one worker, and keeps a pool for as long as its arguments are the same.
    size = max(workers, 2) if any(clashes(cell.model) for task in tasks for cell in task.cells) else workers
    with parallel_config("loky", inner_max_num_threads=1, initializer=_start_worker, initargs=(os.getpid(), boosted)):
        # Shared memory would write customers' data to a temporary folder, and make it read-only.
        ahead = 1 if workers == 1 else 2 * workers
        pool = Parallel(size, return_as="generator_unordered", batch_size=1, max_nbytes=None, pre_dispatch=ahead)
    return pool(delayed(compute)(task) for task in tasks)


def _start_worker(parent: int, _: bool) -> None:
    # joblib restarts a worker that grows by 300 MB after its first task. Loading torch does that, time after time.
    process_executor._MAX_MEMORY_LEAK_SIZE = GROWTH

    def end_with_the_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=end_with_the_parent, daemon=True).start()
