"""`liftplan bench money`, which takes those of `bench`'s options that mean something for it."""

import argparse
import json
from typing import Any

import pandas as pd

from dashboard.wording import money as wording
from dashboard.wording.benchmarks import duration
from engine.benchmark.money import summary
from engine.benchmark.money.runner import MoneyBenchmark
from engine.errors import InputError

UNUSED = ("strategies", "protocol", "rounds", "audit_share", "first_wave", "folds", "live", "paper", "scheduler")


def run(args: argparse.Namespace) -> dict[str, Any]:
    if given := [name for name in UNUSED if getattr(args, name) is not None and getattr(args, name) is not False]:
        raise InputError(f"The benchmark in money has no --{given[0].replace('_', '-')}.")
    if args.budgets and (len(args.budgets) > 1 or not args.budgets[0].is_integer()):
        raise InputError("Give the benchmark in money one budget: the number of offers sent.")
    offers = args.budgets and int(args.budgets[0])
    options = {"markets": args.data, "methods": args.models, "offers": offers, "seeds": args.seeds}
    options = {name: value for name, value in options.items() if value is not None}
    if args.download and not args.estimate:
        MoneyBenchmark(args.workspace, **options).download()
    benchmark = MoneyBenchmark(args.workspace, **options)
    if not benchmark.runs:
        raise InputError(" ".join(benchmark.skipped))
    for reason in benchmark.skipped:
        print(f"Skipped: {reason}")
    facts = {"runs": benchmark.runs, "left": len(benchmark.left), "seconds": benchmark.estimate(args.workers)}
    time = f": {duration(facts['seconds'])}" if benchmark.left else ""
    print(f"{facts['left']:,} of {benchmark.runs:,} runs to do{time}.", flush=True)
    if args.estimate:
        return facts
    benchmark.run(args.workers)
    results = benchmark.results()
    shares, headline = summary.shares(results), summary.headline(results)
    for title, table in wording.tables(shares).items():
        print(f"\n{title}\n{table.set_index('Market').rename_axis(None).to_string()}")
    print("", wording.KEY, *wording.sentences(headline), sep="\n")
    for path, table in [(args.csv, shares), (args.runs_csv, results)]:
        if path:
            table.to_csv(path, index=False)
    if failed := wording.failures(results):
        raise InputError("\n".join(["some runs failed; the same command tries them again.", *failed]))
    records = json.loads(shares.to_json(orient="records"))
    return {"runs": benchmark.runs, "headline": json.loads(pd.Series(headline).to_json()), "shares": records}
