"""Ids stay as written. Only e-mails are compared without regard to case."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InputError
from engine.tables.cells import EMAIL, MOST, arrow, as_text, cell, distinct, file_name, sample, series, spread
from engine.tables.origin import origin, with_origin

RUINED = r"\d([.,]\d+)?[eE]\+\d\d"


def read_ids(column: pd.Series) -> pd.Series:
    text = as_text(column)
    if _holds(text, "+") and (ruined := text.str.fullmatch(RUINED).to_numpy()).any():
        raise InputError(
            f"{cell(column, ruined)} is an id that a spreadsheet has rounded, so its digits are lost. Export the file "
            "again and upload it without opening it."
        )
    return text


def holds_emails(column: pd.Series) -> bool:
    return bool(sample(column).str.fullmatch(EMAIL).mean() > MOST)


def keys(column: pd.Series, check: bool = True) -> pd.Series:
    """What two ids must share to be the same customer."""
    text = read_ids(column) if check else as_text(column)
    if not _holds(text, "@"):
        return text
    values = arrow(text)
    return series(pc.if_else(pc.match_substring_regex(values, f"^{EMAIL}$"), pc.utf8_lower(values), values), text)


def positions(values: pd.Series, known: pd.Series) -> np.ndarray:
    """Where each value first stands in `known`, or -1."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        codes, text = distinct(values)
        return spread(positions(with_origin(text.rename(values.name), origin(values)), known), codes, -1)
    wanted, table = keys(values), arrow(keys(known, check=False)).combine_chunks()
    found = _index_in(wanted, table)
    if (missed := found < 0).any() and (twins := float_twins(wanted[missed])).count():
        found[missed] = _index_in(twins, table)
    return found


def float_twins(text: pd.Series) -> pd.Series:
    """A whole number that passed through a column of floats is 123.0. This gives each such id's other form."""
    whole = text.str.removesuffix(".0")
    return whole.mask(whole == text, text + ".0").where(whole.str.isdecimal())


def locate(values: pd.Series, known: pd.Series) -> np.ndarray:
    """As `positions`, refusing a column in which nothing matches."""
    found = positions(values, known)
    if len(found) and found.max() < 0:
        theirs, ours = (next(iter(sample(column)), "") for column in (values, known))
        raise InputError(
            f"{file_name(values)}, column '{values.name}': no value, such as '{theirs}', matches a customer, such as "
            f"'{ours}'. Pick the column that holds the customer's id or e-mail."
        )
    return found


def _index_in(text: pd.Series, table: pa.Array) -> np.ndarray:
    return pc.index_in(arrow(text), table, skip_nulls=True).fill_null(-1).to_numpy().astype(np.intp)


def _holds(text: pd.Series, letter: str) -> bool:
    """A quick look at the raw bytes, to spare most columns a slow pattern match."""
    return any(
        (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) == ord(letter)).any() for chunk in arrow(text).chunks
    )
