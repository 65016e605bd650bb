"""Tables of results, matched to the audience."""

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.matching import find_rows
from engine.errors import InputError
from engine.tables.cells import cell, check_frame, pick, row_numbers
from engine.tables.numbers import require_numbers


def read_results(audience: Audience, frame: pd.DataFrame, column: str = "outcome") -> pd.DataFrame:
    """`customer_id, outcome` as `row, outcome`. A blank outcome is dropped, so that the customer stays pending."""
    check_frame(frame, "The results")
    ids, outcome = pick(frame, "customer_id"), require_numbers(pick(frame, column))
    return once_each(ids, pd.DataFrame({"row": _rows(audience, ids, outcome), "outcome": outcome})).reset_index(
        drop=True
    )


def once_each(ids: pd.Series, table: pd.DataFrame) -> pd.DataFrame:
    """The rows that have a customer and an outcome. A customer may be repeated only with the same values."""
    table = table[(table.row >= 0) & table.outcome.notna()].drop_duplicates()
    if (again := table.row.duplicated()).any():
        position = again.idxmax()
        earlier = row_numbers(ids, table.index[table.row == table.row[position]].to_numpy())[0]
        raise InputError(
            f"{cell(ids, np.arange(len(ids)) == position)} is also in row {earlier}, with a different result. Give one "
            "row a customer or, if the file lists orders, upload it as orders."
        )
    return table


def _rows(audience: Audience, ids: pd.Series, outcome: np.ndarray) -> np.ndarray:
    rows = find_rows(audience, ids)
    if (unknown := (rows < 0) & ~np.isnan(outcome)).any():
        raise InputError(
            f"{cell(ids, unknown)} is not a customer of this campaign ({unknown.sum():,} of {len(ids):,} rows are "
            "not). Ids must be written as in the customer list, leading zeros and letter case included."
        )
    return rows
