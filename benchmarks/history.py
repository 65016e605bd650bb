"""How well order features predict who orders in the next 14 days, and how long they take.

python -m benchmarks.history [--customers 2000000]
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from engine.data.encoding import encode
from engine.data.history import DAY, FREQUENCY, RECENCY, SOON, SPEND, WINDOW, order_features

START = np.datetime64("2017-01-01", "us")
CUTOFF = START + 330 * DAY
LABELS, SPLITS = 1000, 10


def generate(customers: int, regularity: float) -> pd.DataFrame:
    """Customers join, order at their own pace and leave. At a `regularity` of 1 their orders come at random."""
    rng = np.random.default_rng(7)
    gap, day = rng.lognormal(4.2, 0.9, customers), rng.uniform(-400, 320, customers)
    leaves, row, rounds = np.minimum(day + rng.exponential(700, customers), 365), np.arange(customers), []
    while len(row):
        rounds.append(pd.DataFrame({"row": row, "time": START + (day * 86400).astype("m8[s]")})[day > 0])
        day = day + rng.gamma(regularity, gap[row] / regularity)
        row, day = row[day < leaves[row]], day[day < leaves[row]]
    orders = pd.concat(rounds, ignore_index=True)
    return orders.assign(value=rng.lognormal(3.5, 0.6, len(orders)))


def complete_journey(path: Path) -> pd.DataFrame:
    baskets = pd.read_parquet(path).groupby("basket_id")
    row = pd.factorize(baskets.household_id.first())[0]
    return pd.DataFrame({"row": row, "time": baskets.transaction_timestamp.min(), "value": baskets.sales_value.sum()})


def compare(orders: pd.DataFrame) -> dict[str, float]:
    """The log loss, on the other customers, of a logistic regression fitted to `LABELS` customers."""
    features = order_features(orders, np.full(orders.row.max() + 1, CUTOFF))
    features = features[features[FREQUENCY] > 0]
    ordered = features.index.isin(orders.row[orders.time.between(CUTOFF, CUTOFF + WINDOW * DAY, "left")])
    sets = {"three": features[[RECENCY, FREQUENCY, SPEND]], "counted": features.drop(columns=SOON), "all": features}
    losses = {}
    for name, table in sets.items():
        x, each = encode(table).values, []
        for seed in range(SPLITS):
            train, test = np.split(np.random.default_rng(seed).permutation(len(x)), [LABELS])
            model = LogisticRegression(C=0.1, max_iter=500).fit(x[train], ordered[train])
            each.append(log_loss(ordered[test], model.predict_proba(x[test])))
        losses[name] = float(np.mean(each))
    return losses | {"the chance alone, no labels": log_loss(ordered, features[SOON])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--customers", type=int, default=200_000, help="for the timing")
    customers = parser.parse_args().customers
    shops = {"Shop, orders at random": generate(50_000, 1), "Shop, regular orders": generate(50_000, 3)}
    if (path := Path(os.environ.get("LIFTPLAN_DATA", "data"), "completejourney", "transactions.parquet")).exists():
        shops["Complete Journey"] = complete_journey(path)
    print(pd.DataFrame({name: compare(orders) for name, orders in shops.items()}).T.round(4).to_string())

    orders, rng = generate(customers, 1), np.random.default_rng(0)
    categories = pd.Categorical.from_codes(rng.integers(30, size=12 * customers), list(map(str, range(30))))
    lines = pd.DataFrame({"order": np.sort(rng.integers(len(orders), size=len(categories))), "category": categories})
    start = time.process_time()
    order_features(orders.assign(discount=1.0, units=2.0, returned=False), np.full(customers, CUTOFF), lines)
    size = f"{customers:,} customers, {len(orders):,} orders, {len(lines):,} lines"
    print(f"{size}: {time.process_time() - start:.1f} s of CPU")


if __name__ == "__main__":
    main()
