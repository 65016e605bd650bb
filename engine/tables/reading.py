"""Any table that a user has, as a DataFrame."""

import csv
import warnings
import zipfile
import zlib
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import IO, NamedTuple
from xml.etree.ElementTree import ParseError

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from engine.errors import InputError
from engine.tables import limits
from engine.tables.cells import series, tidy
from engine.tables.databases import Address, address_of
from engine.tables.delimited import read_delimited
from engine.tables.layout import cut_out
from engine.tables.numbers import BOTH, decimal_mark
from engine.tables.origin import Origin, Spelling, origin, with_origin
from engine.tables.unpacking import Content, unpack
from engine.tables.workbooks import read_sheet

DAMAGE = (
    OSError,
    EOFError,
    zlib.error,
    zipfile.BadZipFile,
    NotImplementedError,
    csv.Error,
    CalamineError,
    ParseError,
    KeyError,
)


MARK_CELLS = 20_000  # from which a file's decimal mark is told


class Read(NamedTuple):
    frame: pd.DataFrame  # with gaps in the index where the file has empty rows
    notes: list[str]  # what the user should know of how it was read
    assumed: str | None = None  # the encoding, for a file that is not Unicode and had none named


def read_table(
    source: str | PathLike | bytes | IO,
    sheet: str | None = None,
    *,
    name: str | None = None,
    day_first: bool | None = None,
    year_first: bool | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, Excel or Parquet, plain or in a gzip or zip, or a database table such as `db:shop/customers`.

    Cells stay text, so ids survive as written; Parquet columns keep their types. `sheet` picks a sheet, or a file in a
    zip. `day_first`, `year_first` and `decimal` ("." or ",") settle how dates and numbers are written, where the values
    leave that open. `encoding` is that of a text file that is not Unicode; without it a warning says what was assumed.
    """
    if hasattr(source, "read"):
        data = source.read()
        source = data.encode() if isinstance(data, str) else data
    if not isinstance(source, str | bytes | PathLike):
        raise InputError(f"A table is read from a path, an open file or bytes, not from a {type(source).__name__}.")
    frame, notes, assumed = read_rows(source, sheet, name, encoding)
    if assumed:
        warnings.warn(notes[-1], stacklevel=2)
    return spelled(frame, Spelling(day_first, year_first, decimal)).reset_index(drop=True)


def read_rows(source: str | PathLike | bytes, sheet: str | None, name: str | None, encoding: str | None) -> Read:
    if address := address_of(source):
        return Read(_read_database(address), [])
    name = name or ("The file" if isinstance(source, bytes) else Path(source).name)
    notes: list[str] = []
    separator, assumed = ",", None
    try:
        "".encode(encoding or "utf-8")
    except (LookupError, ValueError):
        raise InputError(f"'{encoding}' is not an encoding. Name one like cp1250 or iso-8859-2.") from None
    try:
        with ExitStack() as files:
            content = unpack(source, name, sheet, files)
            if content.format == "parquet":
                return Read(_read_parquet(content), notes)
            if content.format == "workbook":
                grid = read_sheet(content, sheet)
            else:
                grid, separator, assumed = read_delimited(content, encoding)
    except (pa.ArrowInvalid, *DAMAGE) as error:
        problem = "mixes text encodings" if "UTF8" in str(error) else "is damaged, cut short or locked"
        raise InputError(f"{name} {problem}, so it cannot be read. Export it again.") from error
    frame = cut_out(grid, name, notes)
    if assumed:
        notes.append(
            f"{name} is not Unicode, and was read as Western European text ({assumed}). If letters look wrong, name "
            "its encoding, such as cp1250 for Central Europe."
        )
    return Read(with_origin(frame, origin(frame), marks=_marks(frame, separator)), notes, assumed)


def spelled(frame: pd.DataFrame, stated: Spelling) -> pd.DataFrame:
    if stated.decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not '{stated.decimal}'.")
    return with_origin(frame, origin(frame), stated=stated)


def _marks(frame: pd.DataFrame, separator: str) -> str:
    """The decimal mark for columns whose own values leave it open. With both, the user is asked."""
    cells = pd.Series(frame.iloc[: 1 + MARK_CELLS // frame.shape[1]].to_numpy(object).ravel(), dtype="str")
    if separator == ";":  # the habit of countries where 1.234 is over a thousand, so a point is not the default
        return decimal_mark(cells) or BOTH
    if not cells.str.contains(",", regex=False).any() or (mark := decimal_mark(cells)) is None:
        return ""
    # In a workbook or between commas, "1,5" may be a list or one column of text, and proves nothing of the others.
    return BOTH if mark == separator else mark


def _read_database(address: Address) -> pd.DataFrame:
    from engine.tables.databases.reading import read_relation

    grid = read_relation(address)
    columns = {name: series(tidy(column)) for name, column in zip(grid.column_names, grid.columns, strict=True)}
    return with_origin(pd.DataFrame(columns, copy=False), Origin(str(address), first_row=1))


def _read_parquet(content: Content) -> pd.DataFrame:
    from pyarrow import parquet

    with content.seekable() as stream:
        file = parquet.ParquetFile(stream)
        about = file.metadata
        limits.check_shape(content.name, about.num_rows, about.num_columns)
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.check_size(content.name, size, content.packed_size)
        table = file.read([name for name in file.schema_arrow.names if not name.startswith("__index_level_")])
    # Nullable integers, because a long id with one blank beside it would be rounded to a float.
    nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    frame = table.to_pandas(ignore_metadata=True, types_mapper=nullable.get)
    for index in (file.schema_arrow.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and index["name"] not in (None, *frame):  # ids that count up are stored as a range
            frame.insert(0, index["name"], index["start"] + index["step"] * frame.index)
    return with_origin(frame, Origin(content.name, first_row=1))
