"""Time the default on a quiet machine: python -m benchmarks.default_speed [--scale 0.1]"""

import argparse
import warnings
from functools import partial

import numpy as np

from benchmarks.papers_speed import retail_shaped, seconds
from engine.acquisition.base import Pool
from engine.acquisition.clusters import find_clusters
from engine.acquisition.rounds import plan_round
from engine.benchmark.catalogue import load
from engine.benchmark.protocols import Experiment
from engine.models import fit_model
from engine.models.scores import score


def whole_round(scale: float) -> None:
    audience, everyone = retail_shaped(scale)
    labels, size, done = everyone[everyone.rows < 9000 * scale], round(2000 * scale), {}

    def choose() -> None:
        left = everyone.rows[len(labels) :]
        pool = Pool(audience, done["cluster"], done["score everyone"], left, labels.rows, left[:0])
        plan_round(pool, "optimal", size, 0, audit_share=0)

    steps = {
        "embed": lambda: audience.embedding,
        "cluster": lambda: find_clusters(audience, 0),
        "fit": lambda: fit_model("bayes", audience, labels, 0),
        "score everyone": lambda: score(done["fit"], len(audience), 0),
        "choose": choose,
    }
    times = {name: seconds(lambda name=name: done.update({name: steps[name]()})) for name in steps}
    print(f"{len(audience):,} customers, {len(labels):,} labels, a batch of {size:,}: {sum(times.values()):.1f} s")
    print("  " + ", ".join(f"{name} {time:.1f} s" for name, time in times.items()))


def against_forest(scale: float) -> None:
    from econml.dml import CausalForestDML

    from engine.benchmark.money.peers import causal_forest

    warnings.simplefilter("ignore", FutureWarning)  # EconML's, about scikit-learn
    data = load("hillstrom-women", 0)
    for budget in 2000, 8000:
        labels = Experiment(data, partial(fit_model, "bayes"), 0).rounds("random", round(budget * scale), 1).labels
        forest = CausalForestDML(discrete_treatment=True, random_state=0)
        fits = {
            "bayes": partial(fit_model, "bayes", data.audience, labels, 0),
            "causal forest with tuned leaves": partial(causal_forest, data.audience, labels, 0),
            "CausalForestDML at its defaults": partial(
                forest.fit, labels.outcome, labels.treated.astype(int), X=np.array(data.audience.x[labels.rows])
            ),
        }
        print(f"Hillstrom, {len(labels):,} labels")
        for name, fit in fits.items():
            print(f"  {name} {seconds(fit, repeats=3, warm_ups=1):.2f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    scale = parser.parse_args().scale
    whole_round(scale)
    against_forest(scale)
