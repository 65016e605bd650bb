"""Finding the customers that another file names."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.data.audience import Audience
from engine.data.cells import arrow, file_name, pick, sample
from engine.data.findings import Findings
from engine.data.identifiers import keys, locate, positions


def find_rows(audience: Audience, values: pd.Series, column: str | None = None) -> np.ndarray:
    """The row of each id, or of each value of a details column; -1 where unknown. Only e-mails ignore case."""
    return positions(values, _known(audience, column))


def listed(audience: Audience, values: pd.Series, column: str | None = None) -> np.ndarray:
    """Which customers are among the values. All who share a listed e-mail are."""
    wanted = arrow(keys(values).dropna()).combine_chunks()
    return pc.is_in(arrow(keys(_known(audience, column))), wanted).to_numpy()


def best_column(audience: Audience, values: pd.Series) -> str | None:
    """The details column in which most of these values are found, or None for the id."""
    wanted = pa.array(keys(sample(values)).unique(), pa.large_string())
    found: dict[str | None, int] = {}
    for column in (None, *audience.details):
        known = _known(audience, column)
        if column is None or ((some := sample(known)).nunique() > 0.5 * len(some)):
            found[column] = pc.count_distinct(pc.index_in(arrow(keys(known, check=False)), wanted)).as_py()
            if found[column] > 0.9 * len(wanted):
                break
    return max(found, key=found.__getitem__)


def match_file(audience: Audience, values: pd.Series, column: str | None, findings: Findings) -> np.ndarray:
    """`find_rows` for a whole file, with the match rate and the rows that found nobody noted."""
    column = column or best_column(audience, values)
    rows = locate(values, _known(audience, column))
    blank = values.isna().to_numpy()
    findings.leave_out(values, blank, "no customer")
    findings.leave_out(values, (rows < 0) & ~blank, "not in the customer list")
    findings.matches.append(
        {"file": file_name(values), "on": column or "id", "rows": len(rows), "matched": int((rows >= 0).sum())}
    )
    return rows


def _known(audience: Audience, column: str | None) -> pd.Series:
    if column is None:
        return pd.Series(audience.ids)
    details = audience.details.copy(deep=False)
    details.attrs = {"file": "The customer list"}
    return pick(details, column)
