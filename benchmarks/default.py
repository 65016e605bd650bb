"""Measure the default against its targets: python -m benchmarks.default [PART ...]

Runs are kept in build/default-study. Delete that folder, or raise the method's version, after changing a method.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.default_chart import draw_curves
from benchmarks.default_runs import TRIALS, runs
from benchmarks.worlds import WORLDS
from engine.benchmark.measures import effective_sample_size
from engine.benchmark.simulations import SIMULATIONS
from engine.benchmark.summary import interval

CAUSALML = "s-learner", "t-learner", "x-learner", "r-learner", "dr-learner", "uplift-tree"
SEEDS = {"labels": 5, "ihdp": 10, "design": 50, "roomy": 15, "hard": 5, "trials": 6, "journey": 30}
Table = Iterator[list[str]]


def shown(estimate: tuple[float, ...] | np.ndarray, form: str = ".2f") -> str:
    value, low, high = estimate
    return "flat curve" if np.isnan(value) else f"{value:{form}} ({low:{form}} to {high:{form}})"


def geometric(values: pd.Series | np.ndarray) -> np.ndarray:
    return np.exp(interval(np.log(np.asarray(values))))


def curves(name: str) -> dict[str, pd.DataFrame]:
    top, seeds = (200, SEEDS["ihdp"]) if name == "ihdp" else (400, SEEDS["labels"])
    return {
        "Liftplan's default": runs(name, "bayes", "default", [top // 8, top // 4, top // 2, top], seeds),
        "Random sampling with BART": runs(name, "stochtree", "random", [top // 4, top // 2, top], seeds),
        "B-EMCMITE": runs(name, "stochtree", "emcm", [top // 4, top], seeds),
    }


def shares(ours: pd.DataFrame, theirs: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Labels for equal PEHE, as a share: as measured, then with the seeds resampled 400 times.

    A share below the smallest budget measured counts as that budget, for the curve is not known further down.
    """
    seeds = ours["seed"].nunique()
    found = []
    for picked in [np.arange(seeds), *rng.integers(seeds, size=(400, seeds))]:
        pair = (
            frame["pehe"].iloc[np.arange(len(frame)).reshape(seeds, -1)[picked].ravel()] for frame in (ours, theirs)
        )
        found.append(effective_sample_size(*pair, labels=ours.index.max()))
    return np.maximum(found, ours.index.min() / ours.index.max())


def labels() -> Table:
    """Labels that the default needs to match each peer's PEHE at the full budget. Also draws the README's chart."""

    def percent(found: np.ndarray) -> str:
        return shown((found[0], *(np.nanquantile(found, [0.025, 0.975]) if found[0] > 0 else [0, 0])), ".0%")

    yield ["World", "PEHE: default", "BART", "B-EMCMITE", "Labels against BART", "Against B-EMCMITE"]
    rng, every, found = np.random.default_rng(0), {name: curves(name) for name in [*SIMULATIONS, "ihdp"]}, {}
    for name, frames in every.items():
        ours, *peers = frames.values()
        found[name] = [shares(ours, theirs, rng) for theirs in peers]
        errors = [geometric(frame["pehe"][ours.index.max()])[0] for frame in frames.values()]
        yield [name, *(f"{error:.3f}" for error in errors), *map(percent, found[name])]
    logs = np.log([found[name] for name in SIMULATIONS])
    logs[np.isnan(logs[:, :, 0])] = np.nan
    yield ["simulations, geometric mean", "", "", "", *map(percent, np.exp(np.nanmean(logs, axis=0)))]
    pooled = {method: pd.concat([every[name][method] for name in SIMULATIONS]) for method in every["ihdp"]}
    picture = Path(__file__).parents[1] / "assets" / "learning-curves.png"
    draw_curves({"Nine simulations": pooled, "IHDP": every["ihdp"]}, picture)


