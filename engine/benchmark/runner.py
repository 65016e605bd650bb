"""A benchmark in a workspace: what is cached, what is left, and computing it. Only this process writes."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from engine import progress
from engine.acquisition import STRATEGIES
from engine.benchmark import summary
from engine.benchmark.catalogue import Catalogue, Prepared
from engine.benchmark.downloads import Files
from engine.benchmark.grid import Cell, Grid, cells
from engine.benchmark.methods import compared
from engine.benchmark.parallel import default_workers, run_locally
from engine.benchmark.tasks import Result, Results, Task, compute, failure, fits, group
from engine.errors import InputError
from engine.store import cache, campaigns
from engine.store.workspace import Workspace, as_workspace

VERSION = 2  # of the protocols and measures; raise it when results change
COLUMNS = ["labels", "up20", "up40", "qini", "matched", "pehe", "seconds", "parts", "error"]
START_UP = 5  # seconds for workers to load their libraries
# Seconds for a unit of `_work` until this machine has been timed. Other models are taken to need one.
PACE = {"bayes": 0.4, "bart": 25, "cevae": 5, "umgnet-ngcf": 5, "ridge": 0.1, "bcf": 8}
UNIT_LABELS, UNIT_CUSTOMERS = 2000, 100_000  # learning from so many, or scoring so many, adds a unit to a fit


class Benchmark:
    def __init__(self, workspace: Workspace | str | Path, grids: Sequence[Grid]) -> None:
        self.workspace = as_workspace(workspace)
        self.catalogue = Catalogue(self.workspace)
        self.grids, self.cells = grids, cells(grids)
        self.data = list(dict.fromkeys(cell.data for cell in self.cells))
        self._read()

    def afresh(self) -> "Benchmark":
        """With whatever another process has computed since."""
        return Benchmark(self.workspace, self.grids)

    @property
    def campaigns(self) -> list[int]:
        """Those whose results are among the data."""
        return [owner for name in self.data if (owner := self.catalogue.owner(name)) is not None]

    def results(self) -> pd.DataFrame:
        """One row a cell, whose `state` is done, failed or waiting."""
        rows = [vars(cell) | (result or {}) | {"state": _state(result)} for cell, result in self._results.items()]
        frame = pd.DataFrame(rows, columns=[*vars(self.cells[0]), "state", *COLUMNS])
        return frame.astype(dict.fromkeys(COLUMNS[:-2], float))

    def leaderboard(self) -> pd.DataFrame:
        """`summary.leaderboard`, with the pooled rows last. A run stores it, so that a page need not work it out."""
        board = cache.get(self.workspace, self._board_key())
        if board is None:
            results = self.results()
            board = pd.concat([summary.leaderboard(results), summary.pooled(results)], ignore_index=True)
        return board

    @property
    def left(self) -> list[Cell]:
        """Failed cells too: running again retries them."""
        return [cell for cell, result in self._results.items() if _state(result) != "done"]

    def estimate(self, workers: int | None = None) -> float:
        """Roughly how many seconds the cells left will take, downloads aside."""
        left = self.left
        pace = {pair: self._pace(*pair) for pair in {(cell.model, cell.data) for cell in left}}
        seconds = [sum(self._work(cell) * pace[cell.model, cell.data] for cell in task) for task in group(left)]
        return START_UP + max(*seconds, sum(seconds) / (workers or default_workers())) if left else 0

    def downloads(self) -> list[Files]:
        """The data that is not here and can be fetched."""
        return [files for files in self.catalogue.missing(self.data) if files.addresses]

    def run(self, workers: int | None = None, scheduler: str | None = None, download: bool = False) -> None:
        """Compute the cells left, keeping each as it ends, so that a stopped run resumes where it was."""
        if workers is not None and workers < 1:
            raise InputError("Use at least one worker.")
        wanted = self.downloads() if download else []
        start = 0.3 if wanted else 0
        for done, files in enumerate(wanted):
            with progress.stage(start * done / len(wanted), start * (done + 1) / len(wanted), "Downloading the data"):
                files.download(self.catalogue.downloads)
        if wanted:
            self._read()
        with progress.stage(start, start + 0.05, "Reading the data"):
            data = self._prepare()
        self._check()
        tasks = [Task(cells, data[cells[0].data]) for cells in group(self.left) if cells[0].data in data]
        if tasks:
            with progress.stage(start + 0.05, 1), closing(_run_tasks(tasks, workers, scheduler)) as stream:
                self._collect(stream)
        if not self.campaigns:  # a campaign's results must go when it does
            cache.put(self.workspace, self._board_key(), self.leaderboard())

    def _prepare(self) -> dict[str, Prepared]:
        left, data = self.left, {}
        for name in dict.fromkeys(cell.data for cell in left):
            try:
                data[name] = self.catalogue.prepare(name)
            except Exception as error:  # the other data sets still run
                self._keep({cell: failure(error) for cell in left if cell.data == name})
        return data

    def _collect(self, stream: Iterator[Results]) -> None:
        total, done = len(self.cells), len(self.cells) - len(self.left)
        while True:
            # A cell computed in this process reports too, and must not move the bar.
            with progress.stage(done / total, done / total, f"{done:,} of {total:,} runs done"):
                results = next(stream, None)
            if results is None:
                return
            self._keep(results)
            done += len(results)

    def _check(self) -> None:
        """Refuse a budget that a data set cannot hold. The smallest comes first, so that its advice suits them all."""
        self._customers = {name: self.catalogue.customers(name) for name in self.data}
        for cell in sorted(self.cells, key=lambda cell: self._customers[cell.data]):
            source = self.catalogue.source(cell.data)
            if reason := cell.misfit(source.label, self._customers[cell.data], source.test_share):
                raise InputError(reason)

    def _read(self) -> None:
        self._check()
        prints = {name: self.catalogue.fingerprint(name) for name in self.data}
        self._keys = {cell: cache.key(VERSION, vars(cell), prints[cell.data], _methods(cell)) for cell in self.cells}
        self._results: dict[Cell, Result | None] = {
            cell: cache.get(self.workspace, key) for cell, key in self._keys.items()
        }

    def _board_key(self) -> str:
        return cache.key("leaderboard", VERSION, list(self._keys.values()), list(self._results.values()))

    def _keep(self, results: Results) -> None:
        first = next(iter(results))
        owner = self.catalogue.owner(first.data)
        timed = {cell: result for cell, result in results.items() if "seconds" in result}
        with self.workspace.write():
            if not set(self.campaigns) <= set(campaigns.names(self.workspace).values()):
                raise InputError("A campaign in this comparison has been deleted, so it was stopped.")
            for cell, result in results.items():
                cache.put(self.workspace, self._keys[cell], result, owner)
            if timed:
                pace = sum(map(self._seconds, timed, timed.values())) / sum(map(self._work, timed))
                for data in (first.data, None):
                    cache.put(self.workspace, cache.key("pace", first.model, data), pace, owner)
        self._results |= results

    def _pace(self, model: str, data: str) -> float:
        timed = (cache.get(self.workspace, cache.key("pace", model, name)) for name in (data, None))
        return next(filter(None, timed), PACE.get(model, 1))

    def _work(self, cell: Cell) -> float:
        """A unit is one small fit."""
        customers = self._customers[cell.data]
        return fits(cell, customers) * (1 + cell.labels(customers) / UNIT_LABELS + customers / UNIT_CUSTOMERS)

    def _seconds(self, cell: Cell, result: Result) -> float:
        """What the cell itself took, from the seconds of one run."""
        if cell.protocol == "folds":
            return result["seconds"] * fits(cell, self._customers[cell.data])
        return result["seconds"] / (2 if result["labels"] > cell.first_wave > 0 else 1)


def job(workspace: Workspace, grids: list[dict[str, Any]], reads: list[int], workers: int | None = None) -> None:
    """What the page hands to its worker. The queue drops the job if a campaign that it `reads` is deleted."""
    Benchmark(workspace, [Grid(**grid) for grid in grids]).run(workers, download=True)


def _run_tasks(tasks: list[Task], workers: int | None, scheduler: str | None) -> Generator[Results, None, None]:
    if not scheduler:
        return run_locally(compute, tasks, workers)
    from engine.benchmark.cluster import run_on_cluster  # which loads Dask

    return run_on_cluster(tasks, scheduler)


def _state(result: Result | None) -> str:
    return "waiting" if result is None else "failed" if "error" in result else "done"


def _methods(cell: Cell) -> list[object]:
    methods = compared()[cell.model], STRATEGIES[cell.strategy]
    return [[method.target, dict(method.options), method.version] for method in methods]
