"""The data sets by name."""

import os
from dataclasses import dataclass
from pathlib import Path

from engine.benchmark.dataset import Dataset
from engine.benchmark.simulations import SIMULATIONS
from engine.registry import Method, look_up


@dataclass(frozen=True)
class Source(Method):
    folder: str = ""


DATASETS = {
    **{name: Source("engine.benchmark.simulations:simulate", name, {"name": name}) for name in SIMULATIONS},
    "shop": Source("engine.benchmark.simulations:example_shop", "Example shop"),
    **{
        f"ihdp-{n}": Source("engine.benchmark.public:ihdp", "IHDP", {"replication": n}, folder="ihdp")
        for n in range(1, 11)
    },
    "hillstrom-women": Source("engine.benchmark.public:hillstrom", "Hillstrom", folder="hillstrom"),
    "hillstrom-men": Source(
        "engine.benchmark.public:hillstrom", "Hillstrom", {"offer": "Mens E-Mail"}, folder="hillstrom"
    ),
    "starbucks": Source("engine.benchmark.public:starbucks", "Starbucks", folder="starbucks"),
}


def load(name: str, seed: int = 0) -> Dataset:
    source = look_up(DATASETS, name, "data set")
    if source.folder:
        return source.load()(Path(os.environ["LIFTPLAN_DATA"]) / source.folder)
    return source.load()(seed=seed)
