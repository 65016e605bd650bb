"""Cut the table out of a grid of text: find its header, and drop titles, totals, footers and what is empty."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.errors import InputError
from engine.tables.cells import BLANKS, EMAIL, series, tidy
from engine.tables.origin import Origin, with_origin

EDGE_ROWS = 30  # how far from either end titles and footers are looked for
HEADER_WIDTH = 0.6  # of the fullest row's cells, which a header has at the least
TITLE_ROWS = 10  # how far below a wide title its header is looked for
VALUE = re.compile(rf"[-+($€£]*\d[-\d.,:/%)€£ TZ+eE]*|{EMAIL}|yes|no|true|false", re.IGNORECASE)
TOTAL = re.compile(r"((grand |sub-?)?totals?|sum|(gesamt)?summe|gesamt|totaal|totale)\s*(\(.*\))?:?", re.IGNORECASE)
STATISTIC = re.compile(r"(average|avg|mean|median|count|min(imum)?|max(imum)?):?", re.IGNORECASE)
SENTENCE = re.compile(r"(?=.*[^\W\d]{2})\S+\s+\S.*|```|#.*", re.DOTALL)
UNIT = re.compile(r"[(\[].*[)\]]|-+|[$€£%]")
DAY = re.compile(r"\d+[-./]\d+[-./]\d+")
Row = Sequence[str | None]


def find_header(rows: Sequence[Row]) -> int:
    """The first row that is about as full as the fullest, unless it is a title of several cells above the header."""
    filled = [_filled(row) for row in rows[:EDGE_ROWS]]
    filled = [[] if row and re.match("sep=|```", row[0]) else row for row in filled]
    counts = [len(set(row)) for row in filled]
    first = next((index for index, count in enumerate(counts) if count > HEADER_WIDTH * max(counts)), 0)
    if len(rows) > 1 and counts[0] and not rows[0][0] and rows[1][:1] == ["0"]:  # pandas leaves its index unnamed
        return 0
    for index in range(first + 1, min(first + TITLE_ROWS, len(filled) - 1)):
        row = filled[index]
        names_only = row != filled[first] and not any(_is_value(c) or c.lower() in BLANKS for c in row)
        apart = not filled[index - 1] or any(DAY.search(cell) for cell in filled[first])
        stands_out = counts[index] > counts[first] or (counts[index] == counts[first] and apart)
        if names_only and stands_out and any(map(_is_value, filled[index + 1])) and not re.search(r"\d", row[0]):
            return index
    return first


def cut_out(grid: pa.Table, name: str, notes: list[str]) -> pd.DataFrame:
    """The index counts rows from the first under the header, gaps included, so that messages can name a row."""
    grid = pa.table([tidy(column) for column in grid.columns], grid.column_names)
    top = _rows(grid[:EDGE_ROWS])
    at = find_header(top)
    header = top[at]
    if _is_data(header):
        at, header = at - 1, [None] * len(header)
    body = grid[at + 1 :]
    used = [index for index, column in enumerate(body.columns) if header[index] or column.null_count < len(column)]
    if not used:
        raise InputError(f"{name} is empty. Export it again.")
    body, header = body.select(used), [header[index] for index in used]

    empty = _empty(body)
    end = _end(body[: len(body) - int(np.argmin(empty[::-1]))]) if not empty.all() else 0
    body = body[:end]
    dropped = empty[:end] | _headings(body, header)

    columns = zip(_names(header, used), (body.filter(~dropped) if dropped.any() else body).columns, strict=True)
    frame = pd.DataFrame({label: series(column) for label, column in columns}, copy=False)
    if dropped.any():
        frame.index = pd.Index(np.flatnonzero(~dropped))
    # The footer is named to the user, in case it was a customer after all.
    if footer := next((row[0] for row in map(_filled, _rows(grid[at + 1 + end :][:EDGE_ROWS])) if row), None):
        notes.append(f"{name}: the closing rows from '{footer[:60]}' on are not data.")
    return with_origin(frame, Origin(name, first_row=at + 2))


def _rows(table: pa.Table) -> list[list[str | None]]:
    return [list(row) for row in zip(*(column.to_pylist() for column in table.columns), strict=True)]


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell and cell.strip()]


def _is_value(cell: str) -> bool:
    return VALUE.fullmatch(cell) is not None


def _is_data(row: Row) -> bool:
    """Whether a file starts without a header. Columns named 0, 1, 2 are a header."""
    cells = _filled(row)
    counting = len(cells) > 2 and cells == [str(number) for number in range(len(cells))]
    return any(re.fullmatch(EMAIL, cell) for cell in cells) or (all(map(_is_value, cells)) and not counting)


def _headings(body: pa.Table, header: Row) -> np.ndarray:
    """The rows among the data that repeat the header, give subtotals, or name the columns' units."""
    found = pc.is_in(body[0], pa.array([header[0] or "", "Subtotal", "Sub-total"])).to_numpy().copy()
    for position in np.flatnonzero(found):
        found[position] = (row := _rows(body[position : position + 1])[0]) == header or row[0] != header[0]
    if len(body) and _are_units(_rows(body[:1])[0]):
        found[0] = True
    return found


def _are_units(row: Row) -> bool:
    return len(row) > 1 and (len(_filled(row)) > 1 or not row[0]) and all(UNIT.fullmatch(cell) for cell in _filled(row))


def _empty(body: pa.Table) -> np.ndarray:
    empty = np.ones(len(body), bool)
    for column in sorted(body.columns, key=lambda column: column.null_count):
        empty &= column.is_null().to_numpy()
        if not empty.any():
            break
    return empty


def _end(body: pa.Table) -> int:
    """Where the data stops: at a totals row, or at the lone sentences that close a report."""
    end = len(body)
    start = max(1, end - EDGE_ROWS)
    ids_have_spaces = any(" " in (cell or "") for cell in body[0][: min(EDGE_ROWS, (end + 1) // 2)].to_pylist())
    sentence_below = False
    for position, row in reversed(list(enumerate(_rows(body[start:]), start))):
        cells = _filled(row)
        lone = len(cells) == 1 or (len(cells) == 2 and cells[0].endswith(":"))
        worded = bool(cells and row[0]) and not ids_have_spaces and SENTENCE.fullmatch(cells[0]) is not None
        if cells and (TOTAL.fullmatch(cells[0]) or (worded and TOTAL.fullmatch(cells[0].split()[0]))):
            end = position
        elif lone and SENTENCE.fullmatch(" ".join(cells)):
            sentence_below = True
            end = position if end == position + 1 and not ids_have_spaces else end
        elif not cells:
            end = position if sentence_below or end == position + 1 else end
        elif worded and (cells[0].count(" ") > 1 or cells[0].endswith(":")):  # a sentence that the separator cut up
            sentence_below = True
        elif (not lone or _is_value(cells[0])) and not STATISTIC.fullmatch(cells[0]):
            break
    return end


def _names(header: Row, positions: list[int]) -> list[str]:
    names: dict[str, None] = {}
    for cell, position in zip(header, positions, strict=True):
        name = stem = " ".join((cell or f"Column {position + 1}").split())
        copy = 1
        while name in names:
            name = f"{stem} ({(copy := copy + 1)})"
        names[name] = None
    return list(names)
