"""CSV and its relatives as a grid of text."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

import charset_normalizer
import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from engine import progress
from engine.errors import InputError
from engine.tables import limits
from engine.tables.cells import Question
from engine.tables.layout import find_header
from engine.tables.unpacking import BLOCK, Content

SEPARATORS = ",;\t|"
UNICODE, ASSUMED = ["utf_8", "utf_16"], "cp1252"
OTHER_FORMATS = ("%PDF", "<!", "<?xml", "<html", "{", "[{")
HEAD_ROWS = 200  # from which the separator and the header are told
EVEN_ROWS = 0.2  # of those: unless a separator cuts more of them alike, the file has one column
UNCLOSED = "a quotation mark is never closed. Export the file again."
TOO_WIDE = "has more cells than the header. A value that holds the separator needs quotation marks around it."
csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))


class Survey(NamedTuple):
    head: bytes
    accented: bytes  # the first block that is more than ASCII, which is the same in every encoding
    lines: int
    quotes: int
    encoding: str = ""


class WhichEncoding(Question):
    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem} Name its encoding, or save it as CSV (UTF-8).", "encoding")


def read_delimited(content: Content, encoding: str | None) -> tuple[pa.Table, str, str | None]:
    """Every row of the file, titles and header included; the separator; and the encoding, if that was assumed.

    `encoding` is that of a file that is not Unicode.
    """
    survey = _survey(content)
    found = charset_normalizer.from_bytes(survey.accented, cp_isolation=UNICODE, threshold=100).best()
    assumed = None if encoding or found is not None else ASSUMED
    encoding = found.encoding if found is not None and survey.accented else encoding or assumed or "utf_8"
    try:
        return *_read(content, survey, encoding), assumed
    except UnicodeError:
        raise WhichEncoding(f"{content.name} is neither Unicode nor {encoding}.") from None


def _read(content: Content, survey: Survey, encoding: str) -> tuple[pa.Table, str]:
    head = survey.head.decode(encoding, "ignore").lstrip("\ufeff")
    if head.count("\0") > len(head) / 10 or head.startswith(OTHER_FORMATS):
        raise InputError(f"{content.name} is not a table that can be read. Save it as CSV (UTF-8) or xlsx.")
    survey = survey._replace(encoding=encoding)
    separator = _separator(head)
    rows = _rows(head, separator)
    width = max(map(len, rows), default=1)
    limits.check_shape(content.name, survey.lines - HEAD_ROWS, width)
    progress.report(0.2, f"Reading {content.name}")
    grid = None
    if all(len(row) in (0, width) for row in rows[:-1]):
        with suppress(pa.ArrowInvalid):
            grid = _parse(content, survey, separator, width)
    if grid is None:
        grid = _parse_uneven(content, survey, separator, rows)
    if survey.quotes % 2 and any((column[-1].as_py() or "").endswith(("\n", "\r")) for column in grid.columns):
        raise InputError(f"{content.name}, row {len(grid)}: {UNCLOSED}")
    return grid, separator


def _survey(content: Content) -> Survey:
    """One pass in constant memory, so that a file past the limits is refused before it is loaded."""
    head = accented = b""
    lines = quotes = 0
    for block in content.blocks():
        head = head or block
        accented = accented or (b"" if block.isascii() else block)
        letters = np.frombuffer(block, np.uint8)
        ends = int(np.count_nonzero(letters == ord("\n")) or np.count_nonzero(letters == ord("\r")))
        if not ends:
            limits.check(content.name, len(block), limits.LINE_BYTES - 1, "characters in one row")
        lines += ends
        quotes += int(np.count_nonzero(letters == ord('"'))) if b'"' in block else 0
        limits.check(content.name, lines - HEAD_ROWS, limits.ROWS, "rows")
    if not head.strip():
        raise InputError(f"{content.name} is empty. Export it again.")
    return Survey(head, accented, lines, quotes)


def _rows(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return list(islice(reader, HEAD_ROWS))


def _separator(head: str) -> str:
    """The one that cuts most rows into the same number of cells. A comma, which values hold too, loses a tie."""
    if stated := re.match(r'"?sep=([ -~\t])', head):
        return stated[1]

    def evenness(separator: str) -> tuple[float, bool, int]:
        try:
            widths = [len(row) for row in _rows(head, separator) if row]
        except csv.Error:
            return 0, False, 0
        width, count = Counter(width for width in widths if width > 1).most_common(1)[0] if max(widths) > 1 else (0, 0)
        if separator == "|" and (widths[0], width) == (1, 2):  # one column of ids such as auth0|5f7c
            return 0, False, 0
        return count / len(widths), separator != ",", width

    best = max((s for s in SEPARATORS if s in head), key=evenness, default=",")
    return best if evenness(best)[0] > EVEN_ROWS else ","


def _parse(content: Content, survey: Survey, separator: str, width: int, on_odd_row: object = None) -> pa.Table:
    names = [str(number) for number in range(width)]
    encoding = "utf8" if survey.encoding == "utf_8" else survey.encoding
    with content.open() as stream:
        return arrow_csv.read_csv(
            stream,
            arrow_csv.ReadOptions(
                use_threads=not on_odd_row,
                block_size=max(4, width // 16) * BLOCK,
                column_names=names,
                encoding=encoding,
            ),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=survey.quotes > 0,
                ignore_empty_lines=False,
                invalid_row_handler=on_odd_row,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.large_string()), null_values=[""], strings_can_be_null=True
            ),
        )


def _parse_uneven(content: Content, survey: Survey, separator: str, rows: list[list[str]]) -> pa.Table:
    """Arrow takes only rows of one width. Titles, footers and rows cut short are split here and put back in place."""
    header = find_header(rows)
    width = Counter(len(row) for row in rows[header:] if row).most_common(1)[0][0]
    odd: dict[int, list[str]] = {}
    problems: list[str] = []

    def keep(row: arrow_csv.InvalidRow) -> str:
        if len(row.text) > csv.field_size_limit() or (row.text.count('"') % 2 and "\n" in row.text):
            problems.append(f"row {row.number}: {UNCLOSED}")
        elif len(odd) >= limits.UNEVEN_ROWS:
            problems.append(f"row {row.number}: over {len(odd):,} rows do not line up with the header.")
        else:
            cells = odd[row.number - 1] = _rows(row.text, separator)[0]
            if row.number > header and any(map(str.strip, cells[len(rows[header]) :])):
                problems.append(f"row {row.number}: '{row.text[:60]}' {TOO_WIDE}")
        return "error" if problems else "skip"

    for number, row in enumerate(rows[header:-1], header + 1):
        if any(map(str.strip, row[len(rows[header]) :])):
            raise InputError(f"{content.name}, row {number}: '{separator.join(row)[:60]}' {TOO_WIDE}")
    try:
        grid = _parse(content, survey, separator, width, keep)
    except pa.ArrowInvalid:
        if problems:
            raise InputError(f"{content.name}, {problems[0]}") from None
        raise
    is_odd = np.zeros(len(grid) + len(odd), bool)
    is_odd[list(odd)] = True
    order = np.where(is_odd, len(grid) + np.cumsum(is_odd), np.cumsum(~is_odd)) - 1
    columns = {}
    for index in range(max(width, len(rows[header]))):
        even = grid[index].chunks if index < width else [pa.nulls(len(grid), pa.large_string())]
        rest = pa.array([row[index] if index < len(row) else None for row in odd.values()], pa.large_string())
        columns[str(index)] = pa.chunked_array([*even, rest]).take(order)
    return pa.table(columns)
