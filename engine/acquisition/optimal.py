"""The batch that most lowers the uncertainty of the effect over the whole audience.

The effect is treated as normal: customer i's is z_i . u, with u standard normal. Testing a customer then lowers the
audience's summed variance by an amount that needs no outcome, so a batch can be built up one pick after another.
"""

from collections.abc import Callable

import numpy as np

from engine import progress
from engine.acquisition.base import Choice, Pool
from engine.acquisition.belief import Belief, believe, thin
from engine.acquisition.pairing import pair_arms
from engine.models.scores import CHUNK

STEPS = 48  # a larger batch is picked several customers at a time
SHORTLIST = 12_000  # candidates compared, or six for each place if that is more
TARGETS = 4096  # customers who stand for the audience


def choose(pool: Pool, size: int, rng: np.random.Generator) -> Choice:
    weights = np.array(pool.weights or (1, 0, 0), float)
    criteria = np.array([pool.audience.degree[pool.candidates], pool.clusters.distance[pool.candidates]], np.float32)
    criteria -= criteria.min(1, keepdims=True)
    criteria *= weights[1:, None] / (criteria.max(1, keepdims=True) + 1e-12)
    kept = _shortlist(pool, criteria.sum(0), size, rng)
    rows, criteria = pool.candidates[kept], criteria[:, kept]

    belief, posterior = _known(pool, size, rng)
    own, fixed = belief(rows), criteria.sum(0)
    information, free, picks = np.zeros(len(rows)), np.ones(len(rows), bool), []
    for step in progress.track(np.array_split(np.arange(size), min(size, STEPS))):
        gain = posterior.gain(own.factors, own.noise)
        gain *= weights[0] / (gain[free].max() + 1e-30)
        best = np.argpartition(np.where(free, -gain - fixed, 1), len(step) - 1)[: len(step)]
        information[best], free[best] = gain[best], False
        posterior.add(own.factors[best], own.noise[best])
        picks.append(best)

    picked = np.concatenate(picks)
    parts = np.column_stack([information[picked], *criteria[:, picked]])
    return Choice(rows[picked], parts, pair_arms(own.likeness[picked], rng), np.full(size, 0.5))


def information(pool: Pool, size: int, rng: np.random.Generator) -> np.ndarray:
    """What each candidate would add to an even draw of `size`: the direction in which to move its chances."""
    belief, posterior = _known(pool, size, rng)
    even = belief(thin(pool.candidates, TARGETS, rng))
    posterior.add(even.factors, even.noise * len(even.noise) / size)
    chunks = np.array_split(pool.candidates, len(pool.candidates) // CHUNK + 1)
    return np.concatenate([posterior.gain(*belief(rows)[:2]) for rows in progress.track(chunks)])


def _known(pool: Pool, size: int, rng: np.random.Generator) -> tuple[Callable[[np.ndarray], Belief], "Posterior"]:
    """The belief about any rows, and what will be known once the pending outcomes are in."""
    everyone = np.arange(len(pool.audience)) if pool.scores is None else pool.scores.panel
    targets, pending = thin(everyone, TARGETS, rng), thin(pool.pending, SHORTLIST, rng)
    belief = believe(pool, targets, size, rng)
    posterior = Posterior(belief(targets).factors)
    waiting = belief(pending)
    posterior.add(waiting.factors, waiting.noise * len(pending) / max(1, len(pool.pending)))
    return belief, posterior


class Posterior:
    """What is known of u, and what one more customer would add."""

    def __init__(self, targets: np.ndarray) -> None:
        self.stake = targets.T.astype(float) @ targets / len(targets)
        self.precision = np.eye(targets.shape[1])

    def add(self, factors: np.ndarray, noise: np.ndarray) -> None:
        self.precision += (factors.T / noise.astype(float)) @ factors

    def gain(self, factors: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """The fall in the targets' mean variance from testing each of these customers next."""
        covariance = np.linalg.inv(self.precision)
        forms = (form.astype(np.float32) for form in (covariance @ self.stake @ covariance, covariance))
        fall, variance = (np.einsum("ij,ij->i", factors @ form, factors).clip(0) for form in forms)
        return fall / (noise + variance)


def _shortlist(pool: Pool, merit: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Places among the candidates, shuffled: the best on the other criteria, then those whose draws were kept."""
    count = max(SHORTLIST, 6 * size)
    priority = rng.random(len(merit))
    if count < len(merit):
        if pool.scores is not None:
            priority += np.isin(pool.candidates, pool.scores.panel)
        if merit.any():
            priority[np.argpartition(-merit, 2 * size)[: 2 * size]] += 2
    return rng.permutation(np.argpartition(-priority, min(count, len(merit)) - 1)[:count])
