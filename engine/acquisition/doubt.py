"""How much profit is at stake in each decision that the results so far leave open."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtr

from engine.models.scores import Scores

if TYPE_CHECKING:
    from engine.design.declared import Design

SAMPLE = 20_000  # customers enough to say where a cap cuts the list
PRICES = np.r_[0, np.geomspace(0.02, 100, 40)]  # profit that a unit of spend must bring to be worth its place


def expected_loss(design: "Design", offers: tuple[Scores, ...], rows: np.ndarray) -> np.ndarray:
    """Rows x offers: what is lost, on average, by deciding on that offer for that customer without knowing its effect.

    With a normal profit that is `gap` away from the best other course, this is sd x (φ(z) - z Φ(-z)), z = |gap| / sd.
    """
    profit, spend, sd = _forecasts(design, offers, rows)
    if design.cap is not None:
        step = max(1, len(offers[0].uplift) // SAMPLE)
        everyone = _forecasts(design, offers, np.arange(0, len(offers[0].uplift), step))
        profit -= _price_of_spend(*everyone[:2], design.cap / step) * spend
    second, best = np.partition(np.column_stack([np.zeros(len(rows), profit.dtype), profit]), -2, axis=1)[:, -2:].T
    gap = profit - np.where(profit == best[:, None], second[:, None], best[:, None])
    z = np.abs(gap) / (sd + 1e-12)
    return (sd * (np.exp(-(z.clip(max=12) ** 2) / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z))).clip(0)


def _forecasts(design: "Design", offers: tuple[Scores, ...], rows: np.ndarray) -> np.ndarray:
    """Profit, spend and the profit's standard deviation, each rows x offers."""
    out = np.empty((3, len(rows), len(offers)), np.float32)
    for place, scores in enumerate(offers):
        money, uplift, buyers = design.money(place), scores.uplift[rows], scores.buyers[rows]
        # An offer with too few results for a fit has no spread, and is as open as any.
        spread = scores.spread[rows] if scores.spread.any() else np.max([each.spread[rows] for each in offers], 0)
        offered = scores.baseline[rows] + uplift
        more_buyers = spread * buyers.mean() / max(float(np.abs(offered).mean()), 1e-12)
        profit = money.profit(uplift, offered, buyers)
        moved = money.profit(uplift + spread, offered + spread, buyers + more_buyers)
        out[:, :, place] = profit, money.spending(offered, buyers), np.abs(moved - profit)
    return out


def _price_of_spend(profit: np.ndarray, spend: np.ndarray, cap: float) -> float:
    """The lowest price at which the best list fits the cap (its Lagrange multiplier)."""
    for price in PRICES:
        net = profit - price * spend
        chosen = np.take_along_axis(spend, net.argmax(1)[:, None], 1)[:, 0]
        if chosen[net.max(1) > 0].sum() <= cap:
            break
    return float(price)
