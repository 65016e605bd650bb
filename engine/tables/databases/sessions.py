"""One transaction on a named connection, with errors that hold no secret."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGInspector

from engine.errors import InputError
from engine.tables.databases import VARIABLE, url_of

BEGIN = {  # the statements that open a transaction: to read, and to write
    "postgresql": (
        "SET TRANSACTION READ ONLY; SET LOCAL DateStyle = ISO; SET LOCAL synchronize_seqscans = off",
        "SELECT pg_advisory_xact_lock(hashtext('liftplan'))",  # two writers at once would each add their rows
    ),
    "sqlite": ("PRAGMA query_only = ON", "BEGIN IMMEDIATE"),  # its driver would commit a new table at once
    "mysql": ("START TRANSACTION READ ONLY", "START TRANSACTION"),
}
# Without these, a server that falls silent is waited for over two hours. The URL's own settings win.
LIBPQ = {"connect_timeout": "10", "keepalives_idle": "30", "keepalives_interval": "10", "keepalives_count": "3"}
SYSTEM_SCHEMAS = ("information_schema", "mysql", "performance_schema", "sys")
NOT_PERMITTED = ("42501", "25006", "SQLITE_READONLY")
DISCONNECTED = ("08", "57P")  # classes of SQLSTATE


class Relation(NamedTuple):
    schema: str | None  # None for the connection's default
    name: str
    view: bool


@contextmanager
def session(connection: str, subject: object, write: bool = False) -> Iterator[sa.Connection]:
    """Nothing is kept unless the caller commits. `subject` opens the message if the database fails.

    A driver's own words are never passed on, since they can hold the address, the user and the password.
    """
    with _connect(connection, write) as link:
        try:
            if link.dialect.name in BEGIN:
                link.exec_driver_sql(BEGIN[link.dialect.name][write])
            yield link
        except (sa.exc.SQLAlchemyError, link.dialect.loaded_dbapi.Error) as error:
            link.invalidate()  # closing rolls back, even where the line is dead or in the middle of a transfer
            raise InputError(f"{subject} could not be {'written' if write else 'read'}: {_cause(error)}") from None
        except BaseException:
            link.invalidate()
            raise


def tables(connection: str) -> list[str]:
    """The tables and views that an address can name."""
    with session(connection, f"The database '{connection}'") as link:
        return list(relations(link))


def relations(link: sa.Connection) -> dict[str, Relation]:
    inspector = sa.inspect(link)
    found: dict[str, Relation] = {}
    for schema in (None, *other_schemas(link)):
        views = inspector.get_view_names(schema)
        if isinstance(inspector, PGInspector):
            views = views + inspector.get_materialized_view_names(schema) + inspector.get_foreign_table_names(schema)
        for name in sorted([*inspector.get_table_names(schema), *views]):
            found.setdefault(name if schema is None else f"{schema}.{name}", Relation(schema, name, name in views))
    return found


def other_schemas(link: sa.Connection) -> list[str]:
    inspector = sa.inspect(link)
    return [
        name for name in inspector.get_schema_names() if name not in (inspector.default_schema_name, *SYSTEM_SCHEMAS)
    ]


def _connect(connection: str, write: bool) -> sa.Connection:
    text, check = url_of(connection), f"The operator should check {VARIABLE}{connection.upper()}."
    try:
        url = sa.make_url(text.replace("postgres://", "postgresql://", 1))  # as hosting providers write it
        if url.get_driver_name().startswith("psycopg"):
            url = url.update_query_dict(LIBPQ | dict(url.query) | {"client_encoding": "utf8"})
        elif url.get_backend_name() == "sqlite" and not write and "uri" not in url.query:
            Path(url.database or "").stat()  # opening would make the file
        return sa.create_engine(url, poolclass=sa.NullPool).connect()
    except ImportError as error:
        problem = f"needs a driver. Install the Python package '{error.name}'."
    except Exception:  # each driver has its own kinds
        problem = f"cannot be reached, or refused the login. Nothing was changed. {check}"
    raise InputError(f"The database '{connection}' {problem}")


def _cause(error: Exception) -> str:
    inner = getattr(error, "orig", None) or error
    code = str(getattr(inner, "sqlstate", None) or getattr(inner, "sqlite_errorname", None) or "")
    if code.startswith(NOT_PERMITTED):
        return "the connection's user is not permitted to. Ask the operator."
    silent = not code and type(inner).__name__ == "OperationalError"
    if silent or code.startswith(DISCONNECTED) or getattr(error, "connection_invalidated", False):
        return "the connection to the database was lost. Nothing was changed. Try again."
    return f"the database reported an error ({f'{type(inner).__name__} {code}'.strip()}). Nothing was changed."
