"""Limiting the rare value so huge that it alone would decide a campaign. The rule never looks at the arm.

A value is huge if it passes two fences, both set by the customers whose outcome is not zero: one that a log-normal
fitted by quartiles passes in one campaign in a thousand, which spares long tails, and six times the fifth largest,
which spares a real group of large buyers. Among few buyers the first is loose, so 200 times is huge in any case.
A huge value counts as the largest other one.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from engine.models.base import Labels

FALSE_ALARMS = 0.001
RANK, LEAST_MULTIPLE, SURE_MULTIPLE = 5, 6, 200
LEAST = 4  # customers with a value, below which nothing is known of what is usual
NORMAL_QUARTILES = 2 * float(ndtri(0.75))  # standard deviations between them
QUARTILE_EFFICIENCY = 0.37  # quartiles know the spread as well as a standard deviation would from this share of values


def limited(labels: Labels) -> Labels:
    """The labels as models and estimates take them."""
    return replace(labels, outcome=limit(labels.outcome, labels.customer))


def limit(values: np.ndarray, customer: np.ndarray) -> np.ndarray:
    """Refunds count by their size. Unknown values stay unknown."""
    size = np.nan_to_num(abs(values))
    largest = pd.Series(size[size > 0]).groupby(customer[size > 0]).max().to_numpy()
    if len(largest) < LEAST:
        return values
    large = np.sort(largest)[-min(RANK, len(largest) // 3 + 1)]  # at most a third can be the exception
    usual = size[size <= np.clip(_log_normal_fence(largest), LEAST_MULTIPLE * large, SURE_MULTIPLE * large)].max()
    return values.clip(-usual, usual)


def _log_normal_fence(sizes: np.ndarray) -> float:
    lower, median, upper = np.quantile(np.log(sizes), [0.25, 0.5, 0.75], method="lower")
    reach = -stdtrit(QUARTILE_EFFICIENCY * len(sizes), FALSE_ALARMS / len(sizes))
    with np.errstate(over="ignore"):
        return float(np.exp(median + reach * (upper - lower) / NORMAL_QUARTILES))
