"""The customers of a campaign: who they are, what is known of them, and what they bought."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from engine.data.embedding import embed
from engine.data.encoding import Encoded, encode


@dataclass(frozen=True, eq=False)
class Audience:
    """Everything is aligned by position; a customer's position is their `row` throughout the engine."""

    ids: pd.Index  # unique text
    features: pd.DataFrame  # float, category or datetime columns, blanks allowed
    graph: sparse.csr_array  # customers x products, float32, 1 where bought; no columns without purchases
    products: pd.Index
    details: pd.DataFrame  # text columns that no model sees, for matching and exports
    contactable: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def from_frames(
        cls,
        customers: pd.DataFrame,
        id_column: str | None = None,
        purchases: pd.DataFrame | None = None,
        product_column: str | None = None,
    ) -> "Audience":
        ids = pd.Index(customers[id_column].astype(str))
        features = customers.drop(columns=id_column).reset_index(drop=True)
        features = features.astype({c: "category" for c in features.select_dtypes(["object", "str"])})
        graph, products = sparse.csr_array((len(ids), 0), dtype=np.float32), pd.Index([], dtype=str)
        if purchases is not None:
            columns, products = pd.factorize(purchases[product_column].astype(str))
            rows = ids.get_indexer(purchases[id_column].astype(str))
            graph = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), (len(ids), len(products)))
            graph.data[:] = 1
        return cls(ids, features, graph, products, pd.DataFrame(index=features.index), np.ones(len(ids), bool))

    @classmethod
    def from_arrays(cls, x: np.ndarray | pd.DataFrame, graph: sparse.sparray | None = None) -> "Audience":
        """An audience of numbered customers, for simulations. A frame's columns must already be typed."""
        features = pd.DataFrame(x).reset_index(drop=True).rename(columns=lambda c: f"x{c + 1}" if type(c) is int else c)
        count = len(features)
        graph = sparse.csr_array((count, 0) if graph is None else graph, dtype=np.float32)
        ids, products = (pd.RangeIndex(size).astype(str) for size in graph.shape)
        return cls(ids, features, graph, products, pd.DataFrame(index=features.index), np.ones(count, bool))

    @cached_property
    def encoded(self) -> Encoded:
        return encode(self.features)

    @property
    def x(self) -> np.ndarray:
        """The features as a float32 matrix without blanks, at least one column wide."""
        return self.encoded.values

    @cached_property
    def embedding(self) -> np.ndarray:
        """A few columns that sum up each customer's purchases; none without purchases."""
        return embed(self.graph)

    @property
    def degree(self) -> np.ndarray:
        """How many different products each customer bought."""
        return np.diff(self.graph.indptr)
