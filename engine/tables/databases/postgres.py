"""PostgreSQL's COPY, which moves rows many times faster than queries do."""

import selectors
from collections.abc import Iterator
from typing import Any

import pandas as pd
import psycopg
import pyarrow as pa
import sqlalchemy as sa
from psycopg import sql
from pyarrow import csv

from engine.tables.databases.sessions import Relation

CHUNK = 2**23  # bytes
BOOLEAN = psycopg.postgres.types["bool"].oid


def copy_out(link: sa.Connection, relation: Relation) -> Iterator[pa.Table]:
    raw: Any = link.connection.driver_connection
    source = _identifier(relation.schema, relation.name)
    about = raw.execute(sql.SQL("SELECT * FROM {} WHERE false").format(source)).description
    # COPY writes a boolean as "t", which could as well be a size or a tier.
    columns = [sql.Identifier(c.name) + sql.SQL("::text" if c.type_code == BOOLEAN else "") for c in about]
    query = sql.SQL("COPY (SELECT {} FROM {}) TO STDOUT (FORMAT csv)").format(sql.SQL(", ").join(columns), source)
    names = [str(number) for number in range(len(columns))]
    text = csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.large_string()), null_values=[""], strings_can_be_null=True
    )
    for chunk in _chunks(raw.pgconn, query.as_bytes(raw)):
        whole = csv.ReadOptions(use_threads=False, block_size=len(chunk) + 1, column_names=names)
        layout = csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
        yield csv.read_csv(pa.py_buffer(chunk), whole, layout, text)


def copy_in(link: sa.Connection, table: sa.Table, cells: pd.DataFrame) -> None:
    raw: Any = link.connection.driver_connection
    with raw.cursor().copy(sql.SQL("COPY {} FROM STDIN").format(_identifier(table.schema, table.name))) as copy:
        for row in cells.itertuples(index=False, name=None):
            copy.write_row(row)


def _identifier(schema: str | None, name: str) -> sql.Identifier:
    return sql.Identifier(*filter(None, (schema, name)))


def _chunks(wire: psycopg.pq.abc.PGconn, query: bytes) -> Iterator[bytearray]:
    """Whole rows, straight from libpq: psycopg's own `copy` takes several times as long over each row."""
    _check(wire.exec_(query))
    chunk, take = bytearray(), wire.get_copy_data
    with selectors.DefaultSelector() as socket:
        socket.register(wire.socket, selectors.EVENT_READ)
        while True:
            size, row = take(1)
            if size > 0:
                chunk += row
            elif size < 0:
                break
            elif len(chunk) > CHUNK:
                yield chunk
                chunk = bytearray()
            else:
                socket.select()
                wire.consume_input()
    for result in iter(wire.get_result, None):  # only these tell a whole table from one that was cut short
        _check(result)
    if chunk:
        yield chunk


def _check(result: psycopg.pq.abc.PGresult) -> None:
    if result.status not in (psycopg.pq.ExecStatus.COPY_OUT, psycopg.pq.ExecStatus.COMMAND_OK):
        code = result.error_field(psycopg.pq.DiagnosticField.SQLSTATE)
        raise psycopg.errors.error_from_result(result) if code else psycopg.OperationalError()
