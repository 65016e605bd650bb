"""Feature columns in the two simple forms that checks and explanations share."""

import numpy as np
import pandas as pd

from engine.data.encoding import as_numbers

BINS = 8


def is_category(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def levels(column: pd.Series, bins: int = BINS) -> np.ndarray:
    """Each row's category, or its band of a number or date. Blanks are level 0."""
    if is_category(column):
        return column.cat.codes.to_numpy().astype(np.intp) + 1
    numbers = as_numbers(column)
    known = np.isfinite(numbers)
    if not known.any():
        return np.zeros(len(numbers), np.intp)
    edges = np.unique(np.quantile(numbers[known], np.arange(1, bins) / bins, method="lower"))
    return np.where(known, edges.searchsorted(numbers) + 1, 0)


def level_means(level: np.ndarray, values: np.ndarray, least: float) -> np.ndarray:
    """For each row, the mean of `values` in its level. Levels of fewer than `least` rows are taken together."""
    level = np.where(np.bincount(level)[level] >= least, level + 1, 0)
    return np.bincount(level, values)[level] / np.bincount(level)[level]
