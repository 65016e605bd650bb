"""The batch that most lowers the uncertainty of the effect over the whole audience."""

import numpy as np

from engine.acquisition.base import Choice, Pool


def choose(pool: Pool, size: int, rng: np.random.Generator) -> Choice:
    x = pool.audience.x[pool.candidates]
    gain = 1 + (x**2).mean(1) if pool.scores is None else pool.scores.spread[pool.candidates] + 1e-9
    picked = np.argsort(rng.exponential(size=len(gain)) / gain)[:size]
    parts = np.zeros((size, 3))
    parts[:, 0] = gain[picked] / gain.max()
    return Choice(pool.candidates[picked], parts)
