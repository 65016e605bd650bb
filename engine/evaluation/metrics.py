"""How well a score ranks customers by uplift, measured on randomised rows that the score was not learnt from.

Arms are compared within each `round`, if given. A cut through tied scores takes the same part of each tied row, so
nothing depends on row order. A slice that lacks an arm has no uplift: it is NaN, never the other arm's mean.
"""

import numpy as np

Chance = np.ndarray | float


def rank_span(score: np.ndarray, weight: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The share of the rows that ranks above each row, without and with the rows tied with it."""
    _, level = np.unique(-np.asarray(score, float), return_inverse=True)
    edges = np.r_[0, np.bincount(level, weight).cumsum()]
    return edges[level] / edges[-1], edges[level + 1] / edges[-1]


def part_in_top(start: np.ndarray, end: np.ndarray, share: float) -> np.ndarray:
    """How much of each `rank_span` lies in the top `share`: 0, 1, or in between where the cut goes through it."""
    part = np.divide(share - start, end - start, out=(start < share).astype(float), where=end > start)
    return np.clip(part, 0, 1).round(9)


def inverse_probability(treated: np.ndarray, probability: Chance) -> np.ndarray:
    """One over the chance of the arm that each row got."""
    return 1 / np.where(treated, probability, 1 - np.asarray(probability))


def uplift_at(
    score: np.ndarray,
    treated: np.ndarray,
    probability: Chance,
    outcome: np.ndarray,
    round: np.ndarray | None = None,
    *,
    share: float,
    per_arm: bool = False,
) -> float:
    """up@k: the mean effect in the top `share`. `per_arm` cuts each arm apart, as UMGNet's published tables do."""
    treated, (start, end) = np.asarray(treated, bool), rank_span(score)
    if per_arm and 0 < treated.sum() < len(treated):
        for arm in (treated, ~treated):
            start[arm], end[arm] = rank_span(score[arm])
    mass = part_in_top(start, end, share) * inverse_probability(treated, probability)
    totals = np.bincount(treated, mass, 2)
    if totals.min() <= 0:
        return np.nan
    without, offered = np.bincount(treated, mass * _centred(outcome, round), 2) / totals
    return float(offered - without)


def qini_area(
    score: np.ndarray, treated: np.ndarray, probability: Chance, outcome: np.ndarray, round: np.ndarray | None = None
) -> float:
    """The area between the Qini curve and a random ranking's line, per customer. Zero is no better than random."""
    start, end = rank_span(score)
    signal = np.where(treated, 1, -1) * inverse_probability(treated, probability) * _centred(outcome, round)
    return float(np.mean((0.5 - (start + end) / 2) * signal))


def _centred(outcome: np.ndarray, round: np.ndarray | None) -> np.ndarray:
    group = np.zeros(len(outcome), int) if round is None else np.unique(round, return_inverse=True)[1]
    return outcome - (np.bincount(group, outcome) / np.bincount(group))[group]
