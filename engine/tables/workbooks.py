"""One sheet of an Excel workbook as a grid of text."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import PurePosixPath
from xml.etree import ElementTree

import pyarrow as pa
from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum
from xlsxwriter.utility import xl_cell_to_rowcol

from engine.errors import InputError
from engine.tables import limits
from engine.tables.unpacking import BLOCK, Content, choose

# The column, or the row, of a cell that holds a value. One that only has a format takes no room.
FILLED = rb""" r=["']%s["'][^>]*+(?<!/)>\s*<(?!/)"""
COLUMN, ROW = re.compile(FILLED % rb"([A-Z]{1,3})\d+"), re.compile(FILLED % rb"[A-Z]+(\d{1,9})")


CELL_BYTES = 200  # more than any cell's opening tag


def read_sheet(content: Content, sheet: str | None) -> pa.Table:
    with content.seekable() as stream:
        book = CalamineWorkbook.from_filelike(stream)
        archive = zipfile.ZipFile(stream) if zipfile.is_zipfile(stream) else None

        def load(name: str) -> CalamineSheet:
            if archive:
                _check_extent(archive, name, content.name)
            return book.get_sheet_by_name(name, load_merged_cells=False)

        def is_filled(name: str) -> bool:
            return bool((archive and any(map(ROW.search, _blocks(archive, name)))) or load(name).height)

        if sheet is None or sheet not in book.sheet_names:
            shown = [entry.name for entry in book.sheets_metadata if entry.visible == SheetVisibleEnum.Visible]
            sheet = choose(content.name, shown if len(shown) == 1 else list(filter(is_filled, shown)), None)
        loaded = load(sheet)
    limits.check_shape(content.name, loaded.total_height, loaded.total_width, limits.WORKBOOK_CELLS)
    rows = loaded.to_python(skip_empty_area=False) or [[""]]
    columns = [pa.array(list(map(_text, column)), pa.large_string()) for column in zip(*rows, strict=True)]
    return pa.table(columns, [str(index) for index in range(len(columns))])


def _check_extent(archive: zipfile.ZipFile, sheet: str, name: str) -> None:
    """A sheet is loaded as one rectangle, so one far-off value could take all the memory.

    The extent that a sheet states is no guide: it counts cells that only have a format, and may be missing or wrong.
    """
    count, rows, last = 0, 1, b"A"
    for xml in _blocks(archive, sheet):
        numbers = ROW.findall(xml)
        count, rows = count + len(numbers), max([rows, *map(int, set(numbers))])
        last = max({last, *COLUMN.findall(xml)}, key=_column)
        limits.check(name, count, limits.WORKBOOK_CELLS, "cells")
    columns = _column(last)
    if rows * columns > max(limits.EMPTY_CELLS, limits.SPARSENESS * count):
        raise InputError(
            f"{name}, sheet '{sheet}' has values as far out as row {rows:,} and column {last.decode()}, across more "
            f"than {limits.EMPTY_CELLS:,} empty cells, which is the limit. Delete what lies outside the table."
        )
    limits.check_shape(name, rows, columns, limits.WORKBOOK_CELLS)


def _blocks(archive: zipfile.ZipFile, sheet: str) -> Iterator[bytes]:
    """The sheet's XML."""
    book, links = (ElementTree.parse(archive.open(f"xl/{n}")) for n in ("workbook.xml", "_rels/workbook.xml.rels"))
    entry = next(entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet)
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    target = next(entry.get("Target", "") for entry in links.iter() if entry.get("Id") == link)
    with archive.open(str(PurePosixPath("/xl", target).relative_to("/"))) as xml:
        before = b""
        while block := xml.read(BLOCK):
            yield before + block
            before = block[-CELL_BYTES:]  # a cell may lie across two blocks


def _column(letters: bytes) -> int:
    return xl_cell_to_rowcol(f"{letters.decode()}1")[1] + 1


def _text(value: object) -> str:
    if not isinstance(value, float) or not value.is_integer():
        return str(value)
    # Excel keeps 15 digits. Longer whole numbers are shown as it shows them, so that ruined ids are recognised.
    return str(int(value)) if abs(value) < 1e15 else f"{value:.14E}"
