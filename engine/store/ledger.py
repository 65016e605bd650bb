"""A round's tables: who was in which arm with what chance, as they then were, and what they did."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from engine.data.descriptions import Described
from engine.store.files import load_bytes, load_table, save_file, save_table
from engine.store.packing import pack, unpack
from engine.store.state import Measured

ARMS = {
    "row": np.int32,  # in the audience; -1 for a past campaign's customer who is not on the list
    "position": np.int32,  # among the round's described customers; -1 for one whom the model does not learn from
    "arm": np.int8,  # 0 for the hold-out, k for the k-th offer
    "drawn": float,  # the chance of being in the round; NaN in an audit sample, or where a model chose
    "audit": bool,
    "forecast": np.float32,  # the model's uplift when the customer was chosen
    "uncertainty": np.float32,
    "degree": np.float32,
    "distance": np.float32,
}


def chance_columns(offers: int) -> list[str]:
    """Each offer's chance, for a customer who is in the round."""
    return [f"p{number}" for number in range(1, offers + 1)]


def save_arms(folder: Path, rows: pd.DataFrame, offers: int, with_ids: bool = False) -> str:
    types = ARMS | dict.fromkeys(chance_columns(offers), float) | ({"customer_id": str} if with_ids else {})
    return save_table(folder, rows.reindex(columns=list(types)).astype(types))


def load_arms(folder: Path, name: str, offers: int) -> pd.DataFrame:
    """With `treated`, and the `probability` of any offer. An offer that was added later had no chance."""
    rows, chances = load_table(folder, name), chance_columns(offers)
    rows = rows.assign(**{column: 0.0 for column in chances if column not in rows})
    return rows.assign(treated=rows["arm"] > 0, probability=rows[chances].to_numpy().sum(1))


def arm_sizes(arm: np.ndarray, offers: int) -> tuple[int, ...]:
    return tuple(np.bincount(arm, minlength=offers + 1).tolist())


def save_measured(folder: Path, values: np.ndarray, arm: np.ndarray, offers: int) -> Measured:
    return Measured(save_values(folder, values.astype(float)), arm_sizes(arm[~np.isnan(values)], offers))


def save_values(folder: Path, values: np.ndarray) -> str:
    return save_table(folder, pd.DataFrame({"value": values}))


def load_values(folder: Path, name: str) -> np.ndarray:
    return load_table(folder, name)["value"].to_numpy(copy=True)


def save_described(folder: Path, described: Described) -> str:
    graph = described.graph
    parts = {
        "ids": pd.DataFrame({"value": described.ids}),
        "features": described.features,
        "products": pd.DataFrame({"value": described.products}),
        "edges": pd.DataFrame({"value": graph.indices}),
        "starts": graph.indptr,
    }
    return save_file(folder, lambda file: file.write(pack(parts)), ".described")


def load_described(folder: Path, name: str) -> Described:
    parts = unpack(load_bytes(folder, name))
    ids, products = (pd.Index(parts[part]["value"], dtype=str).rename(None) for part in ("ids", "products"))
    edges = parts["edges"]["value"].to_numpy(copy=True)
    graph = sparse.csr_array((np.ones(len(edges), np.float32), edges, parts["starts"]), (len(ids), len(products)))
    return Described(ids, parts["features"].reindex(pd.RangeIndex(len(ids))), graph, products)
