"""Any table that a user has, as a DataFrame."""

import csv
import zipfile
import zlib
from pathlib import Path

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from engine.data import limits
from engine.data.delimited import read_delimited
from engine.data.layout import cut_out
from engine.data.numbers import decimal_mark
from engine.data.unpacking import Content, unpack
from engine.data.workbooks import read_sheet
from engine.errors import InputError

DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, csv.Error, CalamineError)


def read_table(
    source: str | Path | bytes,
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
    return read_rows(source, sheet, name=name, day_first=day_first, decimal=decimal).reset_index(drop=True)


def read_rows(
    source: str | Path | bytes, sheet: str | None, *, name: str | None, day_first: bool | None, decimal: str | None
) -> pd.DataFrame:
    """As `read_table`, with gaps in the index where the file has empty rows."""
    name = name or ("The file" if isinstance(source, bytes) else Path(source).name)
    if decimal not in (None, ".", ","):
        raise InputError(f"The decimal mark is '.' or ',', not '{decimal}'.")
    separator = ","
    try:
        content = unpack(source, name, sheet)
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
    if decimal is None and content.format != "parquet":
        cells = pd.Series(frame.iloc[: 1 + 20_000 // frame.shape[1]].to_numpy(object).ravel(), dtype="str")
        if separator == ";" or cells.str.contains(",", regex=False).any():
            decimal = decimal_mark(cells)
    # Semicolons are the habit of countries where 1.234 is over a thousand, so there a point proves nothing.
    decimal = decimal or (None if separator == ";" else ".")
    frame.attrs |= {"file": name, "day_first": day_first, "decimal": decimal}
    return frame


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
    frame = table.to_pandas(ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get)
    frame.attrs = {"first_row": 1}
    return frame
