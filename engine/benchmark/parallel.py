"""Tasks through joblib, on this machine's processes or a Dask cluster. A task that kills its process fails alone."""

import os
import threading
import time
from collections.abc import Generator, Iterator
from concurrent.futures.process import BrokenProcessPool

from joblib import Parallel, cpu_count, delayed, parallel_config
from joblib.externals.loky import process_executor

from engine.benchmark.grid import Cell
from engine.benchmark.tasks import Result, Task, compute

MAX_WORKERS = 8  # by default; each may hold torch and a copy of the data
GROWTH = 2 * 10**9  # bytes a worker may gain before it is replaced
DIED = {"error": "Its process died, most likely for lack of memory. Try fewer workers or a smaller budget."}

Results = dict[Cell, Result]


def default_workers() -> int:
    return min(cpu_count(), MAX_WORKERS)


def run_tasks(tasks: list[Task], workers: int | None, scheduler: str | None = None) -> Generator[Results, None, None]:
    """Results as they come. One worker means this process."""
    if scheduler:
        from engine.benchmark.cluster import run_on_cluster

        return run_on_cluster(tasks, scheduler)
    return _run_locally(tasks, workers or default_workers())


def _run_locally(tasks: list[Task], workers: int) -> Generator[Results, None, None]:
    left = {task.cells[0]: task for task in tasks}
    while left:
        try:
            for results in _processes(list(left.values()), workers):
                del left[next(iter(results))]
                yield results
        except BrokenProcessPool:
            # The pool does not say whose fault it was. Tasks start in order, so try the earliest ones singly.
            for first in list(left)[:workers]:
                task = left.pop(first)
                try:
                    yield from _processes([task], workers)
                except BrokenProcessPool:
                    yield dict.fromkeys(task.cells, DIED)


def _processes(tasks: list[Task], workers: int) -> Iterator[Results]:
    with parallel_config("loky", inner_max_num_threads=1, initializer=_start_worker, initargs=(os.getpid(),)):
        # Shared memory would write customers' data to a temporary folder, and make it read-only.
        pool = Parallel(workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    return pool(delayed(compute)(task) for task in tasks)


def _start_worker(parent: int) -> None:
    # joblib restarts a worker that grows by 300 MB after its first task. Loading torch does that, time after time.
    process_executor._MAX_MEMORY_LEAK_SIZE = GROWTH

    def end_with_the_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=end_with_the_parent, daemon=True).start()
