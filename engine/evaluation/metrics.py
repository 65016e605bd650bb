"""How well a score ranks customers by uplift, measured on randomised rows that the score was not learnt from.

Every function takes `score, treated, probability, outcome` and, optionally, `round` (arms are compared within rounds)
and `weight` (how many customers a row stands for). A cut through tied scores takes the same part of each tied row, so
nothing depends on row order. A slice that lacks an arm has no uplift: it is NaN, never the other arm's mean.
"""

import numpy as np
import pandas as pd

Chance = np.ndarray | float


def rank_span(score: np.ndarray, weight: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The share of the weight that ranks above each row, without and with the rows tied with it."""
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
    weight: np.ndarray | None = None,
    *,
    share: float,
    per_arm: bool = False,
) -> float:
    """up@k: the mean effect in the top `share`. `per_arm` cuts each arm apart, as UMGNet's published tables do."""
    trial = _Trial(score, treated, probability, outcome, round, weight)
    if per_arm and 0 < trial.treated.sum() < len(trial.treated):
        for arm in (trial.treated, ~trial.treated):
            trial.start[arm], trial.end[arm] = rank_span(np.asarray(score)[arm], trial.weight[arm])
    return trial.uplift(0, share)


def qini_area(
    score: np.ndarray,
    treated: np.ndarray,
    probability: Chance,
    outcome: np.ndarray,
    round: np.ndarray | None = None,
    weight: np.ndarray | None = None,
) -> float:
    """The area between the Qini curve and a random ranking's line, per customer. Zero is no better than random."""
    trial = _Trial(score, treated, probability, outcome, round, weight)
    signal = np.where(trial.treated, 1, -1) * trial.inverse * trial.centred
    return float(np.average((0.5 - (trial.start + trial.end) / 2) * signal, weights=trial.weight))


def curves(
    score: np.ndarray,
    treated: np.ndarray,
    probability: Chance,
    outcome: np.ndarray,
    round: np.ndarray | None = None,
    weight: np.ndarray | None = None,
    *,
    points: int = 100,
) -> pd.DataFrame:
    """For each top `share`: its mean effect (`uplift`), and what targeting it adds per customer overall (`qini`)."""
    trial = _Trial(score, treated, probability, outcome, round, weight)
    shares = np.arange(1, points + 1) / points
    uplift = np.array([trial.uplift(0, share) for share in shares])
    return pd.DataFrame({"share": shares, "uplift": uplift, "qini": shares * uplift})


def deciles(
    score: np.ndarray,
    treated: np.ndarray,
    probability: Chance,
    outcome: np.ndarray,
    round: np.ndarray | None = None,
    weight: np.ndarray | None = None,
) -> pd.DataFrame:
    """The mean effect (`uplift`) in each tenth of the ranking; `decile` 1 has the highest scores."""
    trial = _Trial(score, treated, probability, outcome, round, weight)
    return pd.DataFrame({"decile": range(1, 11), "uplift": [trial.uplift(k / 10, (k + 1) / 10) for k in range(10)]})


class _Trial:
    def __init__(
        self,
        score: np.ndarray,
        treated: np.ndarray,
        probability: Chance,
        outcome: np.ndarray,
        round: np.ndarray | None,
        weight: np.ndarray | None,
    ) -> None:
        self.treated = np.asarray(treated, bool)
        self.weight = np.ones(len(score)) if weight is None else np.asarray(weight, float)
        self.inverse = inverse_probability(self.treated, probability)
        self.start, self.end = rank_span(score, self.weight)
        group = np.zeros(len(score), int) if round is None else np.unique(round, return_inverse=True)[1]
        outcome = np.asarray(outcome, float)
        base_rate = np.bincount(group, self.weight * outcome) / np.maximum(np.bincount(group, self.weight), 1e-300)
        self.centred = outcome - base_rate[group]

    def uplift(self, above: float, below: float) -> float:
        part = part_in_top(self.start, self.end, below) - part_in_top(self.start, self.end, above)
        mass = part * self.weight * self.inverse
        totals = np.bincount(self.treated, mass, 2)
        if totals.min() <= 0:
            return np.nan
        without, offered = np.bincount(self.treated, mass * self.centred, 2) / totals
        return float(offered - without)
