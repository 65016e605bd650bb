"""Time the papers' methods beside their plain forms: python -m benchmarks.papers_speed PART [--scale 0.1]"""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial
from itertools import islice

import numpy as np
from scipy import sparse

from benchmarks.plain import PlainEncoder, plain_epoch, refit_picks
from engine.acquisition import emcm
from engine.acquisition.base import Pool
from engine.acquisition.clusters import find_clusters
from engine.acquisition.rounds import plan_round
from engine.benchmark.dataset import Dataset
from engine.benchmark.protocols import Experiment
from engine.data.audience import Audience
from engine.models import fit_model
from engine.models.base import Fit, Labels
from engine.models.neural.device import default_device, device_name
from engine.models.neural.encoders import ENCODERS
from engine.models.neural.graph import graph_of
from engine.models.neural.network import Network
from engine.models.neural.training import Trainer
from engine.models.scores import score

clock = time.perf_counter


def seconds(work: Callable[[], object], repeats: int = 1, warm_ups: int = 0) -> float:
    """The mean time of one call."""
    for _ in range(warm_ups):
        work()
    start = clock()
    for _ in range(repeats):
        work()
    return (clock() - start) / repeats


def retail_shaped(scale: float) -> tuple[Audience, Labels]:
    """180,653 customers, 40,542 products and 2.52 million edges, with an effect in both features and purchases."""
    rng = np.random.default_rng(0)
    customers, products, edges = (round(size * scale) for size in (180_653, 40_542, 2_522_096))
    activity, taste = rng.lognormal(0, 0.8, customers), rng.integers(10, size=customers)
    buyer = rng.choice(customers, edges * 6 // 5, p=activity / activity.sum())
    aisle = np.where(rng.random(len(buyer)) < 0.6, taste[buyer], rng.integers(10, size=len(buyer)))
    product = aisle + 10 * (products // 10 * rng.random(len(buyer)) ** 3).astype(int)
    pairs = np.divmod(rng.permutation(np.unique(buyer * products + product))[:edges], products)
    graph = sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), (customers, products))
    x, treated = rng.normal(size=(customers, 7)), rng.random(customers) < 0.5
    outcome = x[:, 0] + np.log(activity) + treated * (0.3 * x[:, 1] + (taste < 2)) + rng.normal(0, 2, customers)
    everyone = Labels(np.arange(customers), treated, np.full(customers, 0.5), outcome, np.ones(customers, int))
    return Audience.from_arrays(x, graph), everyone


def _trainer(audience: Audience, labels: Labels, encoder: str, paper: bool) -> Trainer:
    graph = graph_of(audience, ENCODERS[encoder].weighting, paper, default_device())
    return Trainer(Network(ENCODERS[encoder](graph), False, None, 0), labels, labels.rows % 100 == 0, 0)


def _plain_seconds(audience: Audience, labels: Labels, encoder: str, repeats: int) -> float:
    trainer = _trainer(audience, labels, encoder, paper=True)
    plain = PlainEncoder(trainer.network.encoder, audience.graph)
    return seconds(partial(plain_epoch, trainer, plain, labels.rows[labels.rows % 100 > 0]), repeats, warm_ups=1)


def umgnet(scale: float) -> None:
    audience, everyone = retail_shaped(scale)
    labels = everyone[everyone.rows[::20]]
    clusters, others = find_clusters(audience, 0), np.delete(everyone.rows, labels.rows)

    def whole_round(paper: bool) -> None:
        scores = score(fit_model("umgnet", audience, labels, 0, {"paper": paper}), len(audience), 0)
        plan_round(Pool(audience, clusters, scores, others, labels.rows, others[:0]), "umgnet", len(labels) // 5, 0)

    fast = {
        name: (seconds(_trainer(audience, labels, "sage", paper).epoch, 50, 3), seconds(partial(whole_round, paper)))
        for name, paper in {"paper's settings": True, "default": False}.items()
    }
    print(f"Peak memory before the plain epochs: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    plain = _plain_seconds(audience, labels, "sage", 3)
    print(f"Plain epoch: {plain:.2f} s")
    for name, (epoch, whole) in fast.items():
        print(f"{name}: epoch {epoch:.4f} s ({plain / epoch:.0f}x faster than plain)")
        print(f"{name}: whole round {whole:.1f} s ({whole / plain:.1f} plain epochs)")


def encoders(scale: float) -> None:
    audience, everyone = retail_shaped(scale)
    labels = everyone[everyone.rows[::20]]
    for encoder in "ngcf", "lgc":
        fast = seconds(_trainer(audience, labels, encoder, paper=True).epoch, 5, 1)
        plain = _plain_seconds(audience, labels, encoder, 1)
        print(f"{encoder}: epoch {fast:.3f} s, on edge_index {plain:.2f} s ({plain / fast:.0f}x)")


def protocol(scale: float, paper: bool = False) -> None:
    audience, everyone = retail_shaped(scale)
    trial = Dataset.trial(audience, everyone.treated, everyone.outcome)
    folds = Experiment(trial, partial(fit_model, "umgnet", options={"paper": paper}), 0).swapped_folds(20)
    print(f"20 folds at 5%, paper={paper}: {seconds(partial(next, folds), 20) * 20:.0f} s")


def selection(scale: float) -> None:
    rng, customers = np.random.default_rng(0), round(100_000 * scale) + 200
    audience, rows = Audience.from_arrays(rng.normal(size=(customers, 10))), np.arange(customers)
    draws = audience.x[:, :1] ** 2 - 1 + audience.x @ rng.normal(0, 0.2, (10, 100))
    fit = Fit(lambda rows: (rows * 0, draws[rows].mean(1)), lambda rows: (-draws[rows] / 2, draws[rows] / 2))
    scores = score(fit, customers, 0)
    pool = Pool(audience, find_clusters(audience, 0), scores, rows[200:], rows[:200], rows[:0])
    for name, subsample in {"the default subsample": 5000, "no subsampling": customers}.items():
        taken = seconds(partial(emcm.choose, pool, 500, rng, subsample=subsample))
        print(f"500 of {customers - 200:,}, {name}: {taken:.2f} s")

    terms, weight, few = emcm.polynomial(pool, scores, rows[:200]), 1 + 5.0 * scores.type_s, rows[200:1000]
    known, offered = (
        (terms(rows[:200]), weight[:200], scores.uplift[:200]),
        (terms(few), weight[few], draws[few, :10].T),
    )
    picks = []

    def closed_form() -> None:
        regression = emcm.Regression(known[0].shape[1])
        regression.add(*known)
        picks.append(list(islice(regression.picks(*offered), 5)))

    fast, plain = seconds(closed_form, 10), seconds(lambda: picks.append(refit_picks(known, *offered, 5)))
    print(f"5 of 800: {fast:.4f} s, by refits {plain:.1f} s ({plain / fast:.0f}x); same picks: {picks[0] == picks[-1]}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (umgnet, encoders, protocol, selection)}
    parts["paper-protocol"] = partial(protocol, paper=True)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full size")
    arguments = parser.parse_args()
    print(f"Device: {device_name()}")
    parts[arguments.part](arguments.scale)
