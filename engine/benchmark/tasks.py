"""What a worker does: a few cells that share their first fit. It touches neither files nor the store."""

import threading
import traceback
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from engine.acquisition import STRATEGIES
from engine.benchmark.catalogue import Prepared, seeded
from engine.benchmark.grid import Cell
from engine.benchmark.measures import measure, measure_parts, uses_log
from engine.benchmark.methods import compared, paper_options
from engine.benchmark.protocols import Experiment, Run
from engine.errors import InputError
from engine.models import fit_offers

Result = dict[str, Any]  # the measures, or {"error": why}
Results = dict[Cell, Result]

_alone = threading.Lock()  # torch's seed is global, so a Dask worker's threads must take turns


@dataclass(frozen=True)
class Task:
    cells: list[Cell]
    data: Prepared


def group(cells: Iterable[Cell]) -> list[list[Cell]]:
    """One-shot cells that differ only in strategy and budget go together."""
    groups: dict[Cell, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(replace(cell, strategy="", budget=0) if cell.first_wave else cell, []).append(cell)
    return list(groups.values())


def fits(cell: Cell, customers: int) -> int:
    if cell.protocol == "folds":
        return min(cell.folds or customers, cell.all_folds(customers))
    return cell.rounds if cell.rounds and STRATEGIES[cell.strategy].needs_draws else 1


def compute(task: Task) -> Results:
    results, experiment = {}, None
    for cell in task.cells:
        try:
            experiment = experiment or _experiment(cell, task.data)
            # One thread each: workers do not compete for cores, and sums come out the same wherever they run.
            with _alone, threadpool_limits(1):
                results[cell] = _summed_up(experiment, _runs(experiment, cell), cell.paper)
        except Exception as error:  # one cell's fault must not cost the others
            results[cell] = failure(error)
    return results


def failure(error: Exception) -> Result:
    if isinstance(error, InputError):
        return {"error": str(error)}
    # Its message may quote customers' data, so it is neither stored nor logged.
    place = traceback.extract_tb(error.__traceback__)[-1]
    return {"error": f"Stopped with {type(error).__name__} in {Path(place.filename).name}, line {place.lineno}."}


def _experiment(cell: Cell, data: Prepared) -> Experiment:
    model = compared()[cell.model]
    fit = partial(fit_offers, model, options=paper_options(model, cell.paper))
    return Experiment(seeded(data, cell.seed), fit, cell.seed, cell.paper)


def _runs(experiment: Experiment, cell: Cell) -> Iterable[Run]:
    customers = len(experiment.data)
    labels = cell.labels(customers)
    if cell.protocol == "folds":
        return islice(experiment.swapped_folds(cell.all_folds(customers), labels), fits(cell, customers))
    if cell.protocol == "rounds":
        return [experiment.rounds(cell.strategy, labels, cell.rounds, cell.audit_share)]
    return [experiment.one_shot(cell.strategy, cell.first_wave, labels - cell.first_wave)]


def _summed_up(experiment: Experiment, runs: Iterable[Run], per_arm: bool) -> Result:
    """The mean over the runs, each measured and dropped before the next is fitted."""
    data, whole, parts = experiment.data, [], []
    for run in runs:
        if not np.isfinite(run.uplift).all():
            raise InputError("The model gave no usable prediction for some customers.")
        whole.append(measure(data, run.test, run.uplift, per_arm) | {"labels": len(run.labels), "seconds": run.seconds})
        if uses_log(data, per_arm):
            parts.append(measure_parts(data, run.test, run.uplift, per_arm))
    result = pd.DataFrame(whole).mean().to_dict()
    return result | {"parts": pd.concat(parts).groupby(level=0).mean().to_dict("list") if parts else None}
