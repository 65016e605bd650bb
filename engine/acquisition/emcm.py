"""B-EMCMITE: test whoever would most change a polynomial regression on the estimated effects."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from engine import progress
from engine.acquisition import random
from engine.acquisition.base import Choice, Pool
from engine.errors import InputError
from engine.models.inputs import columns
from engine.models.scores import CHUNK, Scores

RIDGE = 0.1  # keeps the regression defined with more terms than labels
LINEAR, QUADRATIC = 40, 10  # columns that enter alone, and in products too
ODDS = 0.1, 0.9


def choose(
    pool: Pool,
    size: int,
    rng: np.random.Generator,
    zeta: float = 5.0,
    draws: int = 10,
    subsample: int = 5000,
    proportional: bool = True,
    paper: bool = False,
) -> Choice:
    """`draws` is the paper's B. Without `proportional`, arms are left to an even toss.

    With `paper`, the change in the coefficients is measured by its L1 norm, as the authors' code does.
    """
    if zeta < 0 or draws < 1 or subsample < 1:
        raise InputError("B-EMCMITE needs a zeta of zero or more, and at least one draw and one candidate to compare.")
    scores = pool.scores
    if scores is None:
        return random.choose(pool, size, rng)
    known = np.r_[pool.labelled, pool.pending].astype(int)
    terms, weight = polynomial(pool, scores, known), 1 + zeta * scores.type_s.astype(float)
    regression = Regression(terms(known[:1]).shape[1])
    for rows in np.array_split(known, len(known) // CHUNK + 1):
        regression.add(terms(rows), weight[rows], scores.uplift[rows])

    left, chosen = pool.candidates, np.empty(0, int)
    while len(chosen) < size:
        progress.report(len(chosen) / size)
        rows, count = left, size - len(chosen)
        if len(left) > subsample:
            # An exponential race samples in proportion to Type-S error. A fresh sample follows once a tenth is taken.
            race = rng.exponential(size=len(left)) / (scores.type_s[left] + 1e-6)
            rows, count = left[np.argpartition(race, subsample)[:subsample]], min(count, -(-subsample // 10))
        picks = regression.picks(terms(rows), weight[rows], effect_draws(scores, rows, draws, rng), 1 if paper else 2)
        taken = rows[list(islice(picks, count))]
        left, chosen = np.delete(left, np.searchsorted(left, taken)), np.r_[chosen, taken]
    if not proportional:
        return Choice(chosen)
    probability = np.clip(scores.offer_variance_share[chosen].astype(float), *ODDS)
    return Choice(chosen, treated=rng.random(size) < probability, probability=probability)


class Regression:
    """Weighted ridge regression, kept as its normal equations."""

    def __init__(self, terms: int) -> None:
        self.gram, self.moment = RIDGE * np.eye(terms), np.zeros(terms)

    def add(self, x: np.ndarray, weight: np.ndarray, effect: np.ndarray) -> None:
        self.gram += (x.T * weight) @ x
        self.moment += x.T @ (weight * effect)

    def picks(self, x: np.ndarray, weight: np.ndarray, draws: np.ndarray, norm: int = 2) -> Iterator[int]:
        """Candidates, best first, each added with its mean draw. `draws` is draws x candidates.

        With G the Gram matrix, adding (x, w, y) moves the coefficients by G⁻¹x · w (y - xθ) / (1 + w xG⁻¹x).
        Each candidate's |G⁻¹x|² (G⁻¹x for the L1 `norm`) and xG⁻¹x follow a pick by a rank-one update, with no refit.
        """
        inverse, x = np.linalg.inv(self.gram), np.asfortranarray(x)
        solved = x @ inverse
        length, leverage, fitted = (solved**2).sum(1), (solved * x).sum(1), solved @ self.moment
        taken = np.zeros(len(x), bool)
        for _ in range(len(x)):
            gain = weight / (1 + weight * leverage)
            reach = np.abs(solved).sum(1) if norm == 1 else np.sqrt(length.clip(0))
            change = reach * gain * np.abs(draws - fitted).mean(0)
            best = int(np.where(taken, -1, change).argmax())
            step, effect = inverse @ x[best], draws[:, best].mean()
            along, twice = x @ step, x @ (inverse @ step)
            fitted += along * (gain[best] * (effect - fitted[best]))
            length += gain[best] * along * (gain[best] * (step @ step) * along - 2 * twice)
            leverage -= gain[best] * along**2
            if norm == 1:
                solved -= gain[best] * np.outer(along, step)
            inverse -= gain[best] * np.outer(step, step)
            self.add(x[[best]], weight[[best]], np.array([effect]))
            taken[best] = True
            yield best


def polynomial(pool: Pool, scores: Scores, known: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Rows -> terms up to the second degree. A wide table keeps the columns that track the estimated effect best."""
    x, effect = columns(pool.audience, known[:CHUNK]), scores.uplift[known[:CHUNK]]
    tracking = np.abs((effect - effect.mean()) @ x) / (x.std(0) + 1e-6)
    kept = np.argsort(-tracking, kind="stable")[:LINEAR]
    first, second = np.triu_indices(min(len(kept), QUADRATIC))

    def terms(rows: np.ndarray) -> np.ndarray:
        x = columns(pool.audience, rows)[:, kept].astype(float)
        return np.column_stack([np.ones(len(x)), x, x[:, first] * x[:, second]])

    return terms


def effect_draws(scores: Scores, rows: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draws x rows: the model's own where they were kept, and normal ones of the same mean and spread elsewhere."""
    count = min(count, scores.draws.shape[1])
    draws = scores.uplift[rows] + scores.spread[rows] * rng.normal(size=(count, len(rows)))
    kept = np.isin(rows, scores.panel)
    which = rng.choice(scores.draws.shape[1], count, replace=False)
    draws[:, kept] = scores.draws[np.ix_(np.searchsorted(scores.panel, rows[kept]), which)].T
    return draws
