"""Hard cases that the default model was tuned on, and real purchases with a planted effect."""

import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import sparse
from scipy.special import expit

from engine.benchmark.dataset import Dataset
from engine.data.audience import Audience

POOL = 5  # customers to choose from for each label; as many again are scored


def noisy(rng: Generator, x: np.ndarray | pd.DataFrame, baseline: np.ndarray, effect: np.ndarray) -> Dataset:
    return Dataset.simulated(Audience.from_arrays(x), baseline, effect, rng.normal(size=(len(x), 2)))


def bernoulli(rng: Generator, x: np.ndarray | pd.DataFrame, without: np.ndarray, offered: np.ndarray) -> Dataset:
    outcomes = rng.random((len(x), 2)) < np.column_stack([without, offered])
    return Dataset(Audience.from_arrays(x), outcomes.astype(float), offered - without)


def yes_no(rng: Generator, size: int) -> Dataset:
    x = rng.normal(size=(size, 10))
    odds = -1 + 0.8 * x[:, 0] - 0.5 * x[:, 1] + 0.3 * x[:, 2]
    return bernoulli(rng, x, expit(odds), expit(odds + 0.4 + 0.7 * x[:, 3] - 0.8 * (x[:, 0] > 0.8)))


def rare(rng: Generator, size: int) -> Dataset:
    """About 2% buy without the offer."""
    x = rng.normal(size=(size, 10))
    odds = -4.2 + 0.7 * x[:, 0] + 0.4 * x[:, 1]
    return bernoulli(rng, x, expit(odds), expit(odds + 0.1 + 1.1 * (x[:, 2] > 0.3)))


def revenue(rng: Generator, size: int) -> Dataset:
    """Four in five spend nothing, and the others' spend is log-normal."""
    x = rng.normal(size=(size, 8))
    odds = -1.6 + 0.6 * x[:, :1] + 0.4 * x[:, 1:2] + np.outer(0.2 + 0.9 * (x[:, 2] > 0), [0, 1])
    basket = np.exp(3.3 + 0.5 * x[:, :1])
    outcomes = (rng.random((size, 2)) < expit(odds)) * basket * rng.lognormal(-0.4, 0.8**0.5, (size, 2))
    effect = np.diff(expit(odds) * basket)[:, 0]
    return Dataset(Audience.from_arrays(np.column_stack([basket, x[:, 1:]])), outcomes, effect)


def growing_noise(rng: Generator, size: int) -> Dataset:
    x = rng.normal(size=(size, 8))
    spend = np.exp(0.7 * x[:, 0])
    noise = 0.7 * spend[:, None] * rng.normal(size=(size, 2))
    effect = 0.3 * spend + 0.8 * np.tanh(x[:, 1])
    return Dataset.simulated(Audience.from_arrays(np.column_stack([spend, x[:, 1:]])), 2 * spend, effect, noise)


def thresholds(rng: Generator, size: int) -> Dataset:
    x, cut = rng.random((size, 10)), rng.uniform(0.3, 0.7, 6)
    above = x[:, :6] > cut
    effect = 2.5 * (above[:, 0] & above[:, 1]) - 2 * (above[:, 2] & ~above[:, 0] & ~above[:, 3])
    return noisy(rng, x, 1.5 * (above[:, 4] ^ above[:, 5]) + x[:, 0], effect)


def many_levels(rng: Generator, size: int) -> Dataset:
    """150 branches of unequal size, each with a base rate and an effect of its own."""
    popularity = 1 / np.arange(10, 160)
    branch = rng.choice(150, size, p=popularity / popularity.sum())
    x = pd.DataFrame(rng.normal(size=(size, 4))).assign(branch=pd.Categorical(branch))
    return noisy(rng, x, rng.normal(size=150)[branch] + x[0].to_numpy(), (rng.random(150) < 0.3)[branch] * 1.5)


def useless_columns(rng: Generator, size: int) -> Dataset:
    x = rng.normal(size=(size, 300))
    a, b, c, d = x[:, rng.permutation(300)[:4]].T
    return noisy(rng, x, a + 0.5 * b**2, 0.5 + c + 1.5 * (d > 0.5))


def no_signal(rng: Generator, size: int) -> Dataset:
    x = rng.normal(size=(size, 12))
    return noisy(rng, x, x[:, 0] + np.sin(x[:, 1]) + 0.5 * x[:, 2] * x[:, 3], np.full(size, 0.5))


def smooth_blend(rng: Generator, size: int) -> Dataset:
    """A random neural network of correlated features: nothing is sparse or along the axes."""
    x = rng.normal(size=(size, 8)) + 0.7 * rng.normal(size=(size, 1))
    baseline, effect = rng.normal(size=(2, 6)) @ np.tanh(x @ rng.normal(size=(8, 6)) / 2 + rng.normal(size=6)).T / 2
    return noisy(rng, x, baseline, effect)


