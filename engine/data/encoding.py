"""Typed feature columns as one numeric matrix."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

MAX_LEVELS = 24  # a category's rarer levels get no column of their own
CLIP = 8  # standard deviations; one mistyped value must not dominate a fit


class Encoded(NamedTuple):
    values: np.ndarray  # numbers and dates standardised, indicators centred
    sources: list[str]  # the feature behind each column


def encode(features: pd.DataFrame) -> Encoded:
    columns = [(str(name), column) for name in features for column in _columns(features[name])]
    if not columns:
        return Encoded(np.zeros((len(features), 1), np.float32), [""])
    values = np.empty((len(features), len(columns)), np.float32, order="F")
    for index, (_, column) in enumerate(columns):
        values[:, index] = column - column.mean() if column.dtype == bool else column
    return Encoded(values, [name for name, _ in columns])


def as_numbers(column: pd.Series) -> np.ndarray:
    """A number or date column as floats, dates in days."""
    if pd.api.types.is_datetime64_any_dtype(column):
        column = (column - pd.Timestamp(0, unit="s", tz=column.dt.tz)) / pd.Timedelta(days=1)
    return column.to_numpy(float, na_value=np.nan)


def _columns(column: pd.Series) -> Iterator[np.ndarray]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        counts = np.bincount(codes.astype(np.intp) + 1)  # a blank is a level too
        levels = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        for level in levels[1:] if len(levels) <= 2 else levels[:MAX_LEVELS]:
            yield codes == level - 1
        return
    numbers = as_numbers(column)
    blank = ~np.isfinite(numbers)
    known = numbers[~blank]
    if len(known) and known.min() < known.max():
        scaled = np.clip((numbers - known.mean()) / known.std(), -CLIP, CLIP).astype(np.float32)
        scaled[blank] = 0
        yield scaled
    if 0 < len(known) < len(numbers):
        yield blank
