"""Worlds whose effects are known: the nine of B-EMCMITE's table, and the example shop."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from engine.benchmark.dataset import Dataset
from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.example import generate_shop
from engine.models.base import Pair

CUSTOMERS = 2000  # the paper's pool of 1,000, and as many to score on

# A baseline returns (features, outcome without the offer). The formulas count features from 1, the arrays from 0.


def _mixed(rng: Generator, size: int, width: int) -> np.ndarray:
    return np.hstack([rng.normal(size=(size, width // 2)), rng.integers(2, size=(size, width // 2))])


def _linear(rng: Generator, size: int, width: int = 4) -> Pair:
    slopes, x = rng.normal(size=width), _mixed(rng, size, width)
    return x, x @ slopes


def _sundin(rng: Generator, size: int) -> Pair:
    x = _mixed(rng, size, 4)
    return x, 2 * expit(x[:, 0]) - 1


def _lu_line(x: np.ndarray) -> np.ndarray:
    return x[:, [0, 1, 10, 11]] @ [0.4, 0.154, -0.152, -0.126]


def _lu(rng: Generator, size: int) -> Pair:
    x = _mixed(rng, size, 20)
    return x, 2.455 - _lu_line(x)


def _zaidi_lower(rng: Generator, size: int) -> Pair:
    level = rng.binomial(2, 0.5, size)
    x = np.column_stack([rng.normal(size=(size, 3)), rng.random(size) < 0.25, level])
    return x, -6 + np.array([2, -1, -4])[level] + abs(x[:, 2] - 1)


def _zaidi(rng: Generator, size: int) -> Pair:
    normal, uniform = rng.normal(size=(size, 15)), rng.random((size, 15))
    flags = rng.random((size, 5)) < expit(normal[:, :5] - uniform[:, :5])
    counts = rng.poisson(np.maximum(0, 5 + 0.75 * normal[:, :5] * (uniform[:, :5] + flags)))
    x = np.hstack([normal, uniform, flags, counts])
    u = (x[:, 15:19] * np.exp(x[:, 29:33])).sum(1)
    return x, 0.15 * x[:, :5].sum(1) + 1.5 * np.exp(1 + 1.5 * u / (1 + u))


def _linear_effect(x: np.ndarray) -> np.ndarray:
    return 2 * x[:, 0] + 2 * x[:, 1] - 3


def _square_effect(x: np.ndarray) -> np.ndarray:
    return x[:, 0] ** 2 - 2


def _sin_effect(x: np.ndarray) -> np.ndarray:
    return 2 * np.sin(2 * x[:, 0] + 2 * x[:, 1])


def _athey_effect(x: np.ndarray) -> np.ndarray:
    return (1 + expit(20 * (x[:, :2] - 0.3))).prod(1) * np.sign(x[:, 0])


def _lu_effect(x: np.ndarray) -> np.ndarray:
    return _lu_line(x) - (0.254 * x[:, 1] ** 2 - 0.552 * x[:, 10] - 0.126 * x[:, 11] > 0)


SIMULATIONS: dict[str, tuple[Callable[[Generator, int], Pair], Callable[[np.ndarray], np.ndarray]]] = {
    "linear-linear": (_linear, _linear_effect),
    "linear-square": (_linear, _square_effect),
    "sundin-linear": (_sundin, _linear_effect),
    "sundin-square": (_sundin, _square_effect),
    "linear-square-p10": (partial(_linear, width=10), _square_effect),
    "lu-lu": (_lu, _lu_effect),
    "zaidi-athey": (_zaidi, _athey_effect),
    "linear-sin": (_linear, _sin_effect),
    "zaidi_lower-athey": (_zaidi_lower, _athey_effect),
}


def simulate(name: str, seed: int, customers: int = CUSTOMERS) -> Dataset:
    """`name` is the baseline's, then the effect's."""
    baseline, effect = SIMULATIONS[name]
    rng = stream(seed, Stream.SIMULATION, list(SIMULATIONS).index(name))
    x, without = baseline(rng, customers)
    return Dataset.simulated(Audience.from_arrays(x), without, effect(x), rng.normal(size=(customers, 2)))


def example_shop(seed: int) -> Dataset:
    shop = generate_shop(seed=seed)
    rows = np.arange(len(shop.effect))
    outcomes = np.column_stack([shop.outcomes(rows, np.full(len(rows), arm)) for arm in (False, True)])
    return Dataset(shop.audience, outcomes, shop.effect)
