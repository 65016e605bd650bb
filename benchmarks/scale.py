"""Time what a user can do from the command line and Python, at several sizes, as a Markdown table.

python -m benchmarks.scale [--sizes 2000 200000 2000000] [--parts commands formats shapes methods] [--keep DIR]
"""

import argparse
import gzip
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.reading import apart, write_files
from engine import Audience, Campaign, read_table
from engine.acquisition import STRATEGIES
from engine.acquisition.base import Pool
from engine.acquisition.clusters import find_clusters
from engine.acquisition.rounds import plan_round
from engine.data.exports import write_list
from engine.example import generate_shop
from engine.models import MODELS, fit_model
from engine.models.base import Labels
from engine.models.scores import score

PATIENCE = 60  # seconds for one model
Rows = Iterator[tuple[str, str]]


def batch_size(customers: int) -> int:
    return min(customers // 10, 2000)


def written(seconds: float) -> str:
    return f"{seconds:.{2 if seconds < 1 else 1 if seconds < 10 else 0}f} s"


def timed(work: Callable[..., object], *arguments: object) -> str:
    start = time.perf_counter()
    work(*arguments)
    return written(time.perf_counter() - start)


def liftplan(folder: Path, *lines: str) -> str:
    """The time and peak memory of some commands, start-up included."""
    start, peak = time.perf_counter(), 0
    for line in lines:
        command = [sys.executable, "-m", "dashboard", "--workspace", "workspace", *line.split()]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, line
        peak = max(peak, usage.ru_maxrss)
    return f"{written(time.perf_counter() - start)}, {peak / 2**20:.1f} GB"


def write_results(folder: Path, customers: int) -> None:
    ledger = Campaign.open(folder / "workspace", "shop").ledger()
    outcome = generate_shop(customers).outcomes(ledger["customer_id"].str[1:].astype(int) - 1, ledger["treated"])
    ledger[["customer_id"]].assign(outcome=outcome).to_csv(folder / "results.csv", index=False)


def commands(folder: Path, customers: int) -> Rows:
    new = "new shop --customers customers.csv --orders orders.csv --start 2025-12-01"
    new += f" --budget {4 * batch_size(customers)}"
    yield "`liftplan --help`", liftplan(folder, "--help")
    yield "Customer and order files to a batch (`new`, `next`)", liftplan(folder, new, "next shop --send 1.csv")
    yield (
        "Orders to outcomes (`record --orders`)",
        liftplan(folder, "record shop --orders orders.csv --sent 2025-12-01"),
    )
    apart(write_results, folder, customers)
    yield "A results file (`record --results`)", liftplan(folder, "record shop --results results.csv")
    yield "Learn, score everyone, next batch (`next`)", liftplan(folder, "next shop --send 2.csv")
    apart(write_results, folder, customers)
    liftplan(folder, "record shop --results results.csv")
    yield "Learn, evaluate, write the report (`report`)", liftplan(folder, "report shop --out report.html")
    yield "The top 20% as CSV (`rank`)", liftplan(folder, "rank shop --share 0.2 --out top.csv")
    yield "The top 20% as xlsx (`rank`)", liftplan(folder, "rank shop --share 0.2 --out top.xlsx")
    yield "Export the campaign (Python)", timed(Campaign.open(folder / "workspace", "shop").export)


def formats(folder: Path, customers: int) -> Rows:
    plain = folder / "customers.csv"
    frame = pd.read_csv(plain)
    frame.to_parquet(folder / "customers.parquet")
    frame.to_csv(folder / "customers.excel.csv", sep=";", decimal=",", encoding="utf-16", index=False)
    with plain.open("rb") as source, gzip.open(folder / "customers.csv.gz", "wb", 1) as target:
        shutil.copyfileobj(source, target)
    kinds = {"CSV": "csv", "gzipped CSV": "csv.gz", "UTF-16 CSV, decimal commas": "excel.csv", "Parquet": "parquet"}
    if customers < 2**20:
        (folder / "customers.xlsx").write_bytes(write_list(frame, "xlsx"))
        kinds["xlsx"] = "xlsx"
    for label, suffix in kinds.items():
        path = folder / f"customers.{suffix}"
        yield (
            f"Read {label} into an audience",
            timed(lambda p: Audience.from_frames(read_table(p), "customer_id"), path),
        )


def two_rounds(folder: Path, name: str, customers: int) -> str:
    def run() -> None:
        audience = Audience.from_frames(read_table(folder / f"{name}.csv"), "customer_id")
        campaign = Campaign.create(folder / name, name, audience, budget=2 * batch_size(len(audience)), rounds=2)
        batch = campaign.propose()
        campaign.commit()
        campaign.record(batch[["customer_id"]].assign(outcome=np.random.default_rng(0).random(len(batch)) < 0.2))
        campaign.commit()

    return timed(run)


def shapes(folder: Path, customers: int) -> Rows:
    yield "300 columns, a tenth of the customers: file to second batch", apart(two_rounds, folder, "wide", customers)
    yield "A 5,000-level category: file to second batch", apart(two_rounds, folder, "many levels", customers)


def methods(_: Path, customers: int) -> Rows:
    shop, rng, size = generate_shop(customers, seed=11), np.random.default_rng(0), batch_size(customers)
    audience, rows, treated = shop.audience, rng.choice(customers, size, replace=False), np.arange(size) % 2 == 0
    labels = Labels(rows, treated, np.full(size, 0.5), shop.outcomes(rows, treated), np.ones(size, int))
    found = {}
    yield "Embed the purchases and cluster", timed(lambda: found.update(clusters=find_clusters(audience, 0)))

    def give_up(*_: object) -> None:
        raise TimeoutError

    def learn(name: str) -> None:
        found["scores"] = score(fit_model(name, audience, labels, 0), customers, 0)

    signal.signal(signal.SIGALRM, give_up)
    for name in reversed(MODELS):  # the default comes last, and the strategies use its scores
        MODELS[name].load()
        result = f"over {PATIENCE} s"
        with suppress(TimeoutError):
            signal.alarm(PATIENCE)
            result = timed(learn, name)
        signal.alarm(0)
        yield f"Fit `{name}` and score everyone", result
    pool = Pool(audience, found["clusters"], found["scores"], np.setdiff1d(np.arange(customers), rows), rows, rows[:0])
    for name in STRATEGIES:
        yield f"Choose a batch with `{name}`", timed(plan_round, pool, name, size, 0)


PARTS = {part.__name__: part for part in (commands, formats, shapes, methods)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=[2000, 200_000, 2_000_000])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--keep", type=Path, help="keep the files and workspaces here, for benchmarks.pages")
    args = parser.parse_args()
    table: dict[str, dict[int, str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for size in args.sizes:
            folder = (args.keep or Path(scratch)) / str(size)
            folder.mkdir(parents=True)
            if args.parts != ["methods"]:
                apart(write_files, folder, size)
        # Commands go first: a child's peak memory starts from its parent's.
        for part in args.parts:
            for size in args.sizes:
                for step, result in PARTS[part]((args.keep or Path(scratch)) / str(size), size):
                    table.setdefault(step, {})[size] = result
                    print(f"{size:,}: {step}: {result}", file=sys.stderr, flush=True)
    print(pd.DataFrame(table).T.fillna("–").rename(columns="{:,}".format).to_markdown())


if __name__ == "__main__":
    main()
