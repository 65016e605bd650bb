"""How much a file may hold. Each limit is checked before the file is loaded."""

from engine.errors import InputError

CUSTOMERS = 10_000_000
ROWS = 60_000_000
COLUMNS = 2_000
CELLS = 1_500_000_000
BYTES = 8 * 2**30  # unpacked
LINE_BYTES = 2**20
UNEVEN_ROWS = 1_000_000  # with more or fewer cells than the rest; they are split one by one
WORKBOOK_CELLS = 50_000_000  # a sheet is loaded whole, empty cells included
EMPTY_CELLS, SPARSENESS = 2_000_000, 50  # beyond so many cells, one in so many must hold a value
# Real tables pack to about a tenth. Far beyond that lies a decompression bomb, which need not be unpacked to its end.
PACKING, PACKING_FREE_BYTES = 200, 2**28


def check(name: str, count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"{name} has more than {limit:,} {unit}, which is the limit. Export a smaller part of it.")


def check_shape(name: str, rows: int, columns: int, cells: int = CELLS) -> None:
    check(name, columns, COLUMNS, "columns")
    check(name, rows, ROWS, "rows")
    check(name, rows * columns, cells, "cells")


def check_size(name: str, size: int, packed: int) -> None:
    if size > BYTES:
        raise InputError(f"{name} holds more than {BYTES >> 30} GB, which is the limit. Export a smaller part of it.")
    if size > max(PACKING * packed, PACKING_FREE_BYTES):
        raise InputError(f"{name} unpacks to over {PACKING} times its size, which is the limit. Give it unpacked.")
