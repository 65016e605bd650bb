"""Features that were recorded after the send and give the outcome away."""

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.encoding import as_numbers
from engine.evaluation.features import is_category, level_means, levels
from engine.evaluation.postdated import postdated_columns
from engine.models.base import Labels

ROWS = 30_000  # enough to see a leak
LEAST = 15  # customers who bought, and who did not, before anything is concluded
TELLS = 0.8  # of the variance in who responded, explained by one threshold
IMPOSSIBLE = 1e-12  # the chance, at the overall rate, of a group in which everyone responded
ARMS_DIFFER, NOT_RANDOMISED = 6.6, 0.05  # chi-squared at p = 0.01; the share of the arms' variance that is too much
COPY, COPY_WITHOUT_LARGEST = 0.99, 0.98  # correlations with the outcome
HOLDS_EFFECT = 11  # chi-squared at p = 0.001
CAUSE = ", so it was probably recorded after the offer went out."


def leaking_features(audience: Audience, labels: Labels) -> dict[str, str]:
    """Each such feature, with the reason. Strength alone is no reason: past spend may predict spend very well."""
    leaks = evident_leaks(audience, labels)
    for number in np.unique(labels.round[(labels.round <= 0) & ~labels.earlier]):  # live rounds' features are frozen
        past = labels[labels.round == number]
        for name in postdated_columns(audience.features.iloc[past.rows].drop(columns=list(leaks)), past):
            leaks[name] = "Adjusting for it moves the measured lift further than chance allows" + CAUSE
    return leaks


def evident_leaks(audience: Audience, labels: Labels) -> dict[str, str]:
    """Those that show by themselves, as they do even if the offer has too little effect for an estimate to move."""
    leaks: dict[str, str] = {}
    source = np.minimum(labels.round, 1)  # a file may postdate one past campaign and predate the rest
    for number in np.unique(source):
        part = labels[np.flatnonzero(source == number)]
        part = part[np.random.default_rng(0).permutation(len(part))[:ROWS]]
        if len(part) < 2 * LEAST or np.ptp(part.outcome) == 0:
            continue
        rank = pd.Series(part.outcome).rank().to_numpy()
        for name, column in audience.features.iloc[part.rows].items():
            reason = _tells_who_bought(column, part) or _copies_amount(column, part, rank)
            if reason:
                leaks.setdefault(str(name), reason + CAUSE)
    return leaks


def _tells_who_bought(column: pd.Series, labels: Labels) -> str | None:
    bought = labels.outcome != 0
    count, buyers = len(bought), int(bought.sum())
    if min(buyers, count - buyers) < LEAST:
        return None
    if is_category(column):
        level = levels(column)
        orders = [level_means(level, bought, least=10)]
        groups = [level == common for common in np.argsort(-np.bincount(level))[:3]]
    else:
        numbers = as_numbers(column)
        blank = np.isnan(numbers)
        orders = [np.where(blank, end, numbers) for end in ((-np.inf, np.inf) if blank.any() else (0,))]
        groups = [blank, numbers == 0, blank | (numbers == 0)]
    if max(_best_cut(order, bought) for order in orders) >= TELLS:
        return "It tells almost exactly who responded"
    for group in (*groups, *(~group for group in groups)):
        size, hits = int(group.sum()), int(bought[group].sum())
        if LEAST <= size == hits and buyers < count / 2 and size * np.log(buyers / count) < np.log(IMPOSSIBLE):
            return "Every customer with certain values of it responded"
        # Dormant customers may honestly never buy. But then the offer could not have moved anyone out of that group,
        # and a large gap between the arms means rather that they were not drawn at random.
        if hits == 0 and size >= count / 2 and size * buyers / count >= 2 * LEAST:
            moved = _correlation(group, labels.treated - labels.probability) ** 2
            if ARMS_DIFFER / count < moved < NOT_RANDOMISED:
                return "Nobody responded without it, and the offer changed it"
    return None


def _best_cut(order: np.ndarray, bought: np.ndarray) -> float:
    """The largest share of the variance of `bought` that one threshold on `order` explains."""
    level = np.unique(order, return_inverse=True)[1]
    below, excess = np.bincount(level).cumsum()[:-1], np.bincount(level, bought - bought.mean()).cumsum()[:-1]
    return float((excess**2 / (below * (len(order) - below))).max(initial=0) / bought.var())


def _copies_amount(column: pd.Series, labels: Labels, rank: np.ndarray) -> str | None:
    if is_category(column) or labels.binary or np.count_nonzero(labels.outcome) < LEAST:
        return None
    numbers = np.nan_to_num(as_numbers(column), posinf=0, neginf=0)
    beyond = (numbers - labels.outcome)[labels.outcome > 0]
    equal = np.unique(labels.outcome[labels.outcome > 0][beyond < 1e-6])
    # A subscription's price looks the same, so this sign counts only where the file may postdate the send.
    if labels.round[0] <= 0 and not labels.earlier[0] and (beyond > -1e-6).all() and len(equal) >= LEAST // 2:
        return "It is never below the outcome and often exactly equal to it, like a total that includes it"
    for feature, outcome in ((numbers, labels.outcome), (pd.Series(numbers).rank().to_numpy(), rank)):
        match = abs(_correlation(feature, outcome))
        # One huge customer can make any two amounts correlate, so a match must hold without the largest too.
        usual = outcome <= np.quantile(outcome[labels.outcome != 0], 0.9)
        if match > COPY and abs(_correlation(feature[usual], outcome[usual])) > COPY_WITHOUT_LARGEST:
            # What was known beforehand cannot hold the offer's effect, which then shows in what is left over.
            left = outcome - np.polyval(np.polyfit(feature, outcome, 1), feature)
            by_arm = _correlation(left, labels.treated - labels.probability) ** 2 * len(left)
            if match > 1 - 1e-9 or by_arm < HOLDS_EFFECT:
                return "It is almost a copy of the outcome"
    return None


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if first.std() > 0 and second.std() > 0 else 0.0
