"""One sheet of an Excel workbook as a grid of text."""

import re
import zipfile
from functools import partial
from typing import IO

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from engine.tables import limits
from engine.tables.unpacking import Content, choose


def read_sheet(content: Content, sheet: str | None) -> pa.Table:
    with content.seekable() as stream:
        if zipfile.is_zipfile(stream):
            _check_extents(stream, content.name)
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    if sheet is None or sheet not in book.sheet_names:
        shown = [entry.name for entry in book.sheets_metadata if entry.visible == SheetVisibleEnum.Visible]
        filled = shown if len(shown) == 1 else [name for name in shown if load(name).height]
        sheet = choose(content.name, filled, None)
    rows = load(sheet).to_python(skip_empty_area=False) or [[""]]
    limits.check_shape(content.name, len(rows), len(rows[0]), limits.WORKBOOK_CELLS)
    columns = [pa.array(list(map(_text, column)), pa.large_string()) for column in zip(*rows, strict=True)]
    return pa.table(columns, [str(index) for index in range(len(columns))])


def _check_extents(stream: IO[bytes], name: str) -> None:
    """A sheet is loaded as one rectangle, so a single far-off cell could take all the memory."""
    archive = zipfile.ZipFile(stream)
    for member in archive.namelist():
        if member.startswith("xl/worksheets/"):
            with archive.open(member) as xml:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', xml.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                limits.check_shape(name, int(corner[2]), columns, limits.WORKBOOK_CELLS)


def _text(value: object) -> str:
    if not isinstance(value, float) or not value.is_integer():
        return str(value)
    # Excel keeps 15 digits. Longer whole numbers are shown as it shows them, so that ruined ids are recognised.
    return str(int(value)) if abs(value) < 1e15 else f"{value:.14E}"
