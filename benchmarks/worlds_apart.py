"""Worlds for reporting alone. Never tune the model on them: add a hard case to `worlds` instead."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtr

from benchmarks.worlds import POOL, bernoulli, mixed_table, noisy
from engine.benchmark.dataset import Dataset
from engine.data.audience import Audience


def softplus(rng: Generator, size: int) -> Dataset:
    """A smooth effect on a baseline of maxima."""
    x = rng.normal(size=(12, size))
    baseline = np.maximum(np.maximum(x[0] + x[1], x[2]), 0) + np.maximum(x[3] + x[4], 0)
    effect = x[0] + np.logaddexp(0, x[1])
    return noisy(rng, x.T, baseline - effect / 2, effect)


def hinged_sums(rng: Generator, size: int) -> Dataset:
    """Each arm follows a sum of columns of its own, once that is above zero."""
    x = rng.normal(size=(12, size))
    without, offered = np.maximum(x[3] + x[4], 0), np.maximum(x[0] + x[1] + x[2], 0)
    return noisy(rng, x.T, without, offered - without)


def bumps(rng: Generator, size: int) -> Dataset:
    """The offer works near two points in three of eight dimensions, and puts customers off near a third."""
    x = rng.random((size, 8))
    near = np.exp(-6 * ((x[:, None, :3] - rng.random((3, 3))) ** 2).sum(2))
    return noisy(rng, x, 2 * np.sin(np.pi * x[:, 0] * x[:, 3]) + 4 * (x[:, 4] - 0.5) ** 2, near @ [3, 2, -2])


def trees(rng: Generator, size: int) -> Dataset:
    """Baseline and effect are each a sum of three random trees of depth two, on a mixed table."""
    x, z = mixed_table(rng, size, 24)

    def split() -> np.ndarray:
        column = rng.integers(24)
        return z[:, column] > rng.uniform(-0.8, 0.8) * (column % 4 < 2)

    def tree() -> np.ndarray:
        return rng.normal(0, 0.7, 4)[np.where(split(), 2 + split(), split())]

    return noisy(rng, x, tree() + tree() + tree(), tree() + tree() + tree())


def churn(rng: Generator, size: int) -> Dataset:
    """A quarter leave. The offer keeps some of the undecided, and reminds the dormant to go."""
    x, z = mixed_table(rng, size, 12)
    risk = -0.8 + 0.5 * z[:, 0] - 0.4 * z[:, 1] + 0.3 * (z[:, 2] > 0)
    change = -0.7 * expit(2 * (z[:, 4] + z[:, 5])) + 0.5 * (z[:, 1] < -0.8)
    return bernoulli(rng, x, ndtr(risk), ndtr(risk + change))


def orders(rng: Generator, size: int) -> Dataset:
    """Overdispersed counts. The offer adds orders among the occasional buyers of one segment."""
    x, z = mixed_table(rng, size, 12)
    rate = np.exp(-0.7 + 0.7 * z[:, 1] + 0.3 * np.abs(z[:, 0]))
    effect = 0.8 * (z[:, 6] > 0) * np.exp(-0.5 * z[:, 1] ** 2) + 0.1 * rate
    outcomes = rng.poisson(np.column_stack([rate, rate + effect]) * rng.gamma(2, 0.5, (size, 1)))
    return Dataset(Audience.from_arrays(x), outcomes.astype(float), effect)


def big_spenders(rng: Generator, size: int) -> Dataset:
    """One in ten buys, with a long tail of spend. The offer brings in some customers and fills others' baskets."""
    x, z = mixed_table(rng, size, 12)
    chance = expit(-2.5 + 0.8 * z[:, [5]] + np.outer(0.8 * expit(-2 * z[:, 0]), [0, 1]))
    basket = np.exp(3.8 + 0.6 * z[:, [1]] + np.outer(0.25 * (z[:, 2] > 0), [0, 1]))
    outcomes = (rng.random((size, 2)) < chance) * basket * rng.lognormal(-0.5, 1, (size, 2))
    return Dataset(Audience.from_arrays(x), outcomes, np.diff(chance * basket)[:, 0])


# Each with its budget.
APART: dict[str, tuple[Callable[[Generator, int], Dataset], int]] = {
    "softplus": (softplus, 500),
    "hinged-sums": (hinged_sums, 1000),
    "bumps": (bumps, 1000),
    "trees": (trees, 1000),
    "churn": (churn, 2000),
    "orders": (orders, 2000),
    "big-spenders": (big_spenders, 3000),
}


def apart(name: str, seed: int) -> Dataset:
    world, budget = APART[name]
    return world(np.random.default_rng([seed, 31, list(APART).index(name)]), 2 * POOL * budget)
