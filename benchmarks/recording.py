"""CPU seconds to record a round in which everyone is the hold-out: python -m benchmarks.recording --customers N"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine import Audience, Campaign, intake

ORDERS = 0.25  # a customer, in each round's export


def export(ids: pd.Index, number: int, path: Path) -> Path:
    """Twenty days from the first of the month `number`."""
    rng, size = np.random.default_rng(number), int(ORDERS * len(ids))
    times = pd.Timestamp(2026, number, 1) + pd.to_timedelta(rng.integers(20 * 86400, size=size), "s")
    columns = {"order_id": number * size + np.arange(size), "customer_id": ids[rng.integers(len(ids), size=size)]}
    pd.DataFrame(columns | {"date": times, "total": rng.lognormal(4, 0.6, size).round(2)}).to_parquet(path)
    return path


def timed(name: str, step: Callable[[], Any]) -> None:
    start = time.process_time()
    report = step()
    size = f", report of {len(json.dumps(report)) / 1000:.0f} kB" if isinstance(report, dict) else ""
    print(f"{name}: {time.process_time() - start:.1f} s{size}", flush=True)


def measure(customers: int, folder: Path) -> None:
    audience = Audience.from_arrays(np.random.default_rng(0).normal(size=(customers, 2)))
    design = {"holdout": "everyone", "strategy": "random", "budget": 4000}
    campaign, path = Campaign.create(folder, "large", audience, **design), folder / "orders.parquet"
    for number in range(1, 5):
        campaign.mark_sent(campaign.commit(), f"2026-0{number}-01")
        export(audience.ids, number, path)
        timed(f"Round {number} from orders", lambda: intake.record_orders(campaign, path, outcome="revenue"))
    pd.read_parquet(path).iloc[100:].to_parquet(path)
    timed("Preview of a corrected export", lambda: intake.record_orders(campaign, path, preview=True))
    timed("Another send date", lambda: campaign.mark_sent(4, "2026-04-02"))
    timed("Undo", campaign.undo)
    ledger = campaign.ledger(4)
    ledger[["customer_id"]].assign(revenue=ledger["outcome"] * 1.1).to_csv(path := folder / "results.csv", index=False)
    timed("A results file of everyone", lambda: intake.record(campaign, path, round=4))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=2_000_000)
    with tempfile.TemporaryDirectory() as temporary:
        measure(parser.parse_args().customers, Path(temporary))
