"""Time a campaign with everyone as the hold-out, from each order export to the recommendation and the next batch.

python -m benchmarks.monthly [--customers 100000 2000000] [--lines 12] [--rounds 4] [--keep DIR]
"""

import argparse
import resource
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.reading import apart
from engine import Campaign, Offer, intake
from engine.example import generate_shop

START, WINDOW = np.datetime64("2026-01-01"), 14
OFFERS_A_ROUND = 1000


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), path, csv.WriteOptions(quoting_style="needed"))


def write_history(folder: Path, customers: int, lines: int) -> None:
    """A year of orders of about three lines each."""
    shop, rng = generate_shop(customers, seed=3, purchases_each=lines), np.random.default_rng(0)
    write_csv(shop.customers[["customer_id", "age", "region", "joined", "days_since_order"]], folder / "customers.csv")
    buyer = shop.purchases["customer_id"]
    order = np.cumsum((np.arange(len(buyer)) % 3 == 0) | (buyer != buyer.shift()).to_numpy())
    date = START - rng.integers(1, 365 * 86400, order[-1] + 1).astype("m8[s]")[order]
    amount = rng.integers(300, 4000, len(order)) / 100
    write_csv(shop.purchases.assign(order_id=order, date=date, amount=amount), folder / "orders.csv")
    np.save(folder / "chances.npy", shop.two_offers()[:, :2])


def write_export(folder: Path, number: int) -> None:
    """What everyone ordered in the round's window, and on the day after it."""
    campaign, rng = Campaign.open(folder / "workspace", "shop"), np.random.default_rng(number)
    ids, chances = campaign.audience.ids, np.load(folder / "chances.npy")
    offered = ids.isin(campaign.send_list()["customer_id"])
    buyers = ids[rng.random(len(ids)) < np.where(offered, chances[:, 1], chances[:, 0])]
    date = sent(number) + rng.integers((WINDOW + 1) * 86400, size=len(buyers)).astype("m8[s]")
    orders = {"customer_id": buyers, "order_id": number * 10**9 + np.arange(len(buyers)), "date": date, "amount": 60.0}
    write_csv(pd.DataFrame(orders), folder / "export.csv")


def sent(number: int) -> np.datetime64:
    return START + np.timedelta64((number - 1) * (WINDOW + 2), "D")


def first_batch(folder: Path, rounds: int) -> None:
    design = {"holdout": "everyone", "offers": [Offer("Voucher", 0.3, voucher=5)], "margin": 25}
    campaign = Campaign.create(
        folder / "workspace", "shop", budget=OFFERS_A_ROUND * (rounds + 1), rounds=rounds + 1, **design
    )
    intake.load(campaign, folder / "customers.csv", folder / "orders.csv")
    campaign.commit()


def next_batch(folder: Path, number: int) -> None:
    campaign = Campaign.open(folder / "workspace", "shop")
    intake.record_orders(campaign, folder / "export.csv", sent={number: str(sent(number))})
    assert campaign.recommend().sends is not None and campaign.status().tests[-1].counts
    campaign.commit()


def new_cost(folder: Path, _: int) -> float:
    campaign = Campaign.open(folder / "workspace", "shop")
    campaign.cancel()
    campaign.recommend()
    start = time.perf_counter()
    campaign.set_money(contact_cost=0.4)
    assert campaign.recommend().profit is not None
    return time.perf_counter() - start


def measured(step: Callable[[Path, int], object], folder: Path, number: int) -> str:
    start, before = time.perf_counter(), time.process_time()
    step(folder, number)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{time.perf_counter() - start:.1f} s ({time.process_time() - before:.1f} CPU s), {peak:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", nargs="+", type=int, default=[100_000, 2_000_000])
    parser.add_argument("--lines", type=float, default=12, help="order lines a customer")
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--keep", type=Path, help="keep the files and workspaces here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for customers in args.customers:
            folder = (args.keep or Path(scratch)) / str(customers)
            folder.mkdir(parents=True)
            apart(write_history, folder, customers, args.lines)
            print(
                f"{customers:,}: files to the first batch:",
                apart(measured, first_batch, folder, args.rounds),
                flush=True,
            )
            for number in range(1, args.rounds + 1):
                apart(write_export, folder, number)
                print(f"{customers:,}: after round {number}:", apart(measured, next_batch, folder, number), flush=True)
            print(f"{customers:,}: a changed cost: {apart(new_cost, folder, 0):.2f} s", flush=True)


if __name__ == "__main__":
    main()
