"""Any table that a user has, as a DataFrame."""

import csv
import zipfile
import zlib
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from engine.errors import InputError
from engine.tables import limits
from engine.tables.delimited import read_delimited
from engine.tables.layout import cut_out
from engine.tables.numbers import decimal_mark
from engine.tables.unpacking import Content, unpack
from engine.tables.workbooks import read_sheet

DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, csv.Error, CalamineError)


def read_table(
    source: str | PathLike | bytes | IO,
    sheet: str | None = None,
    *,
    name: str | None = None,
    day_first: bool | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, Excel or Parquet, plain or in a gzip or zip. Cells stay text, so ids survive as written.

    `sheet` picks a sheet, or a file in a zip. `day_first` and `decimal` ("." or ",") settle how the file writes dates
    and numbers, where its values leave that open. Parquet columns keep their types.
    """
    if hasattr(source, "read"):
        data = source.read()
        source = data.encode() if isinstance(data, str) else data
    if not isinstance(source, str | bytes | PathLike):
        raise InputError(f"A table is read from a path, an open file or bytes, not from a {type(source).__name__}.")
    return read_rows(source, sheet, name=name, day_first=day_first, decimal=decimal).reset_index(drop=True)


def read_rows(
    source: str | PathLike | bytes, sheet: str | None, *, name: str | None, day_first: bool | None, decimal: str | None
) -> pd.DataFrame:
    """As `read_table`, with gaps in the index where the file has empty rows."""
    name = name or ("The file" if isinstance(source, bytes) else Path(source).name)
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not '{decimal}'.")
    separator = ","
    try:
        with ExitStack() as files:
            content = unpack(source, name, sheet, files)
            if content.format == "parquet":
                frame = _read_parquet(content)
            elif content.format == "workbook":
                frame = cut_out(read_sheet(content, sheet), name)
            else:
                grid, separator = read_delimited(content)
                frame = cut_out(grid, name)
    except (UnicodeError, pa.ArrowInvalid, *DAMAGE) as error:
        mixed = isinstance(error, UnicodeError) or "UTF8" in str(error)
        problem = "mixes text encodings" if mixed else "is damaged, cut short or locked"
        raise InputError(f"{name} {problem}, so it cannot be read. Export it again.") from error
    frame.attrs |= {"file": name, "day_first": day_first}
    if decimal:
        frame.attrs["decimal"] = decimal
    elif content.format != "parquet":
        frame.attrs |= _decimal(frame, separator)
    return frame


def _decimal(frame: pd.DataFrame, separator: str) -> dict[str, str | None]:
    """The mark for columns whose own values leave it open. With None the user is asked."""
    cells = pd.Series(frame.iloc[: 1 + 20_000 // frame.shape[1]].to_numpy(object).ravel(), dtype="str")
    if separator == ";":  # the habit of countries where 1.234 is over a thousand, so a point is not the default
        return {"decimal": decimal_mark(cells)}
    if not cells.str.contains(",", regex=False).any() or (mark := decimal_mark(cells)) is None:
        return {}
    # In a workbook or between commas, "1,5" may be a list or one column of text, and proves nothing of the others.
    return {"decimal": None if mark == separator else mark}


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
    frame.attrs = {"first_row": 1}
    return frame
