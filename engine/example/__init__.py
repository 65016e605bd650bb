"""A generated shop whose true effects are known, for trying the product and for benchmarks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.design.streams import Stream, stream

CUSTOMERS = 12_000
AISLES = ("Coffee", "Bakery", "Garden", "Pets", "Baby", "Wine", "Sport", "Books")
REGIONS = ("North", "South", "East", "West")


@dataclass(frozen=True)
class Shop:
    customers: pd.DataFrame
    purchases: pd.DataFrame
    baseline: np.ndarray  # each customer's chance of buying without the offer
    effect: np.ndarray  # and what the offer adds to it
    luck: np.ndarray

    @cached_property
    def audience(self) -> Audience:
        return Audience.from_frames(self.customers, "customer_id", self.purchases, "product_id")

    def outcomes(self, rows: np.ndarray, treated: np.ndarray) -> np.ndarray:
        """Who buys: 1 or 0, the same whenever it is asked."""
        return (self.luck[rows] < self.baseline[rows] + treated * self.effect[rows]).astype(float)

    @property
    def baskets(self) -> np.ndarray:
        return (self.customers["spend"] / self.customers["orders"]).to_numpy()

    def two_offers(self) -> np.ndarray:
        """A second story, at the rates of an e-mail campaign: the chance of buying with no offer, and with each of two.

        A voucher wins back lapsed customers. Free delivery tempts active ones with small baskets.
        """
        lapsed = _step(self.customers["days_since_order"].to_numpy(), 60, 8)
        small = 1 - _step(self.baskets, 29, 2.5)
        usual = self.baseline / 5
        return np.column_stack([usual, usual + 0.1 * lapsed, usual + 0.1 * small * (1 - 0.7 * lapsed)])


def _step(values: np.ndarray, middle: float, width: float) -> np.ndarray:
    """Rises smoothly from 0 to 1."""
    return 1 / (1 + np.exp((middle - values) / width))


def generate_shop(customers: int = CUSTOMERS, seed: int = 0, purchases_each: int = 12) -> Shop:
    """The offer wins back lapsed customers and tempts coffee buyers, but puts off the most loyal."""
    rng = stream(seed, Stream.EXAMPLE)
    ids = "C" + pd.Series(np.arange(1, customers + 1)).astype(str).str.zfill(len(str(customers)))
    loyalty = rng.normal(size=customers)
    recency = np.round(np.exp(3.7 - 0.5 * loyalty + 0.6 * rng.normal(size=customers)))
    orders = rng.poisson(np.exp(1.3 + 0.5 * loyalty)) + 1
    frame = pd.DataFrame(
        {
            "customer_id": ids,
            "age": np.where(rng.random(customers) < 0.05, np.nan, rng.integers(18, 80, customers)),
            "region": pd.Categorical.from_codes(rng.integers(len(REGIONS), size=customers), REGIONS),
            "joined": pd.Timestamp("2026-01-01") - pd.to_timedelta(rng.integers(30, 2000, customers), unit="D"),
            "days_since_order": recency,
            "orders": orders,
            "spend": np.round(orders * rng.lognormal(3.5, 0.4, customers), 2),
        }
    )

    favourite = rng.integers(len(AISLES), size=customers)
    buyer = np.repeat(np.arange(customers), rng.poisson(purchases_each * orders / orders.mean()))
    aisle = np.where(rng.random(len(buyer)) < 0.7, favourite[buyer], rng.integers(len(AISLES), size=len(buyer)))
    shelf = max(40, min(5000, customers // 40))
    product = aisle * shelf + (shelf * rng.random(len(buyer)) ** 2).astype(int)
    names = [f"{name} {number + 1}" for name in AISLES for number in range(shelf)]
    purchases = pd.DataFrame({"customer_id": ids.array[buyer], "product_id": pd.Categorical.from_codes(product, names)})

    baseline = 1 / (1 + np.exp(1.7 - 0.7 * loyalty))
    lapsed = _step(recency, 60, 10)
    effect = 0.32 * lapsed + 0.3 * (favourite == 0) - 0.6 * baseline * (orders >= 7)
    return Shop(frame, purchases, baseline, np.minimum(effect, 1 - baseline), rng.random(customers))
