"""Columns as text, and the words for pointing a user at one cell."""

import re
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InputError
from engine.tables.origin import origin, with_origin

BLANKS = ("", "na", "n/a", "n.a.", "#n/a", "nan", "nat", "null", "none", "nil", "<na>", "\\n", "missing",
          "-", "--", "–", "—", "?", ".", "(blank)", "(empty)", "(none)", "(null)")  # fmt: skip
TEXT = pd.StringDtype("pyarrow", np.nan)
EXACT = 2**53  # a float holds every whole number below this
TRIAL = 200  # cells to cast before a whole column is: a cast that fails is slow
EMAIL = r"[^@\s]+@[^@\s]+\.[^@\s]+"
MOST = 0.5  # a column is taken to hold what more than this share of its sample does
SAMPLE, RUN = 2000, 40  # a sample is runs of cells, evenly spaced


class Question(InputError):
    """A file can be read in two ways. `option` names the setting that says which."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


class Parsed(NamedTuple):
    values: np.ndarray
    unread: np.ndarray  # cells that are neither blank nor understood


def arrow(column: pd.Series | pd.Index) -> pa.ChunkedArray:
    array = pa.array(column.array, pa.large_string())
    return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])


def series(array: pa.Array | pa.ChunkedArray, like: pd.Series | None = None, same_rows: bool = True) -> pd.Series:
    text = pd.arrays.ArrowStringArray(array, dtype=TEXT)
    if like is None:
        return pd.Series(text, copy=False)
    return with_origin(pd.Series(text, like.index if same_rows else None, name=like.name, copy=False), origin(like))


def tidy(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Drop surrounding space and the marks that keep a value text in a spreadsheet. Empty cells become blank."""
    return pa.chunked_array([_tidy(chunk) for chunk in text.chunks], pa.large_string())


def _is_tidy(text: pa.Array) -> bool:
    """A look at each cell's first and last byte, which spares most columns the slower trimming. False if in doubt."""
    _, offsets, data = text.buffers()
    bounds = np.frombuffer(offsets, np.int64)[text.offset : text.offset + len(text) + 1]
    letters = np.frombuffer(data or b"", np.int8)  # signed, so that all beyond ASCII sorts below the space
    starts, ends = bounds[:-1], bounds[1:]
    if np.count_nonzero(starts == ends) != text.null_count:  # some cells are empty, and not yet blank
        return False
    if not len(letters) or letters.min() > ord("'"):
        return True
    first, last = letters.take(starts, mode="clip"), letters.take(ends - 1, mode="clip")
    return not (((first <= ord(" ")) | (first == ord("'")) | (last <= ord('"'))) & (starts < ends)).any()


def _tidy(text: pa.Array) -> pa.Array:
    if not len(text) or _is_tidy(text):
        return text
    text = pc.utf8_trim(text, " \t\r\n\0\x1a\xa0\u200b\u202f\u3000\ufeff")
    if pc.any(pc.or_(pc.starts_with(text, "'"), pc.starts_with(text, '="'))).as_py():
        text = pc.replace_substring_regex(text, r"""(?s)^(?:'([-+=@0-9].*)|="([^"]*)")$""", r"\1\2")
    return pc.if_else(pc.equal(text, ""), None, text)


def as_text(column: pd.Series) -> pd.Series:
    """Any column as a file would show it: 12.0 is "12", and blanks are missing."""
    held = pd.api.types.infer_dtype(column) if column.dtype == object else None
    if held == "bytes":
        column = column.map(lambda value: value.decode(errors="backslashreplace"), na_action="ignore")
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        text = arrow(as_text(column.cat.categories.to_series())).take(pa.array(codes, mask=codes < 0))
    elif pd.api.types.is_float_dtype(column) or held == "floating":
        numbers = column.to_numpy(float, na_value=np.nan)
        whole = (numbers == np.round(numbers)) & (np.abs(numbers) < EXACT)
        integers = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.large_string())
        text = pc.if_else(whole, integers, pa.array(numbers, from_pandas=True).cast(pa.large_string()))
    elif pd.api.types.is_integer_dtype(column):
        text = pa.array(column).cast(pa.large_string())
    else:
        text = tidy(arrow(column if column.dtype == TEXT else column.astype(TEXT)))
    return series(text, column)


