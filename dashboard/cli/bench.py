"""Compare models and strategies. Finished runs are kept, so the same command resumes."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.errors import InputError

if TYPE_CHECKING:
    from engine.benchmark.runner import Benchmark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("preset", nargs="?", help="money, or another ready-made benchmark, which the options below can resize")
    add("--list", action="store_true", help="name the presets, data sets, models and strategies")
    add("--data", nargs="+", metavar="NAME", help="data sets; campaign:NAME is one of your own")
    add("--models", nargs="+", metavar="NAME", help="default: bayes")
    add("--strategies", nargs="+", metavar="NAME", help="default: random")
    add("--budgets", nargs="+", type=float, metavar="N", help="labels in all or, below 1, a share (default: 200 400)")
    add("--seeds", type=int, metavar="N", help="repeats (default: 5)")
    add("--protocol", help="rounds (default), one-shot or folds")
    add("--rounds", type=int, metavar="N", help="rounds: how many (default: 4)")
    add("--audit-share", type=float, metavar="SHARE", help="rounds: the part of each drawn at random (default: 0)")
    add("--first-wave", type=int, metavar="N", help="one-shot: random labels before the batch (default: 100)")
    add("--folds", type=int, metavar="N", help="folds: run only this many for each seed (default: all)")
    add("--live", action="store_true", help="rounds: draw as a live campaign does, with the strategy's own audit share")
    add("--paper", action=argparse.BooleanOptionalAction, help="use the papers' own settings")
    add("--download", action="store_true", help="fetch public data that is not under LIFTPLAN_DATA")
    add("--estimate", action="store_true", help="say how long it would take, and stop")
    add("--workers", type=int, metavar="N", help="processes (default: one a core, up to 8)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster instead")
    add("--csv", type=Path, metavar="FILE", help="write the leaderboard here")
    add("--runs-csv", type=Path, metavar="FILE", help="write one row a run here")


def run(args: argparse.Namespace) -> dict[str, Any]:
    from dataclasses import fields, replace

    from dashboard.wording import benchmarks as wording
    from engine.benchmark import summary
    from engine.benchmark.grid import Grid
    from engine.benchmark.presets import PRESETS
    from engine.benchmark.runner import Benchmark

    if args.list:
        return _list(args.workspace)
    if args.preset == "money":
        from dashboard.cli import bench_money

        return bench_money.run(args)
    if args.preset not in PRESETS and (args.preset or not args.data):
        raise InputError(f"Give --data, or one of these presets: money, {', '.join(PRESETS)}.")
    given = {field.name: value for field in fields(Grid) if (value := getattr(args, field.name)) is not None}
    given |= {"audit_share": None} if args.live else {}
    grids = [replace(grid, **given) for grid in (PRESETS[args.preset].grids if args.preset else [Grid([], ["bayes"])])]
    benchmark = Benchmark(args.workspace, grids)
    for reason in dict.fromkeys(reason for grid in grids for reason in grid.skipped()):
        print(f"Skipped: {reason}")
    time = f": {wording.duration(benchmark.estimate(args.workers))} on this machine" if benchmark.left else ""
    print(f"{len(benchmark.left):,} of {len(benchmark.cells):,} runs to do{time}.", flush=True)
    if args.estimate:
        return {"runs": len(benchmark.cells), "left": len(benchmark.left), "seconds": benchmark.estimate(args.workers)}
    benchmark.run(args.workers, args.scheduler, args.download)
    _print(benchmark)
    for path, table in [(args.csv, benchmark.leaderboard), (args.runs_csv, benchmark.results)]:
        if path:
            path.write_text(summary.to_csv(table()), encoding="utf-8")
    if len(failed := wording.failures(benchmark.results())):
        raise InputError(f"some runs failed; the same command tries them again.\n{failed.to_string(index=False)}")
    return {"runs": len(benchmark.cells), "leaderboard": json.loads(benchmark.leaderboard().to_json(orient="records"))}


def _print(benchmark: "Benchmark") -> None:
    from dashboard.wording import benchmarks as wording
    from engine.benchmark import summary

    results = benchmark.results()
    for data, board in benchmark.leaderboard().groupby("data", sort=False):
        for budget, words in wording.budgets(board).items():
            rows = board[board["budget"] == budget]
            print(f"\n{data}, {words} (95% intervals)\n{wording.leaderboard(rows).to_string()}")
            measure = next(name for name in wording.MEASURES if name in set(rows["measure"]))
            best = wording.named(summary.ranked(rows, measure)).iloc[0]
            cells = results[(results["data"] == data) & (results["budget"] == budget)]
            if len(pairs := summary.differences(cells, measure, (best["model"], best["strategy"]))):
                print(f"{wording.MEASURES[measure][0]}, minus {best['method']}'s")
                print(wording.differences(pairs).to_string())


def _list(workspace: Path) -> dict[str, Any]:
    from engine import Workspace
    from engine.acquisition import STRATEGIES
    from engine.benchmark.catalogue import Catalogue
    from engine.benchmark.methods import compared
    from engine.benchmark.money.markets import MARKETS
    from engine.benchmark.money.methods import WAYS
    from engine.benchmark.presets import PRESETS

    sources = Catalogue(Workspace(workspace)).sources
    lists: dict[str, dict] = {"Presets": PRESETS, "Data": sources, "Models": compared(), "Strategies": STRATEGIES}
    lists |= {"Markets": MARKETS, "Methods": WAYS}  # for `bench money`
    for title, entries in lists.items():
        print(title, *(f"  {name:<20} {entry.label}" for name, entry in entries.items()), sep="\n")
    return {title.lower(): list(entries) for title, entries in lists.items()}
