"""Customers as they were when they were drawn, set beside today's so that one model can read both."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from engine.data.audience import Audience


class Described(NamedTuple):
    """All that a model sees of some customers."""

    ids: pd.Index
    features: pd.DataFrame
    graph: sparse.csr_array
    products: pd.Index


def describe(audience: Audience, rows: np.ndarray) -> Described:
    features = audience.features.iloc[rows].reset_index(drop=True)
    return Described(audience.ids[rows], features, audience.graph[rows], audience.products)


def shared_features(today: pd.DataFrame, then: pd.DataFrame) -> list[str]:
    """The columns that both have, with the same kind of value."""
    return [name for name in today if name in then and kind_of(today[name]) == kind_of(then[name])]


def stacked(today: Audience, copies: Sequence[Described], names: Sequence[str]) -> Audience:
    """Today's customers and then the copies, with these of today's features. What a copy lacks is blank."""
    if not copies:
        return today if list(names) == list(today.features) else replace(today, features=today.features[list(names)])
    count = len(today) + sum(len(copy.ids) for copy in copies)
    columns = {name: _column(today.features[name], copies) for name in names}
    graph = sparse.vstack([today.graph, *(_on_products(copy, today.products) for copy in copies)], format="csr")
    ids = today.ids.append([copy.ids for copy in copies])
    blank = Audience.without_purchases(
        ids, pd.DataFrame(columns, pd.RangeIndex(count)), pd.DataFrame(index=pd.RangeIndex(count)), np.ones(count, bool)
    )
    return replace(blank, graph=graph, products=today.products, product_names=today.product_names)


def kind_of(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    return "date" if column.dtype.kind == "M" else "number"


def _column(today: pd.Series, copies: Sequence[Described]) -> pd.Series:
    parts = [today]
    for copy in copies:
        shared = shared_features(today.to_frame(), copy.features)
        parts.append(copy.features[today.name] if shared else today.iloc[:0].reindex(copy.features.index))
    if kind_of(today) == "category":
        parts = [part.cat.rename_categories(part.cat.categories.astype(str)) for part in parts]
        return pd.Series(pd.api.types.union_categoricals(parts, ignore_order=True))
    return pd.concat(parts, ignore_index=True)


def _on_products(copy: Described, products: pd.Index) -> sparse.csr_array:
    """A product that none of today's customers bought says nothing of them."""
    column = products.get_indexer(copy.products)
    sold = np.flatnonzero(column >= 0)
    shape = len(copy.products), len(products)
    return (
        copy.graph @ sparse.csr_array((np.ones(len(sold), np.float32), (sold, column[sold])), shape)
    ).sorted_indices()
