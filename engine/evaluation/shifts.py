"""Whether newer customers are clearly unlike those that a model was checked on."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from engine.data.encoding import as_numbers
from engine.evaluation.features import is_category, levels

CLEAR_SHIFT = 0.25  # the customary bound on the population stability index
FALSE_ALARMS = 1e-3
ROWS = 50_000  # of each, enough to see that much
RARE = 0.01  # levels with a smaller share of the customers are taken together


def shifts(before: pd.DataFrame, after: pd.DataFrame) -> list[str]:
    """A sentence for each shared column whose spread of values has clearly moved, most moved first."""
    before, after = (frame.iloc[:: 1 + len(frame) // ROWS] for frame in (before, after))
    found = []
    for name in before.columns.intersection(after.columns) if len(before) and len(after) else []:
        both = pd.concat([before[name], after[name]], ignore_index=True)
        both = both.astype("category") if is_category(before[name]) else both
        newer, level = np.arange(len(both)) >= len(before), levels(both)
        level = np.unique(np.where(np.bincount(level)[level] >= RARE * len(level), level, -1), return_inverse=True)[1]
        counts = np.array([np.bincount(level[side], minlength=level.max() + 1) for side in (~newer, newer)]) + 0.5
        old, new = counts / counts.sum(1, keepdims=True)
        index = float((new - old) @ np.log(new / old))
        p = chdtrc(max(1, len(old) - 1), index / (1 / len(before) + 1 / len(after)))
        if index > CLEAR_SHIFT and p * before.shape[1] < FALSE_ALARMS:
            found.append((-index, f"'{name}' has clearly shifted{_how(before[name], after[name])}."))
    return [text for _, text in sorted(found)]


def _how(before: pd.Series, after: pd.Series) -> str:
    blanks = before.isna().mean(), after.isna().mean()
    if abs(blanks[1] - blanks[0]) > CLEAR_SHIFT or max(blanks) == 1:
        return f": it was blank for {blanks[0]:.0%} of the customers, and now is for {blanks[1]:.0%}"
    if is_category(before):
        shares = pd.concat([side.astype(object).value_counts(normalize=True) for side in (before, after)], axis=1)
        old, new = shares.fillna(0).to_numpy().T
        most = abs(new - old).argmax()
        return f": '{shares.index[most]}' was {old[most]:.0%} of the customers, and now is {new[most]:.0%}"
    if pd.api.types.is_datetime64_any_dtype(before):
        return f": its middle date was {before.median():%Y-%m-%d}, and now is {after.median():%Y-%m-%d}"
    return ": its mean was {:,.4g}, and now is {:,.4g}".format(*(np.nanmean(as_numbers(s)) for s in (before, after)))
