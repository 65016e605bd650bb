"""Does UMGNet find an effect that shows only in purchases? python -m benchmarks.umgnet_purchases [--seeds 10]"""

import argparse
from functools import partial

import numpy as np

from benchmarks.worlds import complete_journey, hard_case
from engine.benchmark.dataset import Dataset
from engine.benchmark.protocols import Experiment
from engine.benchmark.summary import interval
from engine.models import fit_model

FIRST_SEED = 100  # settings were chosen on lower ones
WORLDS = {
    "Complete Journey": (lambda seed: complete_journey(), 480),
    "Sparse shop": (partial(hard_case, "sparse-shop"), 400),
}


def share_of_oracle(data: Dataset, labels: int, seed: int, paper: bool) -> float:
    """The true effect in the top fifth, above the mean, as a percentage of what the true ranking gets."""
    run = Experiment(data, partial(fit_model, "umgnet", options={"paper": paper}), seed).rounds("random", labels, 1)
    gain, top = data.effect[run.test] - data.effect[run.test].mean(), len(run.test) // 5
    return 100 * gain[np.argsort(-run.uplift)[:top]].mean() / np.sort(gain)[-top:].mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().seeds)
    for name, (world, labels) in WORLDS.items():
        for paper in True, False:
            mean, low, high = interval(np.array([share_of_oracle(world(s), labels, s, paper) for s in seeds]))
            print(f"{name}, {labels} labels, paper={paper}: {mean:.0f}% ({low:.0f} to {high:.0f})")
