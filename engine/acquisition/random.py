"""Uniform random sampling, the yardstick for the other strategies."""

import numpy as np

from engine.acquisition.base import Choice, Pool


def choose(pool: Pool, size: int, rng: np.random.Generator) -> Choice:
    return Choice(rng.choice(pool.candidates, size, replace=False))
