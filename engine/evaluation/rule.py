"""The manager's current way of choosing whom to send to, as a condition on one of their columns."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

MOST_VALUES = 50


@dataclass(frozen=True)
class Rule:
    """Either the column holds one of `values`, or it is at least (or at most) `bound`: a number or an ISO date."""

    column: str
    values: list[str] = field(default_factory=list)
    bound: float | str | None = None
    at_least: bool = True

    def __str__(self) -> str:
        if self.bound is None:
            return f"{self.column} is {' or '.join(self.values)}"
        if isinstance(self.bound, str):
            return f"{self.column} is on or {'after' if self.at_least else 'before'} {self.bound}"
        return f"{self.column} is at {'least' if self.at_least else 'most'} {self.bound:.12g}"

    def marks(self, column: pd.Series) -> np.ndarray:
        """Whom the rule sends to. Nobody, where the column is blank or has since changed its kind."""
        if self.bound is None:
            return _as_text(column).isin(self.values).to_numpy()
        if isinstance(self.bound, str) != is_date(column) or choices(column) is not None:
            return np.zeros(len(column), bool)
        values, bound = (column.dt.normalize(), pd.Timestamp(self.bound)) if is_date(column) else (column, self.bound)
        return (values >= bound if self.at_least else values <= bound).to_numpy(bool)


def is_date(column: pd.Series) -> bool:
    return pd.api.types.is_datetime64_any_dtype(column)


def choices(column: pd.Series) -> list[str] | None:
    """The values that a rule may name, or None if it takes a bound. Rare ones could identify someone: never those."""
    if (is_date(column) or pd.api.types.is_numeric_dtype(column)) and column.nunique() > 2:
        return None
    counts = _as_text(column).value_counts().head(MOST_VALUES)
    return sorted(counts.index[counts >= 5])


def _as_text(column: pd.Series) -> pd.Series:
    return column.astype(str).str.removesuffix(".0") if pd.api.types.is_float_dtype(column) else column.astype(str)
