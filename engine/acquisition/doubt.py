"""How much profit is at stake in each decision that the results so far leave open."""

import numpy as np
from scipy.special import ndtr

from engine.design.declared import Design
from engine.models.scores import Scores

SAMPLE = 20_000  # customers enough to say where a cap cuts the list
PRICES = np.r_[0, np.geomspace(0.02, 100, 40)]  # profit that a unit of spend must bring to be worth its place


def expected_loss(design: Design, offers: tuple[Scores, ...], rows: np.ndarray) -> np.ndarray:
    """Rows x offers: what is lost, on average, by deciding on that offer for that customer without knowing its effect.

    With a normal profit that is `gap` away from the best other course, this is sd x (φ(z) - z Φ(-z)), z = |gap| / sd.
    """
    profit, _, sd = forecasts(design, offers, rows, len(rows))
    second, best = np.partition(np.column_stack([np.zeros(len(rows), profit.dtype), profit]), -2, axis=1)[:, -2:].T
    gap = profit - np.where(profit == best[:, None], second[:, None], best[:, None])
    z = np.abs(gap) / (sd + 1e-12)
    return (sd * (np.exp(-(z.clip(max=12) ** 2) / 2) / np.sqrt(2 * np.pi) - z * ndtr(-z))).clip(0)


def forecasts(design: Design, offers: tuple[Scores, ...], rows: np.ndarray, customers: int) -> np.ndarray:
    """Profit, spend and the profit's standard deviation, each rows x offers, for rows that stand for `customers`.

    Under a cap, the profit is net of what the same spend would earn on the best customer left out.
    """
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
    if design.cap is not None:
        sample = out[:2, :: max(1, len(rows) // SAMPLE)]
        out[0] -= _price_of_spend(sample[0], sample[1], design.cap * sample.shape[1] / customers) * out[1]
    return out


def _price_of_spend(profit: np.ndarray, spend: np.ndarray, cap: float) -> float:
    """The lowest price at which the best list fits the cap (its Lagrange multiplier)."""
    for price in PRICES:
        net = profit - price * spend
        chosen = np.take_along_axis(spend, net.argmax(1)[:, None], 1)[:, 0]
        if chosen[net.max(1) > 0].sum() <= cap:
            break
    return float(price)
