"""A list as a table. Only a table that Liftplan made is ever replaced."""

import hashlib

import pandas as pd
import sqlalchemy as sa

from engine.errors import InputError
from engine.tables.cells import as_text
from engine.tables.databases import Address
from engine.tables.databases.sessions import other_schemas, session

TYPES = {"b": sa.Boolean, "i": sa.BigInteger, "u": sa.BigInteger, "f": sa.Double}  # by kind of dtype; else text
RECEIPTS = "liftplan_receipts"
LONGEST_NAME = 63  # bytes; PostgreSQL would cut a longer name short, perhaps to that of another table


def write_table(frame: pd.DataFrame, address: Address, receipt: str | None = None) -> bool:
    """One transaction, after which the table holds these rows and no others.

    With a `receipt`, it happens only once, whatever has become of the rows since. Gives whether it did now.
    """
    with session(address.connection, address, write=True) as link:
        table = _describe(link, frame, address)
        if receipt and not _sign(link, table, address, receipt):
            return False
        if not _exists(link, table, address):
            table.create(link)
        elif _layout(link, table) == [(column.name, column.type.python_type) for column in table.columns]:
            link.execute(table.delete())  # views on the table and rights to it stay
        else:
            table.drop(link)
            table.create(link)
        columns = [column if column.dtype.kind in TYPES else as_text(column) for _, column in frame.items()]
        cells = pd.concat(columns, axis=1, keys=table.columns.keys()).astype(object)
        cells = cells.where(cells.notna(), None)
        if link.dialect.driver == "psycopg":
            from engine.tables.databases.postgres import copy_in

            copy_in(link, table, cells)
        elif len(cells):
            link.execute(table.insert(), cells.to_dict("records"))
        link.commit()
    return True


def _sign(link: sa.Connection, table: sa.Table, address: Address, receipt: str) -> bool:
    """Add the receipt to a small table beside the list, unless it is there already."""
    register = address._replace(table=f"{table.schema}.{RECEIPTS}" if table.schema else RECEIPTS)
    receipts = _describe(link, pd.DataFrame(columns=["list", "receipt"]), register)
    if not _exists(link, receipts, register):
        receipts.create(link)
    entry = dict(zip(receipts.columns.keys(), (table.name, receipt), strict=True))
    if link.execute(receipts.select().filter_by(**entry)).first():
        return False
    link.execute(receipts.insert(), entry)
    return True


def check_table(frame: pd.DataFrame, address: Address) -> None:
    """Refuse now, changing nothing, what `write_table` would refuse for a frame with these columns."""
    with session(address.connection, address, write=True) as link:
        table = _describe(link, frame, address)
        if _exists(link, table, address):
            link.execute(table.delete().where(sa.false()))
        else:
            table.create(link)
            table.drop(link)  # some databases cannot roll a new table back


def _describe(link: sa.Connection, frame: pd.DataFrame, address: Address) -> sa.Table:
    schema, _, name = address.table.partition(".")
    if not name or schema not in (link.dialect.default_schema_name, *other_schemas(link)):
        schema, name = "", address.table
    headers = [str(header) for header in frame]
    for text in (name, *headers):
        if len(text.encode()) > LONGEST_NAME or not text.isprintable():
            raise InputError(f"{text[:70]!r} cannot name a table or column. Use up to {LONGEST_NAME} plain letters.")
    if len(set(map(str.lower, headers))) < len(headers):
        raise InputError(f"The columns of {address} need different names, not {', '.join(headers)}.")
    columns: list[sa.Column] = [
        sa.Column(header, TYPES.get(dtype.kind, sa.UnicodeText), key=f"c{number}")
        for number, (header, dtype) in enumerate(zip(headers, frame.dtypes, strict=True))
    ]
    elsewhere = schema not in ("", link.dialect.default_schema_name)
    mark = sa.CheckConstraint("1 = 1", name=_mark(name))
    return sa.Table(name, sa.MetaData(), *columns, mark, schema=schema if elsewhere else None)


def _mark(name: str) -> str:
    """The name of a constraint that always holds. Unlike an entry in a register, it goes when its table is dropped, and
    it does not fit a table that someone has copied or renamed to keep."""
    return f"made_by_liftplan_{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def _exists(link: sa.Connection, table: sa.Table, address: Address) -> bool:
    inspector = sa.inspect(link)
    if not inspector.has_table(table.name, table.schema):
        return False
    if _mark(table.name) not in [check["name"] for check in inspector.get_check_constraints(table.name, table.schema)]:
        raise InputError(f"{address} exists and was not made by Liftplan, so it is left alone. Choose another name.")
    return True


def _layout(link: sa.Connection, table: sa.Table) -> list[tuple[str, type]]:
    return [(c["name"], c["type"].python_type) for c in sa.inspect(link).get_columns(table.name, table.schema)]
