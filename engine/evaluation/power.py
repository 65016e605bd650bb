"""What a test of a given size can detect, what it costs and what it should earn, before it is run."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from engine.acquisition.rounds import CEILING, efficiency
from engine.design.declared import Design
from engine.errors import InputError
from engine.models.base import Labels

TESTED = 0.75  # the share of rows that come after a first model, and so can test its ranking
# What is assumed of the lift before any test, as standard deviations in units of the expected lift.
UNSURE, VARIED = 0.75, 0.7  # of its mean around the expectation, and between customers
WAYS = 15  # in which lifts differ between customers; each has to be learnt, as a regression's slopes are
AS_GOOD = 0.001  # a smaller budget that earns within this share of the most is suggested instead
LARGEST_BUDGET = 10**9


class Power(NamedTuple):
    """Lifts are per customer, in the outcome's units, and endless where nothing can be detected."""

    lift: float  # the smallest overall lift of an offer that is detected four times in five
    plain_lift: float  # the same if the budget were a plain A/B test's customers
    gap: float  # the smallest difference in lift between two halves of the audience
    cost: float  # of the contacts and discounts in the test
    break_even: float  # the lowest lift at which sending some offer to everyone starts to pay


class Suggestion(NamedTuple):
    budget: int
    earnings: float  # expected over test and roll-out
    untested: float  # expected from deciding without a test


@dataclass(frozen=True)
class Prospect:
    """A design, and what is expected of it. A budget counts customers tested, or offers if everyone is the hold-out."""

    design: Design
    customers: int  # who are eligible and may be contacted
    mean: float  # of the outcome without an offer
    spread: float | None  # its standard deviation, or None for yes/no
    lift: float  # the improvement expected, whichever way is better

    def __post_init__(self) -> None:
        if not (0 < self.mean < 1 if self.spread is None else self.spread > 0):
            raise InputError("Give a base rate between 0 and 100%, or a spread above zero.")

    def power(self, budget: int | None = None) -> Power:
        budget = self.design.settings.budget if budget is None else budget
        (offered, held), share, even = self._arms(budget), efficiency(self.design), budget / (self._offers + 1)
        flat, slope = self._prices
        return Power(
            lift=self._smallest(offered * share, held * (share if self.design.holdout == "paired" else 1)),
            plain_lift=self._smallest(even, even),
            gap=self._smallest(offered * TESTED / 2, held * TESTED / 2, comparisons=2),
            cost=float(offered * np.abs(flat).sum()),
            break_even=float(min(-flat[slope > 0] / slope[slope > 0], default=np.inf)),
        )

    @cached_property
    def needed(self) -> float:
        """The smallest budget that detects the expected lift; endless if none does."""
        # Among everyone, offers beyond a half shrink the hold-out by more than they add.
        low, high = 0, LARGEST_BUDGET
        if self.design.holdout == "everyone":
            high = self.customers * self._offers // (self._offers + 1)
        if self.power(high).lift > self.lift:
            return np.inf
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self.power(middle).lift > self.lift else (low, middle)
        return high

    def earnings(self, budget: int) -> float:
        """Expected profit of the test and of then giving the others their best offer (Feit and Berman's Test & Roll).

        A normal effect of variance v, measured with variance e, moves its forecast with variance v² / (v + e).
        """
        offered, held = self._arms(budget if self.design.holdout == "everyone" else min(budget, self.customers))
        flat, slope = self._prices
        profit, moved = flat + slope * self.lift, 0.0
        if offered and held:
            error = self._variance(self.lift) / offered + self._variance(0) / held
            mean, each = (UNSURE * self.lift) ** 2, (VARIED * self.lift) ** 2 / WAYS
            moved = mean**2 / (mean + error) + WAYS * each**2 / (each + error)
        left = self.customers - offered * self._offers
        most = 1.0 if self.design.cap is None or not flat.any() else self.design.cap / -flat.mean() / max(1, left)
        return float(offered * profit.sum() + left * _best_of(profit, np.abs(slope) * np.sqrt(moved), most))

    @cached_property
    def suggested(self) -> Suggestion | None:
        """The budget that should earn the most. None without a margin, or with too few customers for the rounds."""
        least = (self._offers + 1) * self.design.settings.rounds
        most = int(self.customers * (CEILING if self.design.holdout == "everyone" else 1))
        if self.design.margin is None or most < least:
            return None
        budgets = sorted({min(most, max(least, int(float(f"{size:.2g}")))) for size in np.geomspace(least, most, 80)})
        earned = np.array([self.earnings(budget) for budget in budgets])
        best = int(np.argmax(earned >= earned.max() - AS_GOOD * abs(earned.max())))
        return Suggestion(budgets[best], float(earned[best]), self.earnings(0))

    @property
    def _offers(self) -> int:
        return len(self.design.offers)

    def _arms(self, budget: float) -> tuple[float, float]:
        """Customers in each offer's arm, and in the hold-out."""
        if self.design.holdout == "paired":
            return budget / (self._offers + 1), budget / (self._offers + 1)
        sent = min(budget, CEILING * self.customers)
        return sent / self._offers, self.customers - sent

    @cached_property
    def _prices(self) -> np.ndarray:
        """For each offer: a contact's profit with no lift, which is minus its cost, and that of a unit of lift."""
        # Without zeros to count, an amount's share of buyers is at least this, and near it if buyers spend alike.
        buying = 1 if self.spread is None else self.mean / (self.mean**2 + self.spread**2)
        prices = []
        for money in map(self.design.money, range(self._offers)):
            flat, raised = (money.profit(up, self.mean + up, buying * (self.mean + up)) for up in (0, money.sign))
            prices.append([flat, raised - flat])
        return np.array(prices).T

    def _variance(self, lift: float) -> float:
        if self.spread is not None:
            return self.spread**2
        chance = float(np.clip(self.mean + self.design.money().sign * lift, 0, 1))
        return chance * (1 - chance)

    def _smallest(self, offered: float, held: float, comparisons: int = 1) -> float:
        """Solve lift = z x its standard error, for arms of these sizes. Several offers share the 5% of false claims."""
        if min(offered, held) < 1:
            return np.inf
        z = float(ndtri(1 - 0.025 / self._offers) + ndtri(0.8))
        known = comparisons * z**2 * self._variance(0) * (1 / offered + 1 / held)
        if self.spread is not None:
            return float(np.sqrt(known))
        # The variance of a yes or no changes with the lift, in the one arm that has it.
        start, unit = self.mean if self.design.money().sign > 0 else 1 - self.mean, z**2 / offered
        lift = float(np.roots([1 + unit, -unit * (1 - 2 * start), -known]).max())
        return lift if start + lift <= 1 else np.inf


def _best_of(mean: np.ndarray, sd: np.ndarray, most: float) -> float:
    """The mean profit a customer of sending the best of these independent normals where it is positive, to at `most`
    that share of customers."""
    if (top := (mean + 6 * sd).max()) <= 0:
        return 0.0
    step = top / 2000
    levels = np.arange(0.5, 2000)[:, None] * step
    above = 1 - ndtr((levels - mean) / sd.clip(1e-30)).prod(1)
    return float(above.clip(max=most).sum() * step)


def typical_outcome(labels: Labels) -> tuple[float, float | None]:
    """The `mean` and `spread` to plan with, from the hold-out's results, kept within what `Prospect` takes."""
    held = labels.outcome[~labels.treated] if not labels.treated.all() else labels.outcome
    if labels.binary:
        return float(np.clip(held.mean(), 0.001, 0.999)), None
    return max(0.001, float(held.mean())), max(0.001, float(held.std() or labels.outcome.std()))
