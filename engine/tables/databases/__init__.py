"""Tables in the databases that the operator has named. This module alone loads without SQLAlchemy."""

import os
import re
from typing import NamedTuple

from engine.errors import InputError

SCHEME, VARIABLE = "db:", "LIFTPLAN_DB_"
URL = re.compile(r"(?!db:)[\w+]{2,}://?[^/]*@")  # with a login; a Path has dropped one of the slashes
HOW = f"The operator names each database in the environment, as {VARIABLE}SHOP=<SQLAlchemy URL> for db:shop/TABLE."


class Address(NamedTuple):
    """`db:shop/customers`, or `db:shop/sales.customers` in another schema. Neither part is ever run as SQL."""

    connection: str
    table: str

    def __str__(self) -> str:
        return f"{SCHEME}{self.connection}/{self.table}"


def address_of(source: object) -> Address | None:
    """None for anything that does not begin with `db:`."""
    text = str(source) if isinstance(source, str | os.PathLike) else ""
    if URL.match(text):  # refused here, or a message about a missing file would repeat its password
        raise InputError(f"A URL cannot stand for a file. {HOW}")
    if not text.startswith(SCHEME):
        return None
    connection, _, table = text.removeprefix(SCHEME).partition("/")
    url_of(connection)
    if not table:
        raise InputError(f"Name a table too, as in {Address(connection, 'customers')}.")
    return Address(connection.lower(), table)


def connections() -> list[str]:
    return sorted(_urls())


def url_of(connection: str) -> str:
    """A secret: it must reach no message, log or stored value."""
    if (url := _urls().get(connection.lower())) is None:
        # What was asked for is not repeated, in case it is itself a URL with a password.
        known = f"There are: {', '.join(connections())}." if connections() else "None is set up."
        raise InputError(f"There is no database connection of that name. {known} {HOW}")
    return url


def _urls() -> dict[str, str]:
    if os.environ.get("LIFTPLAN_DEMO") == "1":  # anyone may visit a demo
        return {}
    named = {name: url for name, url in os.environ.items() if name.startswith(VARIABLE) and url}
    return {name.removeprefix(VARIABLE).lower(): url for name, url in named.items()}