def design(suffix: str = "", seeds: int = SEEDS["design"]) -> Table:
    """`optimal` with no audit sample against `random`, both with `bayes` and 400 labels."""
    yield ["World", "PEHE, `optimal` / `random`", "90% intervals cover: `optimal`", "`random`"]
    ratios, covers = [], []
    for name in SIMULATIONS:
        pair = [runs(name + suffix, "bayes", way, [400], seeds) for way in ("optimal", "random")]
        ratios.append(pair[0]["pehe"].to_numpy() / pair[1]["pehe"].to_numpy())
        covers.append([frame["cover"].to_numpy() for frame in pair])
        yield [name, shown(geometric(ratios[-1])), *(f"{cover.mean():.0%}" for cover in covers[-1])]
    pooled = (shown(interval(cover), ".0%") for cover in np.mean(covers, axis=0))
    yield ["all nine", shown(geometric(np.exp(np.log(ratios).mean(0)))), *pooled]


def roomy() -> Table:
    """The same, choosing from 8,000 customers instead of 1,000."""
    return design("+", SEEDS["roomy"])


def hard() -> Table:
    """The default against random sampling with BART, at equal labels."""
    yield ["World", "Labels", "PEHE, default / BART", "90% intervals cover"]
    for name, (_, budget) in WORLDS.items():
        ours, theirs = (
            runs(name, *way, [budget], SEEDS["hard"]) for way in (("bayes", "default"), ("stochtree", "random"))
        )
        yield [name, f"{budget:,}", shown(geometric(ours["pehe"] / theirs["pehe"])), f"{ours['cover'].mean():.0%}"]


def _ahead(ours: pd.DataFrame, theirs: pd.DataFrame) -> str:
    """The paired difference in Qini area. Its interval allows for the trial's own luck, which all splits share."""
    return shown(
        interval((ours["qini"] - theirs["qini"]).to_numpy(), np.stack(ours["parts"] - theirs["parts"])), "+.2f"
    )


def trials() -> Table:
    """Qini area x 1000 on real trials with random labels, then how far `bayes` is ahead of each peer."""
    yield [
        "Trial",
        "Labels",
        "`bayes`",
        "Best of CausalML",
        "Ratio",
        "Lead over it",
        "Over ridge",
        "Over causal forest",
    ]
    for name in TRIALS:
        for budget in 2000, 8000:
            models = "bayes", "ridge", "forest", *CAUSALML
            found = {model: runs(name, model, "random", [budget], SEEDS["trials"]) for model in models}
            area = {model: frame["qini"].mean() for model, frame in found.items()}
            best = max(CAUSALML, key=area.__getitem__)
            leads = (_ahead(found["bayes"], found[peer]) for peer in (best, "ridge", "forest"))
            ratio = f"{area['bayes'] / area[best]:.1f}x"
            yield [name, f"{budget:,}", f"{area['bayes']:.2f}", f"{area[best]:.2f} (`{best}`)", ratio, *leads]


def replay() -> Table:
    """Qini area x 1000 when `optimal` chooses all 2,000 labels from a logged trial."""
    yield ["Trial", "`optimal`", "`random`", "Difference"]
    for name in TRIALS:
        pair = [runs(name, "bayes", way, [2000], 2 * SEEDS["trials"]) for way in ("optimal", "random")]
        yield [name, *(f"{frame['qini'].mean():.2f}" for frame in pair), _ahead(*pair)]


def journey() -> Table:
    """Complete Journey's planted effect with 480 labels: the top 20%'s gain as a share of the oracle's."""
    yield ["Model", "Labels chosen by", "Share of the oracle's gain"]
    for model, way in ("bayes", "random"), ("bayes", "default"), ("ridge", "random"):
        found = runs("journey", model, way, [480], SEEDS["journey"])
        yield [model, way, shown(interval(found["gain"].to_numpy()), ".1%")]


PARTS = {part.__name__: part for part in (labels, design, journey, trials, hard, replay, roomy)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}; all if none is given")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    for name in names:
        print(f"\n{PARTS[name].__doc__}\n")
        for number, row in enumerate(PARTS[name]()):
            print(f"| {' | '.join(row)} |", flush=True)
            if number == 0:
                print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
