"""Time reading files into an audience, beside pyarrow's own CSV reader. Each step runs in a fresh process.

python -m benchmarks.reading --customers 2000000
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from engine import Audience, Campaign, intake, read_table
from engine.example import generate_shop


def write_files(folder: Path, customers: int) -> None:
    rng = np.random.default_rng(0)
    shop = generate_shop(customers)
    people = shop.customers.sample(frac=1, random_state=0)  # sorted ids would be quicker to check
    wide = people[["customer_id"]][: customers // 10]
    numbers = pd.DataFrame(rng.normal(size=(len(wide), 300)).round(4), wide.index).add_prefix("x")
    levels = {
        f"c{n}": pd.Categorical(rng.integers(n, size=customers)).rename_categories("v{}".format) for n in (50, 5000)
    }
    order = np.arange(len(shop.purchases)) // 3 + shop.purchases.customer_id.str[1:].astype(int).to_numpy()
    seconds = rng.integers(365 * 86400, size=order.max() + 1)[order]
    frames = {
        "customers": people,
        "wide": wide.join(numbers),
        "many levels": people.assign(**levels),
        "orders": shop.purchases.assign(
            order_id=order, date=np.datetime64("2025-01-01") + seconds.astype("m8[s]"), amount=order % 997 / 10 + 1
        ).assign(amount=lambda lines: (lines.amount * rng.integers(1, 4, len(lines))).round(2)),
    }
    for name, frame in frames.items():
        with (folder / f"{name}.csv").open("wb") as file:
            file.write((",".join(frame) + "\n").encode())
            options = csv.WriteOptions(include_header=False, quoting_style="none")
            csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), file, options)


def arrow(folder: Path, name: str) -> None:
    csv.read_csv(folder / f"{name}.csv")


def audience(folder: Path, name: str) -> None:
    Audience.from_frames(read_table(folder / f"{name}.csv"), "customer_id")


def load(folder: Path, _: str) -> None:
    campaign = Campaign.create(folder / "workspace", "shop", strategy="random")
    intake.load(campaign, folder / "customers.csv", folder / "orders.csv", start="2025-12-01")


def commit(folder: Path, _: str) -> None:
    Campaign.open(folder / "workspace", "shop").commit()


def outcomes(folder: Path, _: str) -> None:
    intake.record_orders(Campaign.open(folder / "workspace", "shop"), folder / "orders.csv", sent={1: "2025-12-01"})


def measure(step, folder: Path, name: str, repeats: int) -> tuple[float, float, float]:
    """The quickest run's seconds on the clock and of CPU, and the peak memory in GB."""
    runs = []
    for _ in range(repeats):
        clock, cpu = time.perf_counter(), time.process_time()
        step(folder, name)
        runs.append((time.perf_counter() - clock, time.process_time() - cpu))
    return *map(min, zip(*runs, strict=True)), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def apart(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=200_000)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        apart(write_files, folder, parser.parse_args().customers)
        for name in ("customers", "wide", "many levels"):
            base, ours = (apart(measure, step, folder, name, 3) for step in (arrow, audience))
            ratios = f"{ours[0] / base[0]:.1f} times pyarrow's {base[0]:.2f} s ({ours[1] / base[1]:.1f} times its CPU)"
            print(f"{name}.csv to an audience: {ours[0]:.2f} s, {ratios}", flush=True)
        for label, step in {
            "customers and orders into a campaign": load,
            "": commit,
            "orders to results": outcomes,
        }.items():
            clock, cpu, peak = apart(measure, step, folder, "", 1)
            if label:
                print(f"{label}: {clock:.1f} s, {cpu:.1f} s of CPU, {peak:.1f} GB", flush=True)


if __name__ == "__main__":
    main()
