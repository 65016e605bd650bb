"""The customers of a campaign: who they are, what is known of them, and what they bought."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from engine.data.consent import guess_column, guess_yes, opt_out_columns
from engine.data.customers import Consent, purchase_graph, sort_out
from engine.data.embedding import embed
from engine.data.encoding import Encoded, encode
from engine.data.findings import Findings
from engine.data.identifiers import locate
from engine.errors import InputError
from engine.tables import limits
from engine.tables.cells import check_frame, file_name, pick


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
        *,
        leave_out: Collection[str] = (),
        kinds: Mapping[str, str] | None = None,
        consent: Consent | None = None,
    ) -> "Audience":
        """An audience from text or typed frames. Without an id column, customers are numbered from 1.

        Every other column is a feature, unless it is in `leave_out` or looks like an id, a name or free text. `kinds`
        overrides the guess for a column: "number", "category", "date" or "detail". `consent` gives the values that
        mean yes for each consent column; by default the columns plainly named as consent or opt-out are used.
        """
        check_frame(customers, "The customers")
        if consent is None:
            names = [name for name in (guess_column(customers), *opt_out_columns(customers)) if name is not None]
            consent = {name: guess_yes(pick(customers, name)) for name in names}
        findings = Findings()
        kinds = {**(kinds or {}), **dict.fromkeys([leave_out] if isinstance(leave_out, str) else leave_out, "detail")}
        ids, features, details, contactable, _ = sort_out(customers, id_column, kinds, consent, findings)
        left_out = [f"{r['file']}: {r['rows']:,} rows left out ({r['reason']})." for r in findings.reasons()]
        for note in findings.notes + left_out:
            warnings.warn(note, stacklevel=2)
        if purchases is None:
            return cls.without_purchases(ids, features, details, contactable)
        if id_column is None or product_column is None:
            raise InputError("Purchases need an id column, shared with the customers, and a product column.")
        check_frame(purchases, "The purchases")
        limits.check_shape(file_name(purchases), *purchases.shape)
        rows, bought = locate(pick(purchases, id_column), pd.Series(ids)), pick(purchases, product_column)
        return cls(ids, features, *purchase_graph(rows, bought, len(ids)), details, contactable)

    @classmethod
    def without_purchases(
        cls, ids: pd.Index, features: pd.DataFrame, details: pd.DataFrame, contactable: np.ndarray
    ) -> "Audience":
        graph = sparse.csr_array((len(ids), 0), dtype=np.float32)
        return cls(ids, features, graph, pd.Index([], dtype=str), details, contactable)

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
