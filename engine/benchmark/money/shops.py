"""Generated shops: a year of dated orders from customers whose habits only those orders reveal.

Customers order at their own rate until they drift away (the Pareto/NBD model), and a few regulars buy whatever is sent.
Each shop's offers work in a way of their own.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from engine.benchmark.money.market import CUSTOMERS, Market
from engine.data.audience import Audience
from engine.data.history import FREQUENCY, RECENCY, SPEND, order_features
from engine.design.offers import Offer
from engine.design.outcomes import WINDOW
from engine.design.streams import Stream, stream

TODAY, YEAR = np.datetime64("2025-01-01", "s"), 365
CATEGORIES = ("Clothing", "Garden", "Home", "Sport", "Toys")
REGULAR_RATE = 40  # orders a year
COMEBACK = 0.1  # a customer who has drifted away still orders at this share of their rate
RFM = [RECENCY, FREQUENCY, SPEND]


@dataclass(frozen=True)
class Shop:
    """`audience` is what the orders show. The rest is each customer's truth."""

    audience: Audience
    chance: np.ndarray  # of an order in the next window, with no offer
    lapsed: np.ndarray
    deal_seeking: np.ndarray  # the chance that an order of theirs uses a discount
    returning: np.ndarray  # the chance that they send an order back
    basket: np.ndarray
    favourite: np.ndarray  # category

    def feature(self, name: str) -> np.ndarray:
        return self.audience.features[name].to_numpy()

    def odds_times(self, factor: np.ndarray) -> np.ndarray:
        return expit(logit(self.chance) + np.log(factor))

    def market(self, *offered: np.ndarray, baskets: np.ndarray | None = None, skew: float = 0.0) -> Market:
        """`offered` is each offer's chance of an order. With `baskets`, its factor on spend, revenue is measured."""
        basket = None if baskets is None else self.basket[:, None] * np.column_stack([np.ones(len(baskets)), baskets])
        return Market(self.audience, RFM, np.column_stack([self.chance, *offered]).clip(0, 1), basket, skew)


def generate(number: int, customers: int, rate: float, regulars: float = 0.01, lifetime: float = 2.0) -> Shop:
    """Shop `number`. `rate` is an ordinary customer's mean orders a year, and `lifetime` the mean years they stay."""
    rng = stream(number, Stream.MARKET)
    regular = rng.random(customers) < regulars
    rates = np.where(regular, REGULAR_RATE * rng.gamma(8, 1 / 8, customers), rng.gamma(1.2, rate / 1.2, customers))
    first = rng.uniform(0, 1, customers)  # years since the first order in the export, which everyone has
    stays = np.where(regular, np.inf, rng.exponential(lifetime, customers))
    active = np.minimum(first, stays)
    deal_seeking, returning = rng.beta(0.5, 1, customers), rng.beta(0.5, 4, customers)
    basket, favourite = rng.lognormal(3.8, 0.5, customers), rng.integers(len(CATEGORIES), size=customers)

    repeats = np.repeat(np.arange(customers), rng.poisson(rates * active))
    row = np.r_[np.arange(customers), repeats]
    age = np.r_[first, first[repeats] - active[repeats] * rng.random(len(repeats))]
    value = basket[row] * rng.lognormal(-0.08, 0.4, len(row))
    orders = pd.DataFrame(
        {
            "row": row,
            "time": TODAY - (1 + age * YEAR * 86_400).astype("m8[s]"),
            "value": value.round(2),
            "discount": (0.15 * value * (rng.random(len(row)) < deal_seeking[row])).round(2),
            "returned": rng.random(len(row)) < returning[row],
            "units": 1.0 + rng.poisson(value / 30),
        }
    )
    category = np.where(rng.random(len(row)) < 0.7, favourite[row], rng.integers(len(CATEGORIES), size=len(row)))
    lines = pd.DataFrame({"order": orders.index, "category": pd.Categorical.from_codes(category, CATEGORIES)})
    audience = Audience.from_arrays(order_features(orders, np.full(customers, TODAY), lines))
    lapsed = stays < first
    chance = -np.expm1(-rates * np.where(lapsed, COMEBACK, 1) * WINDOW / YEAR)
    return Shop(audience, chance.clip(1e-4, 0.99), lapsed, deal_seeking, returning, basket, favourite)


