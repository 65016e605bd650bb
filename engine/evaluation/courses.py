"""What a list of sends costs, and what it earns as measured on results that the model did not learn from.

The tested customers are put in the same order as the list, by models of the other folds, and given the offer that
those models would give them. What the same top share of them earned is the measurement m, with standard error s. With
f the list's own forecast, the profit for one customer on it is Fay and Herriot's estimate

    m + w (f - m),    w = s^2 / (s^2 + (FORECAST_ERROR x the forecast gain before costs)^2):

the measurement where that is precise, and nearer the forecast where it is not, but never more than s from it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import ndtr

from engine.design.money import Money
from engine.design.offers import COSTS
from engine.evaluation.allocation import best_offer, pieces, total
from engine.evaluation.evidence import Evidence
from engine.evaluation.forecasts import Forecast
from engine.evaluation.metrics import part_in_top, rank_span
from engine.evaluation.profit import Priced, extrapolated
from engine.evaluation.refits import BUYERS, OFFERED, UPLIFT
from engine.evaluation.sample import NOTHING, Z95, Estimate, scaled

FORECAST_ERROR = 0.4
INDEPENDENT = 0.5  # of the forecast's weight that narrows the range: the rest comes from the very same results
LEAST_QUOTE = 0.1  # of a forecast profit that the measurement is too rough to rule out
Ids = Callable[[np.ndarray], pd.Index]  # audience rows to customers' ids


class Prices:
    """Each offer's profit and spend, as offers x customers: for those who could go on a list, and for the tested."""

    def __init__(self, evidence: Evidence, forecast: Forecast, ids: Ids) -> None:
        self.evidence, self.forecast, self.ids = evidence, forecast, ids
        offers = range(len(evidence.samples))
        self.profit, self.spend = np.empty((2, len(offers), len(forecast.rows)), np.float32)
        for place, part in product(offers, pieces(len(forecast.rows))):
            self.profit[place, part], self.spend[place, part] = evidence.expected(
                place, forecast.values[:, place, part]
            )
        unseen = [evidence.expected(place, evidence.assessment["offers"][place]["unseen"]) for place in offers]
        self.unseen_profit, self.unseen_spend = np.array(unseen, float).swapaxes(0, 1)
        measured = np.array([sample["inverse"].any() for sample in evidence.samples])
        if measured.any():  # an offer with no results in this campaign could not be priced, so it goes on no list
            self.profit[~measured] = self.unseen_profit[~measured] = -np.inf
        self.earnings = np.array([evidence.earnings(place) for place in offers])
        self.scale = float(np.mean([evidence.scale(place) for place in offers]))

    def ranked(self, price: float) -> "Policy":
        """Each tested customer's best offer and place in their fold, when a unit spent must earn `price`."""
        arm, net = best_offer(self.unseen_profit, self.unseen_spend, price)
        rows, spans = self.evidence.assessment["rows"], np.zeros((2, len(arm)))
        for fold in np.unique(rows["fold"]):
            own = rows["fold"] == fold
            spans[:, own] = rank_span(net[own], rows["weight"][own])
        return Policy(self, arm, *spans)

    def marked(self, place: int, marks: np.ndarray) -> "Policy":
        """One offer for the tested customers who are marked, ahead of all others."""
        share = np.average(marks, weights=self.evidence.assessment["rows"]["weight"]) if len(marks) else 1.0
        arm = np.full(len(marks), place + 1)
        return Policy(self, arm, np.where(marks, 0, share), np.where(marks, share, 1), share=float(share))


@dataclass(frozen=True, eq=False)
class Policy:
    """A way of choosing, applied to the tested customers."""

    prices: Prices
    arm: np.ndarray  # the offer that each would get, if any
    start: np.ndarray  # their place in the order
    end: np.ndarray
    share: float | None = None  # of them that it sends to, if that is fixed and no model chose them

    @cached_property
    def gets(self) -> np.ndarray:
        return self.arm == np.arange(1, len(self.prices.profit) + 1)[:, None]

    @cached_property
    def priced(self) -> Priced:
        prices = self.prices
        sample = prices.evidence.mixed(self.gets, start=self.start, end=self.end)
        own = self.arm - 1, np.arange(len(self.arm))
        earnings, forecast, spend = prices.earnings[own], prices.unseen_profit[own], prices.unseen_spend[own]
        return Priced(sample, earnings, prices.scale, forecast, spend)

    def parts(self, share: float) -> np.ndarray:
        """How far each tested customer gets each offer, when the top `share` get one."""
        return self.gets * part_in_top(self.start, self.end, share if self.share is None else self.share)

    def each(self, shares: np.ndarray, forecast: np.ndarray, spend: np.ndarray) -> pd.DataFrame:
        """Value, low and high of the profit for one customer on lists with these mean forecasts of profit and spend."""
        measured = extrapolated(self.priced.tops(shares if self.share is None else np.array([self.share])), forecast)
        error, doubt = (measured["high"] - measured["low"]) / (2 * Z95), FORECAST_ERROR * (forecast + spend)
        weight = error**2 / (error**2 + doubt**2)
        centre = measured["value"] + (weight * (forecast - measured["value"])).clip(-error, error)
        half = Z95 * error * np.sqrt(1 - INDEPENDENT * weight)
        # Dropping every list whose rough measurement falls just below zero would lose more than it saves.
        least = LEAST_QUOTE * forecast
        least = np.where((least > 0) & (least < centre + half), least, -np.inf)
        ends = {"low": (centre - half).fillna(-np.inf), "high": (centre + half).fillna(np.inf)}
        return pd.DataFrame({"value": np.maximum(centre, least), **ends})


