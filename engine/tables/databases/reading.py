"""A table or view as a grid of text, like a file's."""

from collections.abc import Iterator
from decimal import Decimal

import pyarrow as pa
import sqlalchemy as sa

from engine import progress
from engine.errors import InputError
from engine.tables import limits
from engine.tables.cells import EXACT
from engine.tables.databases import Address
from engine.tables.databases.sessions import Relation, relations, session

BATCH = 50_000  # rows
USUAL_ROWS = 1_000_000  # a view is not counted, since that would run it twice; its progress is halfway at so many


def read_relation(address: Address) -> pa.Table:
    with session(address.connection, address) as link:
        relation = _find(link, address)
        source = sa.table(relation.name, schema=relation.schema)
        everything = sa.select(sa.text("*")).select_from(source)
        names = list(link.execute(everything.where(sa.false())).keys())
        count = None if relation.view else link.scalar(sa.select(sa.func.count()).select_from(source))
        limits.check_shape(str(address), count or 0, len(names))
        if link.dialect.driver == "psycopg":
            from engine.tables.databases.postgres import copy_out

            batches = copy_out(link, relation)
        else:
            batches = _fetch(link, everything)
        parts, rows, size = [], 0, 0
        for part in batches:
            parts.append(part.rename_columns(names))
            rows, size = rows + len(part), size + part.nbytes - 8 * len(part) * len(names)  # the text without offsets
            limits.check_shape(str(address), rows, len(names))
            limits.check_size(str(address), size, size)
            progress.report(min(1, rows / (count or rows + USUAL_ROWS)), f"Reading {address}: {rows:,} rows")
    return pa.concat_tables(parts) if parts else pa.table([pa.array([], pa.large_string())] * len(names), names)


def _find(link: sa.Connection, address: Address) -> Relation:
    known = relations(link)
    name = address.table.removeprefix(f"{link.dialect.default_schema_name}.")
    found = [address.table] if address.table in known else [n for n in known if n.lower() == name.lower()]
    if len(found) != 1:
        raise InputError(
            f"The database '{address.connection}' has no table or view called '{address.table}'. "
            f"It has: {', '.join(list(known)[:30]) or 'none'}."
        )
    return known[found[0]]


def _fetch(link: sa.Connection, query: sa.Select) -> Iterator[pa.Table]:
    for rows in link.execute(query.execution_options(yield_per=BATCH)).partitions():
        columns = [pa.array(list(map(_text, column)), pa.large_string()) for column in zip(*rows, strict=True)]
        yield pa.table(columns, [str(number) for number in range(len(columns))])


def _text(value: object) -> str | None:
    """Cell by cell, because a column of SQLite may mix types and a long id must not pass through a float."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes | memoryview):
        return value.hex()
    if isinstance(value, float) and value.is_integer() and abs(value) < EXACT:
        return str(int(value))
    return f"{value:f}" if isinstance(value, Decimal) else str(value)
