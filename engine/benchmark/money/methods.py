"""The ways of running a campaign that are compared, and running some of them on one market."""

import tempfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from threadpoolctl import threadpool_limits

from engine.benchmark.money import markets
from engine.benchmark.money.ab_test import ab_test, revealed
from engine.benchmark.money.campaigns import run_campaign
from engine.benchmark.money.peers import PEERS
from engine.benchmark.tasks import Result, failure

OURS, QUARTER, PAIRED, REVEALED, PLAIN = "liftplan", "quarter", "paired", "revealed", "plain"


@dataclass(frozen=True)
class Way:
    label: str
    seconds: float  # roughly, for one offer
    library: str | None = None  # an optional one that it needs
    part: float = 1  # of the offers that it sends
    effect: float = 1  # 0 where the market's effect has vanished, and -1 where it has flipped
    design: Mapping[str, Any] = field(default_factory=dict)


AGAIN = {"learn_from": [OURS]}
MAIN = {
    OURS: Way("Liftplan", 8),
    QUARTER: Way("Liftplan, a quarter of the offers", 8, part=1 / 4),
    PAIRED: Way("Liftplan, paired hold-outs", 4, design={"holdout": "paired"}),
    PLAIN: Way("Plain A/B decision", 0.1),
    "ridge": Way("Ridge", 0.1),
    "boosting": Way("Tuned boosting", 2),
    "forest": Way("Tuned causal forest", 2, "econml"),
    "bcf": Way("Bayesian causal forest", 10, "stochtree"),
    REVEALED: Way("The most that the features reveal", 2),
}
FOLLOW_UPS = {
    "again": Way("Follow-up, an eighth of the offers", 15, part=1 / 8, design=AGAIN),
    "vanished": Way("Effect vanished, follow-up", 15, effect=0, design=AGAIN),
    "vanished-cold": Way("Effect vanished, cold start", 8, effect=0),
    "flipped": Way("Effect flipped, follow-up", 15, effect=-1, design=AGAIN),
    "flipped-cold": Way("Effect flipped, cold start", 8, effect=-1),
}
WAYS = MAIN | FOLLOW_UPS


class Cell(NamedTuple):
    market: str
    model: str  # one of `WAYS`
    offers: int
    seed: int


class Task(NamedTuple):
    """Cells of one market, size and seed. Follow-ups share the first campaign that they learn from."""

    cells: list[Cell]
    downloads: Path | None = None
    customers: int = markets.CUSTOMERS


_load = lru_cache(1)(markets.load)


def compute(task: Task) -> dict[Cell, Result]:
    results: dict[Cell, Result] = {}
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        campaigns: dict[str, Result] = {}
        for cell in task.cells:
            try:
                results[cell] = _run(cell, task, Path(folder), campaigns)
            except Exception as error:  # one cell's fault must not cost the others
                results[cell] = failure(error)
    return results


def _run(cell: Cell, task: Task, folder: Path, campaigns: dict[str, Result]) -> Result:
    market, way = _load(cell.market, task.customers, task.downloads), WAYS[cell.model]
    if cell.model == REVEALED:
        return revealed(market)
    if cell.model in PEERS:
        return ab_test(market, cell.model, cell.offers, cell.seed)
    for earlier in way.design.get("learn_from", []):
        _run(cell._replace(model=earlier), task, folder, campaigns)
    if cell.model not in campaigns:
        offers = round(way.part * cell.offers)
        market = market if way.effect == 1 else market.scaled(way.effect)
        seed = cell.seed + zlib.crc32(cell.market.encode())  # or one seed would be lucky on every market
        campaigns[cell.model] = run_campaign(folder, cell.model, market, offers, seed, **way.design)
    return campaigns[cell.model]