@dataclass(frozen=True, eq=False)
class Course:
    """One course of action: who gets which offer."""

    prices: Prices
    arm: np.ndarray  # for each who could go on the list: 0 for no offer, k for the k-th
    policy: Policy

    @cached_property
    def counts(self) -> dict[str, int]:
        """How many get each offer."""
        offers = self.prices.evidence.design.offers
        return {offer.name: int(np.count_nonzero(self.arm == place + 1)) for place, offer in enumerate(offers)}

    @property
    def size(self) -> int:
        return sum(self.counts.values())

    @property
    def share(self) -> float:
        """Of those who could go on the list."""
        return self.size / max(1, len(self.arm))

    @cached_property
    def spend(self) -> float:
        """The expected cost of the contacts, discounts and vouchers."""
        return total(self.prices.spend, self.arm)

    @property
    def affordable(self) -> bool:
        cap = self.prices.evidence.design.cap
        return cap is None or self.spend <= cap * (1 + 1e-9)

    @cached_property
    def forecast(self) -> float:
        """The sum of the `sends`' own profits."""
        return total(self.prices.profit, self.arm)

    @cached_property
    def profit(self) -> Estimate:
        """Of the whole list, against sending nothing."""
        if not self.size:
            return NOTHING
        if self.prices.evidence.obstacle or not np.isfinite(self.forecast):
            return Estimate()
        means = (np.array([amount / self.size]) for amount in (self.forecast, self.spend))
        return Estimate.of(scaled(self.policy.each(np.array([self.share]), *means), self.size).iloc[0])

    @property
    def chance_of_profit(self) -> float:
        """That the list earns more than it costs: 0 for an empty list, and NaN for one that cannot be measured."""
        return float(ndtr(self.profit.value / self.profit.error)) if self.size else 0.0

    @property
    def could_lose(self) -> float:
        """The loss at the bottom of the range, if there is one. Without a range it is the whole spend."""
        return max(0.0, -self.profit.low) if self.profit.known else self.spend

    @cached_property
    def breakdown(self) -> dict[str, float]:
        """`extra_outcome` (buyers, orders or revenue), then the amounts: the `margin` on it, less `contact`,
        `discount`, `voucher` and `guardrails`, is the `profit`."""
        evidence, values = self.prices.evidence, self.prices.forecast.values
        costs = dict.fromkeys(("contact", "discount", "voucher", "guardrails"), 0.0)
        for place, count in enumerate(self.counts.values()):
            money, own = evidence.design.money(place), self.arm == place + 1
            totals = [float((values[which, place] * own).sum(dtype=float)) for which in (OFFERED, BUYERS)]
            for name, cost in zip(("contact", "discount", "voucher"), COSTS, strict=True):
                alone = Money(sign=money.sign, **{cost: getattr(money, cost)})
                costs[name] += count * alone.spending(*(amount / max(1, count) for amount in totals))
            costs["guardrails"] += count * evidence.mean_charges[place]
        margin, money = self.profit.value + sum(costs.values()), evidence.design.money()
        return {
            "extra_outcome": money.sign * margin / money.margin,
            "margin": margin,
            **costs,
            "profit": self.profit.value,
        }

    @property
    def effect(self) -> Estimate:
        """The lift for each customer on the list that goes with its profit, with the same uncertainty."""
        if not self.size or not self.profit.known:
            return Estimate()
        value, margin = self.breakdown["extra_outcome"], self.prices.evidence.design.money().margin
        half = Z95 * self.profit.error / margin
        return Estimate(value, value - half, value + half) * (1 / self.size)

    @property
    def return_on_spend(self) -> Estimate:
        """Profit for each unit spent. Unknown for a list that costs nothing."""
        return self.profit * (1 / self.spend) if self.spend > 0 else Estimate()

    def over(self, other: "Course") -> Estimate:
        """How much more this earns than another course, with the range of those whom the two treat differently."""
        gap = self.profit.value - other.profit.value
        if not other.size or not self.size:
            return other.profit * -1 if other.size else self.profit
        parts = self.policy.parts(self.share) - other.policy.parts(other.share)
        error = self.prices.evidence.contrast(self.prices.earnings, parts, self.prices.scale).error * len(self.arm)
        half = Z95 * min(error, self.profit.error + other.profit.error)
        return Estimate(gap, gap - half, gap + half) if np.isfinite(gap) else Estimate()

    @cached_property
    def sends(self) -> pd.DataFrame:
        """`customer_id`, `offer` and the `profit` expected of each, best first."""
        return self.head(self.size)

    def head(self, count: int) -> pd.DataFrame:
        """The first of the `sends`, without sorting the rest."""
        listed = self.listed(count)
        offer = pd.Index(list(self.counts)).take(listed["arm"].to_numpy() - 1)
        ids = self.prices.ids(listed["row"].to_numpy())
        return pd.DataFrame({"customer_id": ids, "offer": offer, "profit": listed["profit"]})

    def listed(self, count: int) -> pd.DataFrame:
        """The same for the ledger: each one's audience `row`, `arm`, `profit` and `forecast` lift."""
        places = np.flatnonzero(self.arm)
        profit = self.prices.profit[self.arm[places] - 1, places]
        if 0 < count < len(places):
            places, profit = (values[profit >= np.partition(profit, -count)[-count]] for values in (places, profit))
        order = np.argsort(-profit, kind="stable")[:count]
        places, arm, forecast = places[order], self.arm[places[order]], self.prices.forecast
        amounts = {"profit": profit[order].astype(float), "forecast": forecast.values[UPLIFT, arm - 1, places]}
        return pd.DataFrame({"row": forecast.rows[places], "arm": arm, **amounts})
