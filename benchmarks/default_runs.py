"""One measured run of the default or of a peer, kept on disk so that a study can be stopped and resumed."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory

from benchmarks.worlds import WORLDS, hard_case
from benchmarks.worlds_apart import APART, apart
from engine.acquisition import STRATEGIES
from engine.benchmark.catalogue import load
from engine.benchmark.dataset import Dataset
from engine.benchmark.measures import measure, measure_parts
from engine.benchmark.money.peers import PEERS
from engine.benchmark.protocols import Experiment
from engine.models import MODELS, fit_model
from engine.models.scores import score

TRIALS = "hillstrom-women", "starbucks"
FIRST_SEED = 1000  # the method's constants were chosen on seeds below 100
MEMORY = Memory(Path(__file__).parents[1] / "build" / "default-study", verbose=0)
_trial = cache(load)


def runs(data: str, model: str, design: str, budgets: list[int], seeds: int) -> pd.DataFrame:
    """A row for each budget and seed, indexed by the budget.

    `design` is "random" or "default" (four rounds of `optimal`).
    """
    versions = MODELS[model].version if model in MODELS else 0, STRATEGIES["optimal"].version * (design == "default")
    cells = [(budget, FIRST_SEED + seed) for seed in range(seeds) for budget in budgets]
    rows = [{"seed": seed, **_run(data, model, design, budget, seed, versions)} for budget, seed in cells]
    return pd.DataFrame(rows, index=[budget for budget, _ in cells])


def dataset(name: str, seed: int) -> Dataset:
    if name in TRIALS:
        return _trial(name, 0)
    if name in WORLDS:
        return hard_case(name, seed)
    if name in APART:
        return apart(name, seed)
    return load(f"ihdp-{seed % 10 + 1}" if name == "ihdp" else name, seed)


@MEMORY.cache
def _run(name: str, model: str, design: str, budget: int, seed: int, versions: tuple) -> dict[str, Any]:
    data = dataset(name, seed)
    experiment = Experiment(data, PEERS.get(model) or partial(fit_model, model), seed)
    if design == "random":
        run = experiment.rounds("random", budget, 1)
    else:
        run = experiment.rounds("optimal", budget, 4, audit_share=None)
    found: dict[str, Any] = measure(data, run.test, run.uplift)
    if data.effect is None:
        return found | {"parts": measure_parts(data, run.test, run.uplift)["qini"].to_numpy()}
    truth, outcome, treated = data.effect[run.test], run.labels.outcome, run.labels.treated
    difference = outcome[treated].mean() - outcome[~treated].mean()
    found |= {"truth": truth.mean(), "forecast": run.uplift.mean(), "difference": difference}
    if run.fit.calibrated:
        scores = score(run.fit, len(data), seed)
        found["cover"] = np.mean((scores.low[run.test] <= truth) & (truth <= scores.high[run.test]))
    return found