def voucher(customers: int = CUSTOMERS) -> Market:
    """A voucher multiplies deal seekers' odds of buying, and regulars cash it too."""
    shop = generate(1, customers, rate=1.8)
    return shop.market(shop.odds_times(1 + 2.2 * shop.deal_seeking)).priced(30, Offer("Voucher", voucher=6))


def rare(customers: int = CUSTOMERS) -> Market:
    """Furniture: few buy, and a catalogue works on those who ordered lately or spend much."""
    shop = generate(2, customers, rate=0.35, regulars=0.001)
    lift = 0.012 * np.exp(-shop.feature(RECENCY) / 90) + 0.008 * (shop.basket > 60)
    return shop.market(1.3 * shop.chance + lift).priced(120, Offer("Catalogue"), cost=1.1)


def discount(customers: int = CUSTOMERS) -> Market:
    """Skewed revenue. A discount brings in occasional buyers and fills deal seekers' baskets."""
    shop = generate(3, customers, rate=2.2, regulars=0.02)
    offered = shop.chance + 0.06 * (1 - shop.chance) * ~shop.lapsed * (0.3 + shop.deal_seeking)
    market = shop.market(offered, baskets=1 + 0.2 * shop.deal_seeking, skew=0.7)
    return market.priced(0.45, Offer("10% off", discount=0.1), cost=0.9)


def two_offers(customers: int = CUSTOMERS) -> Market:
    """Deal seekers want the voucher, and those with small baskets want free delivery."""
    shop = generate(4, customers, rate=1.5)
    deal, delivery = shop.odds_times(1 + 2 * shop.deal_seeking), shop.chance + 0.06 * expit((40 - shop.basket) / 8)
    return shop.market(deal, delivery).priced(30, Offer("Voucher", voucher=5), Offer("Free delivery", voucher=3))


def no_effect(customers: int = CUSTOMERS) -> Market:
    """The voucher shop's costs, with a voucher that moves nobody."""
    return voucher(customers).scaled(0)


def win_back(customers: int = CUSTOMERS) -> Market:
    """Repeat buyers who fell silent a few months ago come back, and the most active are slightly put off."""
    shop = generate(11, customers, rate=2.0, lifetime=0.7)
    silence, orders = shop.feature(RECENCY), shop.feature(FREQUENCY)
    lift = 0.07 * np.exp(-(((silence - 140) / 80) ** 2)) * np.minimum(orders, 3) / 2
    offered = shop.chance * np.where(silence < 20, 0.95, 1) + lift * (1 - shop.chance)
    return shop.market(offered).priced(35, Offer("We miss you", voucher=5), cost=0.95)


def fashion(customers: int = CUSTOMERS) -> Market:
    """Very skewed revenue. A sale works in two categories and on those who send much back."""
    shop = generate(12, customers, rate=2.5, regulars=0.015)
    keen = 0.2 + 1.1 * np.isin(shop.favourite, (0, 3)) + 2 * shop.returning
    market = shop.market(shop.odds_times(1 + keen), baskets=np.full(customers, 1.05), skew=1.0)
    return market.priced(0.55, Offer("Sale", discount=0.1), cost=1.05)


def three_offers(customers: int = CUSTOMERS) -> Market:
    """A reminder for recent buyers, a gift for big spenders, and a voucher that does little for anyone."""
    shop = generate(13, customers, rate=1.2)
    reminder = shop.odds_times(1 + 1.6 * np.exp(-shop.feature(RECENCY) / 60))
    gift = shop.chance + 0.07 * (1 - shop.chance) * expit((shop.feature(SPEND) - 110) / 25)
    offers = Offer("Reminder"), Offer("Gift", voucher=4), Offer("Voucher", voucher=2)
    market = shop.market(reminder, gift, shop.odds_times(1 + 1.2 * shop.deal_seeking)).priced(30, *offers)
    weak = np.column_stack([market.chance[:, :3], shop.odds_times(1 + 0.3 * shop.deal_seeking)])
    return Market(shop.audience, RFM, weak, design=market.design)


def nothing(customers: int = CUSTOMERS) -> Market:
    """The win-back shop's costs, with an offer that moves nobody."""
    return win_back(customers).scaled(0)
