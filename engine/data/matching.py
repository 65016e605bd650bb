"""Finding the customers that another file names."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.data.audience import Audience
from engine.data.findings import Findings
from engine.data.identifiers import holds_emails, keys, locate, positions
from engine.tables.cells import arrow, file_name, pick, sample
from engine.tables.origin import named


def find_rows(audience: Audience, values: pd.Series, column: str | None = None) -> np.ndarray:
    """The row of each id, or of each value of a details column; -1 where unknown. Only e-mails ignore case."""
    return positions(values, _known(audience, column))


def listed(audience: Audience, values: pd.Series, column: str | None = None) -> np.ndarray:
    """Which customers are among the values. All who share a listed e-mail are, in whichever column they have it."""
    wanted, columns = arrow(keys(values).dropna()).combine_chunks(), [column]
    if holds_emails(values):
        columns = email_columns(audience) or columns
    found = [pc.is_in(arrow(keys(_known(audience, name), check=False)), wanted).to_numpy() for name in columns]
    return np.logical_or.reduce(found)


def email_columns(audience: Audience) -> list[str | None]:
    """The details columns (None for the id) that hold e-mails."""
    return [name for name in (None, *audience.details) if holds_emails(_known(audience, name))]


def best_column(audience: Audience, values: pd.Series) -> tuple[str | None, int]:
    """The details column (None for the id) in which most of a sample of the values are found, and how many are."""
    text = sample(values)
    wanted = pa.array(keys(text, check=False).unique(), pa.large_string())
    found: dict[str | None, tuple[int, bool]] = {}
    for column in (None, *audience.details):
        known = _known(audience, column)
        some = sample(known)
        if column is None or some.nunique() > 0.5 * len(some):
            count = pc.count_distinct(pc.index_in(arrow(keys(known, check=False)), wanted)).as_py()
            found[column] = count, holds_emails(some) == holds_emails(text)
            if count > 0.9 * len(wanted):
                break
    best = max(found, key=found.__getitem__)
    return best, found[best][0]


def match_file(audience: Audience, values: pd.Series, column: str | None, findings: Findings) -> np.ndarray:
    """`find_rows` for a whole file, with the match rate and the rows that found nobody noted.

    Without a `column`, the values are looked up wherever most of them are found.
    """
    column = column or best_column(audience, values)[0]
    rows = locate(values, _known(audience, column))
    blank = values.isna().to_numpy()
    findings.leave_out(values, blank, "no customer")
    findings.leave_out(values, (rows < 0) & ~blank, "not in the customer list")
    findings.matches.append(
        {"file": file_name(values), "on": column or "id", "rows": len(rows), "matched": int((rows >= 0).sum())}
    )
    return rows


def _known(audience: Audience, column: str | None) -> pd.Series:
    if column is None or (column == "customer_id" and column not in audience.details):
        return pd.Series(audience.ids)
    return pick(named(audience.details, "The customer list"), column)
