"""Limiting the rare value so huge that it alone would decide a campaign. The rule never looks at the arm.

A value is huge if it passes two fences, both set by the customers whose outcome is not zero:
one that a log-normal fitted by quartiles passes in one campaign in a hundred, and five times the fifth largest.
The first spares long tails, and the second a real group of large buyers. A huge value counts as the largest other one.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from engine.models.base import Labels

FALSE_ALARMS = 0.01
RANK, MULTIPLE = 5, 5
LEAST = 4  # customers with a value, below which nothing is known of what is usual
NORMAL_QUARTILES = 2 * float(ndtri(0.75))  # standard deviations between them


def limited(labels: Labels) -> Labels:
    """The labels as models and estimates take them."""
    return replace(labels, outcome=limit(labels.outcome, labels.customer))


def limit(values: np.ndarray, customer: np.ndarray) -> np.ndarray:
    """Refunds count by their size. Unknown values stay unknown."""
    size = np.nan_to_num(abs(values))
    largest = pd.Series(size[size > 0]).groupby(customer[size > 0]).max().to_numpy()
    if len(largest) < LEAST:
        return values
    usual = size[size <= max(_log_normal_fence(largest), _rank_fence(largest))].max()
    return values.clip(-usual, usual)


def _log_normal_fence(sizes: np.ndarray) -> float:
    lower, median, upper = np.quantile(np.log(sizes), [0.25, 0.5, 0.75], method="lower")
    return float(np.exp(median - ndtri(FALSE_ALARMS / len(sizes)) * (upper - lower) / NORMAL_QUARTILES))


def _rank_fence(sizes: np.ndarray) -> float:
    """Among few customers, at most a third can be the exception."""
    return MULTIPLE * float(np.sort(sizes)[-min(RANK, len(sizes) // 3 + 1)])