def distinct(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Each cell's position among the column's different values as text (-1 where blank), and those values."""
    if isinstance(column.dtype, pd.CategoricalDtype) or pd.api.types.is_numeric_dtype(column):
        codes, values = pd.factorize(column)
        merged, text = pd.factorize(as_text(pd.Series(values)))
        return spread(merged, codes, -1), pd.Series(text)
    codes, text = pd.factorize(as_text(column))
    return codes, pd.Series(text)


def spread(values: np.ndarray, codes: np.ndarray, blank: object) -> np.ndarray:
    """Undo `distinct` for something worked out on the different values."""
    return np.append(values, np.array([blank], values.dtype))[codes]


def first_rows(codes: np.ndarray) -> np.ndarray:
    """Where each code first stands. Codes count up in order of appearance, so that is where their maximum rises."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=codes.dtype.type(-1)))


def fold(text: pd.Series) -> pd.Series:
    """One spelling for words that differ only in case, spacing or the way accents are stored."""
    normal = pc.utf8_lower(pc.utf8_normalize(arrow(text), "NFKC"))
    return series(pc.replace_substring_regex(normal, r"\s+", " "), text)


def is_among(column: pd.Series, wanted: Collection[str] | re.Pattern[str]) -> np.ndarray:
    """Which cells, once folded, are one of these words or match this pattern. No blank is."""
    codes, text = distinct(column)
    found = fold(text).str.fullmatch(wanted.pattern) if isinstance(wanted, re.Pattern) else fold(text).isin(wanted)
    return spread(found.to_numpy(bool), codes, False)


def extract(text: pd.Series, pattern: str) -> pd.DataFrame:
    """The pattern's named groups, missing where it does not match. Unlike pandas' own, this stays in Arrow."""
    parts = pc.extract_regex(arrow(text), f"^(?:{pattern})$")
    return pd.DataFrame({field.name: series(part) for field, part in zip(parts.type, parts.flatten(), strict=True)})


def sample(column: pd.Series) -> pd.Series:
    """Filled cells from all over a column, as text."""
    picked = column
    if len(column) > SAMPLE:
        starts = np.linspace(0, len(column) - RUN, SAMPLE // RUN).astype(int)
        if column.dtype == "str":  # taking single cells would first copy the whole column
            text = arrow(column)
            picked = series(pa.concat_arrays([chunk for start in starts for chunk in text.slice(start, RUN).chunks]))
        else:
            picked = column.iloc[(starts[:, None] + np.arange(RUN)).ravel()]
        if picked.count() < RUN:
            picked = column.dropna().iloc[:SAMPLE]
    return series(arrow(as_text(picked)).drop_null(), column, same_rows=False)


def words(name: object) -> str:
    """A header as lower-case words: "customerID" and "Customer_Id" are both "customer id"."""
    return " ".join(re.findall(r"[^\W_]+|#", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", str(name)).lower()))


def file_name(table: pd.DataFrame | pd.Series) -> str:
    return origin(table).name


def row_numbers(table: pd.DataFrame | pd.Series, positions: np.ndarray) -> np.ndarray:
    """Rows as a spreadsheet numbers them."""
    first = origin(table).first_row
    counted = first is not None and pd.api.types.is_integer_dtype(table.index)
    return (table.index[positions].to_numpy() if counted else positions) + (first or 2)


def cell(column: pd.Series, where: np.ndarray) -> str:
    """Name the first cell at which `where` holds, to open a message."""
    position = np.flatnonzero(where)[:1]
    value = as_text(column.iloc[position]).fillna("").iloc[0]
    return f"{file_name(column)}, column '{column.name}', row {row_numbers(column, position)[0]}: '{value[:60]}'"


def check_frame(frame: object, what: str) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{what} must be a DataFrame, such as read_table gives, not a {type(frame).__name__}.")


def called(name: object, names: Iterable[Any]) -> list[Any]:
    """Those of `names` that are this one or, if none is, that differ from it only in case and spacing."""
    names = list(names)
    return [one for one in names if one == name] or [one for one in names if words(one) == words(name)]


def pick(frame: pd.DataFrame, name: object) -> pd.Series:
    """A column by name, whatever its case and spacing."""
    found = called(name, frame)
    if not found and name is not None and name in frame.index.names:
        return frame.index.get_level_values(name).to_series(index=frame.index)
    if len(found) != 1:
        problem = "more than one column" if found else "no column"
        known = ", ".join(map(str, frame.columns[:30]))
        raise InputError(f"{file_name(frame)} has {problem} called '{name}'. Its columns are: {known}.")
    return frame[found[0]]
