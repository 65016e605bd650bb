"""Lists of customers as files that sending tools import and spreadsheets show safely."""

import csv
import io
import re
from collections.abc import Sequence

import pandas as pd

from engine.data.audience import Audience
from engine.data.matching import find_rows
from engine.errors import InputError
from engine.tables.cells import as_text, pick
from engine.tables.origin import named

FORMATS = ("csv", "xlsx")
SHEET_ROWS = 1_048_575  # a longer list goes on in the next sheet
LABEL = 30  # characters
FORMULA = r"[-+=@\t\r]"
HARMLESS = r"[-+]\d+(\.\d+)?"  # a plain number is no formula, and tools that want +4512345678 want nothing before it


def name_customers(
    audience: Audience, frame: pd.DataFrame, column: str | None = None, header: str = "", extra: Sequence[str] = ()
) -> pd.DataFrame:
    """A list as another tool wants it: the id or a details column first, under `header`, then the `extra` columns.

    Extra columns come from `frame` or the customer list. Customers with a blank in `column` are left out.
    """
    known = frame.reset_index(drop=True)
    if missing := [name for name in (column, *extra) if name and name not in known]:
        rows, customers = find_rows(audience, known.customer_id), audience.features.join(audience.details)
        if (rows < 0).any():
            raise InputError(
                f"'{known.customer_id[rows < 0].iloc[0]}' is not among these customers. Name a list with the audience "
                "that it was made for."
            )
        customers = named(customers, "The customer list")
        known = known.assign(**{name: pick(customers, name).array[rows] for name in missing})
    first = pick(known, column or "customer_id")
    table = pd.concat([first.rename(header.strip() or first.name), *(pick(known, name) for name in extra)], axis=1)
    return table[first.notna()]


def file_labels(offers: Sequence[str]) -> dict[str, str]:
    """Each offer's part of a file's or table's name: plain words, numbered if two would be alike."""
    labels = ["_".join(re.findall(r"[^\W_]+", name.casefold()))[:LABEL] for name in offers]
    if not all(labels) or len(set(labels)) < len(labels):
        labels = [f"{number}_{label}".rstrip("_") for number, label in enumerate(labels, 1)]
    return dict(zip(offers, labels, strict=True))


def write_list(frame: pd.DataFrame, format: str) -> bytes:
    if format not in FORMATS:
        raise InputError(f"Lists are written as {' or '.join(FORMATS)}, not as '{format}'.")
    return _csv(frame) if format == "csv" else _xlsx(frame)


def _guard(text: pd.Series) -> pd.Series:
    """An apostrophe keeps a would-be formula text. `read_table` takes it off again."""
    return text.mask(text.str.match(FORMULA) & ~text.str.fullmatch(HARMLESS), "'" + text)


def _csv(frame: pd.DataFrame) -> bytes:
    columns = [c if pd.api.types.is_numeric_dtype(c) else _guard(as_text(c)) for _, c in frame.items()]
    header = _guard(pd.Series(frame.columns.astype("str"))).tolist()
    # A spreadsheet set to semicolons would otherwise start a cell, and so a formula, in the middle of a value.
    splits = any(column.dtype == "str" and column.str.contains("[;\t|]").any() for column in columns)
    quoting = csv.QUOTE_ALL if splits else csv.QUOTE_MINIMAL
    return (
        pd.concat(columns, axis=1).to_csv(index=False, header=header, quoting=quoting, lineterminator="\r\n").encode()
    )


def _xlsx(frame: pd.DataFrame) -> bytes:
    import xlsxwriter

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        text = book.add_format({"num_format": "@"})
        for start in range(0, max(1, len(frame)), SHEET_ROWS):
            sheet = book.add_worksheet()
            sheet.set_column(0, frame.shape[1] - 1, 24)
            for index, (name, column) in enumerate(frame.iloc[start : start + SHEET_ROWS].items()):
                numeric = pd.api.types.is_numeric_dtype(column)
                write, style = (sheet.write_number, None) if numeric else (sheet.write_string, text)
                sheet.write_string(0, index, str(name), text)
                values = (column.astype(float) if numeric else as_text(column)).reset_index(drop=True).dropna()
                for row, value in zip(values.index.tolist(), values.tolist(), strict=True):
                    write(row + 1, index, value, style)
    return file.getvalue()
