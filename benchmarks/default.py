"""Measure the default against the strongest peers: python -m benchmarks.default [PART ...]

Runs are kept in build/default-study. Delete that folder, or raise the method's version, after changing a method.
"""

import argparse
import inspect
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.default_chart import draw_curves
from benchmarks.default_runs import TRIALS, runs
from benchmarks.worlds import WORLDS
from benchmarks.worlds_apart import APART
from engine.benchmark.simulations import SIMULATIONS
from engine.benchmark.summary import interval

PEERS = {"ridge": "Ridge", "boosting": "Boosting", "forest": "Causal forest", "bcf": "Bayesian causal forest"}
HARDEST = "rotated-threshold", "rotated-product", "rotated-saturating", "wide-mixed", "revenue"
SEEDS = {"error": 8, "cover": 24, "bias": 200, "labels": 8, "ihdp": 10, "trials": 6}
TRIAL_LABELS = 2000
FEW_BUYERS = ("revenue", 500), ("revenue", 2000), ("big-spenders", 1000), ("big-spenders", 3000)
Table = Iterator[list[str]]


def shown(estimate: tuple[float, ...] | np.ndarray, form: str = ".2f") -> str:
    value, low, high = estimate
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


def geometric(values: pd.Series | np.ndarray) -> np.ndarray:
    return np.exp(interval(np.log(np.asarray(values))))


def best_peer(name: str, budget: int, seeds: int) -> tuple[str, np.ndarray]:
    """The peer with the lowest PEHE on these very runs, and its PEHE on each."""
    errors = {label: runs(name, peer, "random", [budget], seeds)["pehe"].to_numpy() for peer, label in PEERS.items()}
    return min(errors.items(), key=lambda pair: np.log(pair[1]).mean())


def _against_peers(budgets: dict[str, int]) -> Table:
    yield ["World", "Labels", "Best peer", "PEHE, `bayes` / best peer"]
    ratios = []
    for name, budget in budgets.items():
        peer, theirs = best_peer(name, budget, SEEDS["error"])
        ratios.append(runs(name, "bayes", "random", [budget], SEEDS["error"])["pehe"].to_numpy() / theirs)
        yield [name, f"{budget:,}", peer, shown(geometric(ratios[-1]))]
    yield ["Geometric mean", "", "", shown(geometric(np.exp(np.log(ratios).mean(0))))]


def apart() -> Table:
    """Error on the worlds kept apart from tuning, with the same random labels for all."""
    return _against_peers({name: budget for name, (_, budget) in APART.items()})


def hard() -> Table:
    """The same on the hardest of the tuning worlds, with new seeds."""
    return _against_peers({name: WORLDS[name][1] for name in HARDEST})


def cover() -> Table:
    """The share of customers whose true effect lies in their 90% interval."""
    yield ["World", "Set the rule", "Covered"]
    for name, (_, budget) in (APART | WORLDS).items():
        covered = runs(name, "bayes", "random", [budget], SEEDS["cover"])["cover"].mean()
        yield [name, "yes" if name in WORLDS else "no", f"{covered:.0%}"]


def bias() -> Table:
    """How far the mean forecast of a revenue effect is from the truth.

    The plain difference between the arms is unbiased and shares most of a sample's luck, so it is a control variate.
    """
    yield ["World", "Labels", "Bias"]
    for name, budget in FEW_BUYERS:
        found = runs(name, "bayes", "random", [budget], SEEDS["bias"])
        ours, plain = ((found[mean] - found["truth"]) / found["truth"].mean() for mean in ("forecast", "difference"))
        adjusted = ours - np.polyfit(plain, ours, 1)[0] * plain
        yield [name, f"{budget:,}", shown(interval(adjusted.to_numpy()), "+.0%")]


def labels() -> Table:
    """Labels that the default needs for the best peer's PEHE at the full budget. Also draws the learning curves."""
    yield ["World", "Best peer", "Its PEHE", "The default's", "Labels for equal error"]
    curves, shares = {}, {}
    for name in [*SIMULATIONS, "ihdp"]:
        top, seeds = (200, SEEDS["ihdp"]) if name == "ihdp" else (400, SEEDS["labels"])
        ours = runs(name, "bayes", "default", [top // 8, top // 4, top // 2, top], seeds)
        peer, theirs = best_peer(name, top, seeds)
        curves[name] = ours.assign(relative=ours["pehe"] / np.repeat(theirs, ours.index.nunique()))
        slope, level = np.polyfit(np.log(ours.index / top), np.log(curves[name]["relative"]), 1)
        shares[name] = max(1 / 8, np.exp(-level / slope))  # the curve is not known below the smallest budget
        yield [
            name,
            peer,
            *(f"{geometric(pehe)[0]:.3f}" for pehe in (theirs, ours["pehe"][top])),
            f"{shares[name]:.0%}",
        ]
    yield ["Simulations, geometric mean", "", "", "", f"{geometric(np.array([shares[n] for n in SIMULATIONS]))[0]:.0%}"]
    panels = {"Nine simulations": pd.concat([curves[name] for name in SIMULATIONS]), "IHDP": curves["ihdp"]}
    draw_curves(panels, Path(__file__).parents[1] / "assets" / "learning-curves.png")


def trials() -> Table:
    """Qini area x 1000 on real trials with random labels. The lead's interval allows for the trial's own luck."""
    yield ["Trial", "`bayes`", *PEERS.values(), "Ratio to the best", "Lead over it"]
    for name in TRIALS:
        ours, *peers = (runs(name, model, "random", [TRIAL_LABELS], SEEDS["trials"]) for model in ("bayes", *PEERS))
        best = max(peers, key=lambda frame: frame["qini"].mean())
        lead = interval((ours["qini"] - best["qini"]).to_numpy(), np.stack(ours["parts"] - best["parts"]))
        areas = [f"{frame['qini'].mean():.2f}" for frame in (ours, *peers)]
        yield [name, *areas, f"{ours['qini'].mean() / best['qini'].mean():.2f}", shown(lead, "+.2f")]


PARTS = {part.__name__: part for part in (apart, hard, cover, bias, labels, trials)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}; all if none is given")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in names:
        print(f"\n{inspect.getdoc(PARTS[name])}\n")
        for number, row in enumerate(PARTS[name]()):
            print(f"| {' | '.join(row)} |", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
