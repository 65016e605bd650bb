"""A customer table, sorted into ids, features, details and consent."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from engine import progress
from engine.data.consent import Consent
from engine.data.contacts import Contacts, inbox_column, own_inboxes
from engine.data.findings import Findings
from engine.data.identifiers import keys, read_ids
from engine.data.kinds import KINDS, convert, guess_kind
from engine.errors import InputError
from engine.tables import limits
from engine.tables.cells import (
    Question,
    arrow,
    as_text,
    cell,
    distinct,
    file_name,
    first_rows,
    pick,
    row_numbers,
    spread,
)


class Customers(NamedTuple):
    ids: pd.Index
    features: pd.DataFrame
    details: pd.DataFrame
    contacts: Contacts
    kept: np.ndarray  # each customer's position in the table


def check_customers(frame: pd.DataFrame) -> None:
    limits.check(file_name(frame), len(frame), limits.CUSTOMERS, "customers")
    limits.check_shape(file_name(frame), *frame.shape)
    if not frame.columns.is_unique:
        raise InputError(f"Two columns are called '{frame.columns[frame.columns.duplicated()][0]}'. Rename one.")


def sort_out(
    frame: pd.DataFrame,
    id_column: str | None,
    kinds: Mapping[str, str],
    consent: Consent,
    findings: Findings,
    *,
    keep_first: bool = False,
    email: str | None = None,
    needs_inbox: bool = False,
) -> Customers:
    """What `kinds` and `email` do not say is guessed. With `keep_first`, a repeated id keeps its first row."""
    check_customers(frame)
    if wrong := set(kinds.values()) - set(KINDS):
        raise InputError(f"'{wrong.pop()}' is not a kind of column. Choose one of: {', '.join(KINDS)}.")
    ids = as_text(pd.Series(np.arange(1, len(frame) + 1))) if id_column is None else pick(frame, id_column)
    refusals = consent.refusals(frame).rename(columns=str)
    kinds = {pick(frame, name).name: kind for name, kind in kinds.items()} | dict.fromkeys(consent.columns, "detail")

    names = [name for name in frame if id_column is None or name != ids.name]
    with ThreadPoolExecutor(2) as pool:  # Arrow works without the interpreter's lock
        originals = pool.submit(_originals, ids)
        features, details = _read_columns(frame[names], kinds, pool, findings)
    first = originals.result()
    kept = np.flatnonzero(first == np.arange(len(frame)))
    if not len(kept):
        raise InputError(f"{file_name(frame)} has no customers. It needs a header and a row for each customer.")
    if len(kept) < len(frame):
        repeat = (first >= 0) & (first != np.arange(len(frame)))
        if not keep_first:
            _refuse_differences(ids, frame[names], first, repeat)
        findings.leave_out(ids, first < 0, "no id")
        findings.leave_out(ids, repeat, "repeats an id above")
        refusals = refusals[first >= 0].groupby(first[first >= 0]).any().reset_index(drop=True)
        features, details = (table.iloc[kept].reset_index(drop=True) for table in (features, details))
        ids = ids.iloc[kept]
    index = pd.Index(as_text(ids).array)
    contacts = Contacts.of(own_inboxes(index, details, email or inbox_column(details)), refusals, needs_inbox)
    contacts = replace(contacts, id_name=str(ids.name or ""), dismissed=tuple(consent.dismissed))
    return Customers(index, features, details, contacts, kept)


def purchase_graph(rows: np.ndarray, products: pd.Series, customers: int) -> tuple[sparse.csr_array, pd.Index]:
    """Who bought what. Lines with no customer (row -1) or no product are passed over; products are in name order."""
    codes, names = distinct(products)
    known = (rows >= 0) & (codes >= 0)
    rows, codes = rows[known].astype(np.int32), codes[known]
    bought = np.bincount(codes, minlength=len(names)) > 0
    order, names = pd.factorize(names.where(bought), sort=True)
    lines = (np.ones(len(rows), np.float32), (rows, spread(order.astype(np.int32), codes, -1)))
    graph = sparse.csr_array(lines, shape=(customers, len(names)))
    graph.data[:] = 1
    return graph, pd.Index(names, dtype="str")


def graph_rows(graph: sparse.csr_array, rows: np.ndarray) -> sparse.csr_array:
    """These customers' purchases. Row -1 has bought nothing."""
    return sparse.vstack([graph, sparse.csr_array((1, graph.shape[1]), dtype=np.float32)], "csr")[rows]


def _read_columns(
    frame: pd.DataFrame, kinds: Mapping[str, str], pool: ThreadPoolExecutor, findings: Findings
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The features, typed, and the details, as text."""

    def read(name: str) -> tuple[str, object, str | None]:
        kind = kinds.get(name) or guess_kind(frame[name])
        return (kind, as_text(frame[name]).array, None) if kind == "detail" else (kind, *convert(frame[name], kind))

    features: dict[str, object] = {}
    details: dict[str, object] = {}
    for name, (kind, values, note) in zip(progress.track(list(frame)), pool.map(read, frame), strict=True):
        (details if kind == "detail" else features)[str(name)] = values
        findings.notes += [note] if note else []
    rows = pd.RangeIndex(len(frame))
    return pd.DataFrame(features, rows, copy=False), pd.DataFrame(details, rows, copy=False)


def _originals(ids: pd.Series) -> np.ndarray:
    """For each row, the first row with its id; -1 without an id."""
    text = arrow(keys(read_ids(ids)))
    if not text.null_count and pc.all(pc.less(text[:-1], text[1:])).as_py():  # sorted ids need no hashing
        return np.arange(len(ids))
    codes = text.combine_chunks().dictionary_encode().indices.fill_null(-1).to_numpy()
    return spread(first_rows(codes), codes, -1)


def _refuse_differences(ids: pd.Series, others: pd.DataFrame, first: np.ndarray, repeat: np.ndarray) -> None:
    for name in others:
        here, above = (as_text(others[name].iloc[rows]).fillna("").to_numpy() for rows in (repeat, first[repeat]))
        if (here != above).any():
            differs = repeat.copy()
            differs[repeat] = here != above
            raise Question(
                f"{cell(ids, differs)} is also in row {row_numbers(ids, first[differs][:1])[0]}, with another value "
                f"for '{name}'. Pick another id column, or choose to keep each id's first row.",
                "keep_first",
            )
