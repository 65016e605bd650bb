"""Strategies that take the top of one ranking."""

import numpy as np

from engine.acquisition import random
from engine.acquisition.base import Choice, Pool


def best_first(score: np.ndarray, rng: np.random.Generator, among: np.ndarray | None = None) -> np.ndarray:
    """Positions from the highest score down, of all or `among` a mask. Ties fall at random, never by file order."""
    shuffled = rng.permutation(len(score))
    if among is not None:
        shuffled = shuffled[among[shuffled]]
    return shuffled[np.argsort(-score[shuffled], kind="stable")]


def top(pool: Pool, size: int, rng: np.random.Generator, by: str) -> Choice:
    """The candidates highest in the field `by` of the scores."""
    if pool.scores is None:
        return random.choose(pool, size, rng)
    return Choice(pool.candidates[best_first(getattr(pool.scores, by)[pool.candidates], rng)[:size]])
