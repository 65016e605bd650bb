"""Where a table came from and how it spells its values.

`read_table` gives a plain DataFrame of text, which is parsed only once each column's role is known. Until then the
frame carries one `Origin`, which pandas hands on to its columns. Only this module knows where it is kept.
"""

from typing import Any, NamedTuple, TypeVar

import pandas as pd

Cells = TypeVar("Cells", pd.DataFrame, pd.Series)
KEY = "liftplan"


class Spelling(NamedTuple):
    """What the user says of a file's dates and numbers. It holds where a column's own values leave that open."""

    day_first: bool | None = None
    year_first: bool | None = None  # of dates with a two-digit year
    decimal: str | None = None


class Origin(NamedTuple):  # a tuple, because pandas writes it as JSON when a user saves the frame
    name: str = "The table"
    first_row: int | None = None  # the number of the row whose index is 0, where the index counts the file's rows
    stated: Spelling = Spelling()
    marks: str = ""  # the decimal marks that the file as a whole suggests: none, one, or both if it is in doubt


def origin(cells: pd.DataFrame | pd.Series) -> Origin:
    found = cells.attrs.get(KEY)
    return found if isinstance(found, Origin) else Origin()


def with_origin(cells: Cells, source: Origin, **changes: Any) -> Cells:
    """The same cells, not copied, as coming from `source`."""
    cells = cells.copy(deep=False)
    cells.attrs = {KEY: source._replace(**changes)}
    return cells


def named(cells: Cells, name: str) -> Cells:
    """For messages about a table that is no file."""
    return with_origin(cells, Origin(name))