def sparse_shop(rng: Generator, size: int) -> Dataset:
    """15 purchases each from 5,000 products in 20 aisles. The offer works on those who favour three of the aisles."""
    taste = rng.dirichlet(np.full(20, 0.15), size)
    buyer = np.repeat(np.arange(size), rng.poisson(15 * rng.lognormal(-0.18, 0.6, size)))
    aisle = (rng.random((len(buyer), 1)) > taste.cumsum(1)[buyer, :-1]).sum(1)
    product = aisle * 250 + (250 * rng.random(len(buyer)) ** 3).astype(int)
    graph = sparse.csr_array((np.ones(len(buyer)), (buyer, product)), (size, 5000)).sign()
    x = rng.normal(size=(size, 4))
    audience = Audience.from_arrays(x, graph)
    return Dataset.simulated(audience, x[:, 0], 4 * taste[:, :3].sum(1), rng.normal(size=(size, 2)))


def rotated(rng: Generator, size: int, effect: Callable[[np.ndarray], np.ndarray]) -> Dataset:
    """A simple world seen through a random rotation, so that each of its causes is a mix of all ten columns."""
    z = rng.normal(size=(size, 10))
    x = z @ np.linalg.qr(rng.normal(size=(10, 10)))[0]
    return noisy(rng, x, z[:, 2] + 0.5 * z[:, 0] + np.sin(z[:, 3]), effect(z))


def mixed_table(rng: Generator, size: int, width: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Correlated numbers, skewed amounts, flags and categories in turn; and the normal score behind each column."""
    z = 0.85 * rng.normal(size=(size, width)) + rng.normal(size=(size, 4)) @ rng.normal(0, 0.26, (4, width))
    kinds = [
        lambda column: column,
        lambda column: np.exp(column),
        lambda column: 1.0 * (column > 0),
        lambda column: pd.Categorical(rng.permutation(4)[np.digitize(column, [-0.7, 0, 0.7])]),
    ]
    return pd.DataFrame({index: kinds[index % 4](z[:, index]) for index in range(width)}), z


def wide_mixed(rng: Generator, size: int) -> Dataset:
    """Sixty columns of all kinds, of which ten matter, through thresholds that interact."""
    x, z = mixed_table(rng, size, 60)
    used = rng.permutation(60)[:10]
    above = (z[:, used] > np.where(used % 4 < 2, rng.uniform(-0.5, 0.5, 10), 0)).T
    effect = 2 * (above[0] & above[1]) - 1.5 * (above[2] & ~above[3]) + 1.5 * (above[0] & above[4] & ~above[5])
    return noisy(rng, x, 1.5 * (above[6] & above[7]) + above[8] + 0.5 * z[:, used[9]], effect)


# Each with a budget at which its effects begin to show.
WORLDS: dict[str, tuple[Callable[[Generator, int], Dataset], int]] = {
    "yes-no": (yes_no, 1000),
    "rare": (rare, 4000),
    "revenue": (revenue, 2000),
    "growing-noise": (growing_noise, 400),
    "thresholds": (thresholds, 400),
    "many-levels": (many_levels, 1000),
    "useless-columns": (useless_columns, 400),
    "no-signal": (no_signal, 400),
    "smooth-blend": (smooth_blend, 400),
    "sparse-shop": (sparse_shop, 400),
    "rotated-threshold": (partial(rotated, effect=lambda z: 2.0 * (z[:, 0] > 0.3)), 1000),
    "rotated-product": (partial(rotated, effect=lambda z: z[:, 0] * z[:, 1]), 1000),
    "rotated-saturating": (partial(rotated, effect=lambda z: 1.5 * np.tanh(2 * z[:, 0])), 1000),
    "wide-mixed": (wide_mixed, 1000),
}


def hard_case(name: str, seed: int) -> Dataset:
    world, budget = WORLDS[name]
    return world(np.random.default_rng([seed, 30, list(WORLDS).index(name)]), 2 * POOL * budget)


@cache
def complete_journey() -> Dataset:
    """Real households and spend. The planted effect follows private-label and produce buying, which no model sees."""
    folder, start = Path(os.environ["LIFTPLAN_DATA"]) / "completejourney", pd.Timestamp("2017-07-01")
    lines = pd.read_parquet(folder / "transactions.parquet")
    day = (lines["transaction_timestamp"] - start) / pd.Timedelta(days=1)
    before = lines.assign(day=day)[day.between(-90, 0, "left")]
    before = before.merge(pd.read_parquet(folder / "products.parquet"), on="product_id", how="left")
    homes = before.assign(own=before["brand"] == "Private", fresh=before["department"] == "PRODUCE")
    homes = homes.groupby("household_id")
    features = np.log1p(homes.agg(spend=("sales_value", "sum"), baskets=("basket_id", "nunique")))
    features = features.assign(recency=-homes["day"].max()).reset_index()
    audience = Audience.from_frames(features, "household_id", before[["household_id", "product_id"]], "product_id")
    later = lines[day.between(0, 28, "left")].groupby("household_id")["sales_value"].sum()
    baseline = np.sqrt(later.reindex(features["household_id"], fill_value=0).to_numpy())
    effect = 1 + 8 * (homes[["own", "fresh"]].mean().rank(pct=True) - 0.5).sum(axis=1).to_numpy()
    return Dataset.simulated(audience, baseline, effect, np.zeros((len(effect), 2)))
