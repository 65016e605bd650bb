"""Tasks on a Dask cluster, through joblib's backend. The data travels with them, so workers need only Liftplan."""

from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, Future
from typing import Any

from joblib import Parallel, delayed
from joblib._dask import DaskDistributedBackend

from engine.benchmark.tasks import Results, Task, compute
from engine.errors import InputError

PATIENCE = 10  # seconds to wait for the scheduler
DIED = {"error": "Its process died each time that the cluster tried it. The cluster's logs say why."}


class _Backend(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        """Given one, joblib would leave the cluster idle and do the work here."""
        return max(2, super().effective_n_jobs(n_jobs))

    def submit(self, func: Any, callback: Callable[[object], None]) -> Future:
        """Dask gives up on a task that keeps killing workers, and joblib's own backend would wait for it for ever."""
        from distributed import KilledWorker

        def given_up(future: Future) -> None:
            if isinstance(error := future.exception(), KilledWorker):
                callback([dict.fromkeys(task.cells, DIED) for _, (task,), _ in func.items])
            elif error:
                callback(error)

        future = super().submit(func, callback)
        future.add_done_callback(given_up)
        return future


def run_on_cluster(tasks: list[Task], scheduler: str) -> Generator[Results, None, None]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A cluster needs Dask. Install it with: pip install 'liftplan[cluster]'.") from error
    try:
        with Client(scheduler, timeout=PATIENCE, set_as_default=False) as client:
            backend = _Backend(client=client)
            pool = Parallel(-1, backend=backend, return_as="generator_unordered", batch_size=1, pre_dispatch="3*n_jobs")
            yield from pool(delayed(compute)(task) for task in tasks)
    except (OSError, ValueError, CancelledError) as error:
        raise InputError(
            f"The Dask scheduler at {scheduler} cannot be reached or has no workers. Finished runs are kept."
        ) from error
