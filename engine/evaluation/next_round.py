"""What one more round is likely to add to the list's profit, and what it costs (a preposterior analysis).

The draws give each offer's effects as z . u, with u standard normal. Testing n customers whose outcomes have variance v
adds n E[z z' / v] to the precision of u. The variance that this takes from a customer's effect is the variance with
which their forecast will move, and the gain is what choosing again on the moved forecasts earns.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.acquisition.base import Pool
from engine.acquisition.belief import thin
from engine.acquisition.doubt import forecasts
from engine.acquisition.rounds import CEILING
from engine.models.scores import Scores

SAMPLE, WORLDS = 2000, 200  # customers who stand for the audience, and ways in which the round could turn out
# Draws have heavier tails than a normal, and a model learns more slowly than a normal posterior would. Later rounds
# brought about this share of the gain on the benchmark's tuning markets.
REALISED = 0.55


class NextRound(NamedTuple):
    size: int  # as the budget counts it
    gain: float  # expected rise in the profit of the list
    spend: float  # on the round's contacts, discounts and vouchers
    cost: float  # what its offers earn less than giving those customers the recommendation

    @property
    def net(self) -> float:
        return self.gain - self.cost


def next_round(pool: Pool, size: int, listed: int, variance: float) -> NextRound:
    """`listed` customers could be on today's list. `variance` is the outcome's, for a model that does not give it."""
    design, count, rng = pool.design, len(pool.offers), np.random.default_rng(0)
    everyone = design.holdout == "everyone"
    size = min(size, int(len(pool.candidates) * (CEILING if everyone else 1)))
    offered = size / count if everyone else size / (count + 1)
    held = len(pool.candidates) - size if everyone else offered
    kept = np.intersect1d(pool.offers[0].panel, pool.candidates, assume_unique=True)
    rows = thin(kept if len(kept) else pool.offers[0].panel, SAMPLE, rng)
    profit, spend, sd = forecasts(design, pool.offers, rows, listed)

    learnt = np.column_stack([_learnt(scores, rows, offered, held, variance) for scores in pool.offers])
    luck = rng.normal(size=(WORLDS // 2, len(rows), count)).astype(np.float32)
    moved = profit + sd * np.sqrt(learnt) * np.concatenate([luck, -luck])  # mirrored, so that luck alone gains nothing
    best, sent = profit.max(1).clip(0).mean(), offered * count
    gain = REALISED * (listed - sent) * (moved.max(2).clip(0).mean() - best)
    # A test's own spend is outside the cap, so its offers earn their whole profit and free their places on the list.
    earned = forecasts(replace(design, cap=None), pool.offers, rows, listed)[0].mean()
    return NextRound(size, max(0.0, float(gain)), float(sent * spend.mean()), float(sent * (best - earned)))


def _learnt(scores: Scores, rows: np.ndarray, offered: float, held: float, variance: float) -> np.ndarray:
    """The share of each customer's uncertainty that the round would remove."""
    z = scores.factors(rows).astype(float)
    without, treated = scores.variance[:, rows].astype(float)
    if not (without.all() and treated.all()):
        without = treated = np.full(len(rows), variance)
    precision = offered * held / (treated * held + without * offered + 1e-30) / len(rows)
    left = np.einsum("ij,ji->i", z, np.linalg.solve(np.eye(z.shape[1]) + (z.T * precision) @ z, z.T))
    return (1 - left / ((z**2).sum(1) + 1e-30)).clip(0, 1)
