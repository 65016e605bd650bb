"""X5's RetailHero SMS trial. Its 4.5 GB of purchase lines are streamed: only baskets and graph edges are kept."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from engine import progress
from engine.benchmark.dataset import Dataset
from engine.data.audience import Audience

LINES = 250_000  # in memory at once
MIN_AGE = 16  # clients must be older
COLUMNS = {
    "client_id": "category",
    "transaction_id": "category",
    "transaction_datetime": "category",
    "purchase_sum": float,
    "product_id": "category",
}


def retailhero(folder: Path, outcome: str) -> Dataset:
    """`outcome` is the competition's "target", "rhp" (mean basket after the redeem time) or "rhc" (its change)."""
    audience, trial = _read(folder / "data", tuple(path.stat().st_mtime_ns for path in folder.glob("data/*.csv")))
    return Dataset.trial(audience, trial["treatment_flg"].to_numpy(), trial[outcome].to_numpy())


@lru_cache(maxsize=1)  # the three outcomes share one pass, for as long as the files are unchanged
def _read(folder: Path, modified: tuple[int, ...]) -> tuple[Audience, pd.DataFrame]:
    issued, redeemed = "first_issue_date", "first_redeem_date"
    clients = pd.read_csv(folder / "clients.csv", dtype={"client_id": str}, parse_dates=[issued, redeemed])
    trial = pd.read_csv(folder / "uplift_train.csv", dtype={"client_id": str}).merge(clients, on="client_id")
    trial = trial[(trial["age"] > MIN_AGE) & (trial[redeemed] > trial[issued])].set_index("client_id")
    features = trial[["age", "gender", issued, redeemed]].astype({"age": float, "gender": "category"})
    features["days_to_redeem"] = (trial[redeemed] - trial[issued]) / pd.Timedelta(days=1)

    graph, baskets = _stream(folder / "purchases.csv", trial[redeemed])
    means = baskets.groupby(["row", "after"])["value"].mean().unstack()
    before, after = means.reindex(index=range(len(trial)), columns=[False, True]).fillna(0).to_numpy().T
    return Audience.from_arrays(features, graph), trial.assign(rhp=after, rhc=after - before)


def _stream(path: Path, redeemed: pd.Series) -> tuple[sparse.csr_array, pd.DataFrame]:
    """The graph of purchases before each client's redeem time, and one row for each of their baskets."""
    products, edges, baskets = pd.Index([], dtype=str), [], []
    with path.open("rb") as file:
        for lines in pd.read_csv(file, usecols=list(COLUMNS), dtype=COLUMNS, chunksize=LINES):
            progress.report(file.tell() / path.stat().st_size)
            client, basket, time, product = (lines[name].cat for name in COLUMNS if name != "purchase_sum")
            row = redeemed.index.get_indexer(client.categories)[client.codes].astype(np.int32)
            after = pd.to_datetime(time.categories).to_numpy()[time.codes] >= redeemed.to_numpy()[row]
            products = products.append(product.categories.difference(products))
            column = products.get_indexer(product.categories)[product.codes].astype(np.int32)
            edges.append(pd.DataFrame({"row": row, "column": column})[(row >= 0) & ~after].drop_duplicates())
            number = pd.util.hash_array(basket.categories.to_numpy())[basket.codes]
            found = pd.DataFrame({"row": row, "basket": number, "after": after, "value": lines["purchase_sum"]})
            baskets.append(found[row >= 0].drop_duplicates(["row", "basket"]))  # the total is on each of its lines
    row, column = pd.concat(edges, ignore_index=True).drop_duplicates().to_numpy().T
    column, bought = pd.factorize(products.argsort().argsort()[column], sort=True)
    graph = sparse.csr_array((np.ones(len(row), np.float32), (row, column)), (len(redeemed), len(bought)))
    return graph, pd.concat(baskets, ignore_index=True).drop_duplicates(["row", "basket"])
