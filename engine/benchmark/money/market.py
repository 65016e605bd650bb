"""Customers whose response to each offer is known, so that any list has a true profit."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from engine.data.audience import Audience
from engine.design.declared import Design
from engine.design.offers import Offer
from engine.design.outcomes import Outcome

CUSTOMERS = 100_000
BOUGHT, REVENUE = Outcome("bought", "yes/no"), Outcome("revenue", "money")


@dataclass(frozen=True, eq=False)
class Market:
    """Each of `chance` and `basket` is customers x arms, with the hold-out first."""

    audience: Audience
    usual: list[str]  # the features that the peers see
    chance: np.ndarray  # of buying
    basket: np.ndarray | None = None  # a buyer's mean spend; None where only buying is counted
    skew: float = 0.0  # standard deviation of the log of a buyer's spend
    real: np.ndarray | None = None  # customers x periods: observed spend, to which the above is added
    design: Design = Design()

    def __len__(self) -> int:
        return len(self.audience)

    @cached_property
    def mean(self) -> np.ndarray:
        """The expected outcome, customers x arms."""
        planted = self.chance if self.basket is None else self.chance * self.basket
        return planted if self.real is None else planted + self.real.mean(1, keepdims=True)

    @cached_property
    def profit(self) -> np.ndarray:
        """What each arm is expected to earn over sending nothing, customers x arms."""
        profit = np.zeros_like(self.mean)
        for arm in range(1, profit.shape[1]):
            offered = self.mean[:, arm]
            profit[:, arm] = self.design.money(arm - 1).profit(offered - self.mean[:, 0], offered, self.chance[:, arm])
        return profit

    def outcomes(self, rows: np.ndarray, arm: np.ndarray, rng: np.random.Generator, period: int = 0) -> np.ndarray:
        """What these customers do in one window."""
        outcome = (rng.random(len(rows)) < self.chance[rows, arm]).astype(float)
        if self.basket is not None:
            outcome *= self.basket[rows, arm] * rng.lognormal(-(self.skew**2) / 2, self.skew, len(rows))
        return outcome.round(2) + (0 if self.real is None else self.real[rows, period % self.real.shape[1]])

    def share(self, arm: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        """The true profit of giving these customers these arms, as a share of the best possible.

        Where no offer pays for anyone, it is a share of what sending to everyone loses, so zero at best.
        """
        profit = self.profit[rows]
        best = profit.max(1).sum() or -profit[:, 1:].sum(0).max()
        return float(profit[np.arange(len(profit)), arm].sum() / best)

    def priced(self, margin: float, *offers: Offer, cost: float = 1.0) -> "Market":
        """With these offers, whose contacts cost `cost` times what would let sending to everyone break even."""
        outcome = BOUGHT if self.basket is None else REVENUE
        design = Design().changed(offers=offers, outcome=outcome, margin=margin)
        gains = replace(self, design=design).profit[:, 1:].mean(0)
        costed = [replace(o, contact_cost=float(f"{cost * gain:.2g}")) for o, gain in zip(offers, gains, strict=True)]
        return replace(self, design=design.changed(offers=costed))

    def scaled(self, factor: float) -> "Market":
        """The same customers and costs, with every effect multiplied: by 0 it vanishes, and by -1 it flips."""

        def scale(values: np.ndarray) -> np.ndarray:
            return (values[:, :1] + factor * (values - values[:, :1])).clip(0)

        basket = None if self.basket is None else scale(self.basket)
        return replace(self, chance=scale(self.chance).clip(max=1), basket=basket)
