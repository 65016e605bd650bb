"""Do the ranges, the chance of a profit, the no-harm bound and the claims keep their word? Simulated campaigns say.

python -m benchmarks.calibration [--campaigns 100] [--settings NAME ...] [--ridge] [--jobs 2]
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.simulated import Fitter, Look, Setting, World, default_model, looks, ridge
from engine.evaluation.metrics import part_in_top, rank_span
from engine.evaluation.result import Evaluation
from engine.evaluation.sample import Estimate

DRIFT = (1.8, 0.4, 1.2, 0.6)
SETTINGS = {
    "no effect": Setting(lift=0),
    "same effect": Setting(every_round=True),
    "real gain": Setting(varying=0.12),
    "2% base rate": Setting(base=0.02, lift=0.01, budget=2000, customers=5000),
    "skewed revenue": Setting(varying=0.04, revenue=True),
    "one huge order": Setting(varying=0.04, revenue=True, huge=True),
    "unequal arms": Setting(past=600, budget=400),
    "three offers": Setting(varying=0.08, offers=3, budget=1600, customers=4000),
    "everyone held out, drift": Setting(
        drift=DRIFT, holdout="everyone", kept=0.5, budget=400, customers=4000, every_round=True
    ),
    "three offers, no effect": Setting(lift=0, offers=3, budget=1600, customers=4000, share=1 / 2),
    "everyone held out, no effect": Setting(lift=0, drift=DRIFT, holdout="everyone", budget=400, share=1 / 2),
    "emcm": Setting(strategy="emcm", share=1 / 2),
}
COSTS = (0.5, 1, 1.5)  # of a contact, as multiples of the mean effect
NO_HARM = 3  # standard errors of lift that an offer which does nothing would need to break even
CAPS = (None, 0.03, 0.2)  # as shares of what sending to everyone costs
CHANCES = [0, 0.6, 0.7, 0.8, 0.9, 0.975, 1]  # edges of the bands in which `chance_of_profit` is checked


def campaign(setting: Setting, seed: int, fitter: Fitter) -> list[dict[str, Any]]:
    """A line on the estimates, and then one for the recommendation at each price."""
    world = World(setting, seed)
    seen = list(looks(world, seed, fitter))
    return [_estimates(world, seen), *_recommendations(world, seen)]


def _estimates(world: World, seen: list[Look]) -> dict[str, Any]:
    """Of the first offer."""
    design, effect = world.design, world.effect[0]
    evaluations = [Evaluation(look.assessment, design, look.rounds_left, named=design.offers[0].name) for look in seen]
    last, (start, end) = evaluations[-1], rank_span(seen[-1].scores[0].uplift)
    stop = next(evaluation for evaluation in evaluations if evaluation.advice.stop)
    means = dict(zip((offer.name for offer in design.offers), world.effect.mean(1), strict=True))
    pairs = last.differences.iterrows()
    gaps = [_covers(Estimate.of(gap), means[gap["offer"]] - means[gap["other"]]) for _, gap in pairs]
    return {
        "effect covered": _covers(last.effect, effect.mean()),
        "top 20% covered": _covers(last.top(0.2), float(np.average(effect, weights=part_in_top(start, end, 0.2)))),
        "gain covered": _covers(last.targeting_gain, float(np.mean((0.5 - (start + end) / 2) * effect))),
        "gain claimed": any(evaluation.targeting_gain.low > 0 for evaluation in evaluations),
        "effect covered at stop": _covers(stop.effect, effect.mean()) if len(seen) > 1 else np.nan,
        "differences covered": all(gaps) if gaps else np.nan,
        "width against A/B": (last.effect.high - last.effect.low) / world.plain_width(last.arms["customers"][1]),
    }


def _recommendations(world: World, seen: list[Look]) -> Iterator[dict[str, Any]]:
    rows, useless = np.arange(len(world.audience)), not world.effect.any()
    error = np.mean([effect.error for effect in Evaluation(seen[-1].assessment, world.design).effects])
    for cost in [NO_HARM * error] if useless else np.multiply(COSTS, world.effect.mean()):
        for cap in CAPS:
            design = world.priced(cost, cap and cap * cost * len(rows))
            best = seen[-1].recommend(design, rows)
            listed = best.course.listed(best.course.size)
            profit, _ = world.truth(design, listed["row"].to_numpy(), listed["arm"].to_numpy())
            line: dict[str, Any] = {"harm": -profit / (cost * len(rows))} if useless and not cap else {}
            if not cap and (world.effect <= cost + 1e-9).all():  # no list can pay, so any proof of one is false
                advised = (look.recommend(design, rows) for look in seen)
                line["falsely proved"] = any(one.proved and one.course.size for one in advised)
            if len(listed):
                line["profit covered, cap" if cap else "profit covered"] = _covers(best.profit, profit)
                # A list that exactly breaks even is as near a profit as a loss.
                line |= {"chance": best.chance_of_profit, "paid": (1 + np.sign(round(profit, 6))) / 2}
            yield line


def _covers(estimate: Estimate, truth: float) -> bool:
    return estimate.low - 1e-6 <= truth <= estimate.high + 1e-6


def study(setting: Setting, seeds: range, fitter: Fitter, jobs: int = 1) -> pd.DataFrame:
    """A column for each figure, blank on the lines to which it does not apply."""
    found = Parallel(jobs)(delayed(campaign)(setting, seed, fitter) for seed in seeds)
    return pd.DataFrame([line for lines in found for line in lines]).astype(float)


def reliability(lines: pd.DataFrame) -> pd.DataFrame:
    """In each band of the stated chance of a profit: its mean, how often the list paid, and how many lists."""
    bands = lines.dropna(subset="chance").groupby(pd.cut(lines["chance"], CHANCES), observed=True)
    return bands.agg(chance=("chance", "mean"), paid=("paid", "mean"), lists=("paid", "size"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--campaigns", type=int, default=100)
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--ridge", action="store_true", help="a quick stand-in for the model, and random choices")
    parser.add_argument("--jobs", type=int, default=1)
    options, every = parser.parse_args(), []
    for name in options.settings:
        setting, fitter = SETTINGS[name], default_model
        if options.ridge:
            if setting.strategy != Setting.strategy:
                continue
            setting, fitter = replace(setting, strategy="random"), ridge
        first = 10_000 * (40 + list(SETTINGS).index(name))  # clear of the seeds that set the constants
        seeds = range(first, first + max(1, int(options.campaigns * setting.share)))
        every.append(lines := study(setting, seeds, fitter, options.jobs))
        print(f"{name}: {len(seeds)} campaigns\n{_summary(lines)}\n", flush=True)
    print(f"all settings\n{_summary(pd.concat(every))}\n\n{reliability(pd.concat(every, ignore_index=True)).round(3)}")


def _summary(lines: pd.DataFrame) -> str:
    figures = lines.drop(columns=["chance", "paid"], errors="ignore").agg(["mean", "count"]).T
    return figures.dropna().astype({"count": int}).round(3).to_string()


if __name__ == "__main__":
    main()
