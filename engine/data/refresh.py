"""Bring an audience up to date from a newer customer file."""

import numpy as np
import pandas as pd
from scipy import sparse

from engine.data.audience import Audience
from engine.data.matching import find_rows
from engine.errors import InputError
from engine.tables import limits
from engine.tables.cells import words


def refresh(old: Audience, new: Audience, frozen_rows: np.ndarray) -> Audience:
    """Everyone keeps their row, and newcomers follow. Whoever and whatever `new` lacks stays as it was.

    Frozen customers keep their features and purchases, which must predate their send, but take new details and consent.
    """
    rows = find_rows(old, pd.Series(new.ids))
    joined = rows < 0
    count = len(old) + int(joined.sum())
    limits.check("The refreshed list", count, limits.CUSTOMERS, "customers")
    rows[joined] = np.arange(len(old), count)
    # Where each customer's values are, in `old` and `new` stacked.
    latest = np.arange(count)
    latest[rows] = len(old) + np.arange(len(new))
    unless_frozen = latest.copy()
    unless_frozen[frozen_rows] = np.arange(count)[frozen_rows]

    fresh = _renamed_like(new.features, old.features)
    # A feature that no tested customer has could teach a model nothing.
    names = list(old.features if len(frozen_rows) else fresh)
    features = pd.DataFrame({n: _merge(old.features, fresh, n, unless_frozen) for n in names}, pd.RangeIndex(count))
    fresh = _renamed_like(new.details, old.details)
    names = list(dict.fromkeys([*old.details, *fresh]))
    details = pd.DataFrame({n: _merge(old.details, fresh, n, latest) for n in names}, pd.RangeIndex(count))

    contactable = np.append(old.contactable, new.contactable)[latest]
    if not new.details.attrs.get("consent"):  # a file that is silent on consent undoes no opt-out
        contactable[: len(old)] &= old.contactable
    if not len(new.products):
        unless_frozen[: len(old)] = np.arange(len(old))
    products = old.products.union(new.products)
    graph = sparse.vstack([_widen(old, products), _widen(new, products)], format="csr")[unless_frozen]
    return Audience(old.ids.append(new.ids[joined]), features, graph, products, details, contactable)


def _renamed_like(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    names = {words(name): name for name in old if name not in new}
    return new.rename(columns=lambda name: name if name in old else names.pop(words(name), name))


def _merge(old: pd.DataFrame, new: pd.DataFrame, name: str, source: np.ndarray) -> pd.Series:
    if name not in new:
        return old[name].reindex(range(len(source)))
    after = new[name]
    before = old[name] if name in old else after.iloc[:0].reindex(old.index)
    if isinstance(before.dtype, pd.CategoricalDtype) and isinstance(after.dtype, pd.CategoricalDtype):
        shared = pd.CategoricalDtype(before.cat.categories.union(after.cat.categories))
        before, after = (column.cat.set_categories(shared.categories) for column in (before, after))
    elif before.dtype.kind != after.dtype.kind:
        if (source[: len(old)] == np.arange(len(old))).any():
            raise InputError(
                f"Column '{name}' holds another kind of value than in the earlier customer file. Give it the kind that "
                "it had (number, category or date), or leave it out."
            )
        before = after.iloc[:0].reindex(old.index)
    return pd.concat([before, after], ignore_index=True).take(source).reset_index(drop=True)


def _widen(audience: Audience, products: pd.Index) -> sparse.csr_array:
    graph, columns = audience.graph, products.get_indexer(audience.products).astype(np.int32)
    return sparse.csr_array((graph.data, columns[graph.indices], graph.indptr), (len(audience), len(products)))
