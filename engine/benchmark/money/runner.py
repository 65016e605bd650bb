"""The benchmark in money in a workspace: what is cached, what is left, and computing it."""

from collections.abc import Sequence
from contextlib import closing
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd

from engine import progress
from engine.acquisition import STRATEGIES
from engine.benchmark.catalogue import Catalogue, absent
from engine.benchmark.downloads import Files
from engine.benchmark.money.markets import APART, CUSTOMERS, MARKETS
from engine.benchmark.money.methods import MAIN, OURS, REVEALED, WAYS, Cell, Task, compute
from engine.benchmark.money.peers import PEERS, not_installed
from engine.benchmark.parallel import default_workers, run_locally
from engine.design.settings import Settings
from engine.errors import InputError
from engine.evaluation import assess
from engine.models import MODELS
from engine.models.registry import look_up
from engine.store import cache
from engine.store.workspace import Workspace, as_workspace

VERSION = 1  # of the markets, the peers and the scoring; raise it when results change
OFFERS, SEEDS = 4000, 4
FEWEST_OFFERS, MOST_SEEDS = 200, 100


class MoneyBenchmark:
    """Markets whose files are absent, and peers whose library is, are left out and named in `skipped`."""

    def __init__(
        self,
        workspace: Workspace | str | Path,
        markets: Sequence[str] = APART,
        methods: Sequence[str] = tuple(MAIN),
        offers: int = OFFERS,
        seeds: int = SEEDS,
        customers: int = CUSTOMERS,
    ) -> None:
        if not FEWEST_OFFERS <= offers <= customers // 4:
            raise InputError(f"Send between {FEWEST_OFFERS} and {customers // 4:,} offers.")
        if not 1 <= seeds <= MOST_SEEDS:
            raise InputError(f"Use 1 to {MOST_SEEDS} seeds.")
        if unknown := [name for name in methods if name not in WAYS]:
            raise InputError(f"There is no method called '{unknown[0]}'. Choose from: {', '.join(WAYS)}.")
        self.workspace, self.customers = as_workspace(workspace), customers
        self.folder = Catalogue(self.workspace).downloads
        needed = {name: look_up(MARKETS, name, "market").files for name in markets}
        missing = {name: files for name, files in needed.items() if files and not files.find(self.folder)}
        lacking = {name: lib for name in methods if (lib := WAYS[name].library) and find_spec(lib) is None}
        self.downloads: list[Files] = list({f.folder: f for f in missing.values() if f.addresses}.values())
        self.skipped = [*dict.fromkeys(map(absent, missing.values())), *map(not_installed, lacking.values())]
        names = [name for name in WAYS if name in methods and name not in lacking]
        cells = (
            Cell(market, name, 0, 0) if name == REVEALED else Cell(market, name, offers, seed)
            for seed, market, name in product(range(seeds), (m for m in needed if m not in missing), names)
        )
        self._results = {cell: cache.get(self.workspace, self._key(cell)) for cell in dict.fromkeys(cells)}

    def results(self) -> pd.DataFrame:
        """One row a run. Its `share` is NaN while it waits, and if it failed with an `error`."""
        rows = [cell._asdict() | (result or {}) for cell, result in self._results.items()]
        frame = pd.DataFrame(rows, columns=[*Cell._fields, "share", "width", "covered", "error"])
        return frame.astype(dict.fromkeys(["share", "width", "covered"], float))

    @property
    def runs(self) -> int:
        return len(self._results)

    @property
    def left(self) -> list[Cell]:
        """Failed runs too: running again retries them."""
        return [cell for cell, result in self._results.items() if not result or "error" in result]

    def estimate(self, workers: int | None = None) -> float:
        """Roughly how many seconds the runs left will take."""
        return sum(WAYS[cell.model].seconds for cell in self.left) / (workers or default_workers())

    def run(self, workers: int | None = None) -> None:
        """Compute the runs left, keeping each as it ends, so that a stopped benchmark resumes where it was."""
        if workers is not None and workers < 1:
            raise InputError("Use at least one worker.")
        groups: dict[Cell, list[Cell]] = {}
        for cell in self.left:
            shares_first = "learn_from" in WAYS[cell.model].design
            groups.setdefault(cell._replace(model=OURS) if shares_first else cell, []).append(cell)
        tasks = [Task(cells, self.folder, self.customers) for cells in groups.values()]
        with closing(run_locally(compute, tasks, workers)) as stream:
            while True:
                done = self.runs - len(self.left)
                # A run in this process reports too, and must not move the bar.
                with progress.stage(share := done / max(1, self.runs), share, f"{done:,} of {self.runs:,} runs done"):
                    if (results := next(stream, None)) is None:
                        return
                for cell, result in results.items():
                    cache.put(self.workspace, self._key(cell), result)
                self._results |= results

    def download(self) -> None:
        """Fetch the public data that can be. A new `MoneyBenchmark` then has its markets."""
        for files in self.downloads:
            files.download(self.folder)

    def _key(self, cell: Cell) -> str:
        ours = MODELS[Settings.model].version, STRATEGIES[Settings.strategy].version, assess.VERSION
        return cache.key("money", VERSION, cell, self.customers, None if cell.model in PEERS else ours)


def job(workspace: Workspace, **options: Any) -> None:
    """What the page hands to its worker."""
    with progress.stage(0, 0, "Downloading the data"):
        MoneyBenchmark(workspace, **options).download()
    MoneyBenchmark(workspace, **options).run()
