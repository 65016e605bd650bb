"""The peers' campaign: one 50/50 test, then each customer gets the offer with the highest forecast profit, or none."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from engine.benchmark.money.market import Market
from engine.benchmark.money.peers import PEERS
from engine.design.streams import Stream, stream
from engine.models.base import Labels

SCORED = 10_000  # random customers who stand for the market, as the forests are slow to predict


def ab_test(market: Market, peer: str, offers: int, seed: int) -> dict[str, float]:
    """The list's `share` of the best profit, and the `width` of the 95% range for the first offer's mean effect."""
    rng, count = stream(seed, Stream.MARKET, 1), len(market.design.offers)
    rows, scored = (rng.permutation(len(market))[:size] for size in (2 * offers, SCORED))
    arm = np.r_[np.zeros(offers, np.int8), 1 + np.arange(offers) % count]
    outcome, half = market.outcomes(rows, arm, rng), np.full(len(rows), 0.5)
    chances = np.full((len(rows), count), 0.5 / count)
    labels = Labels(rows, arm > 0, half, outcome, np.ones(len(rows), int), arm, chances)
    audience = replace(market.audience, features=market.audience.features[market.usual])
    profit = np.zeros((len(scored), 1 + count))
    for offer in range(count):
        baseline, uplift = PEERS[peer](audience, labels.against(offer), seed).predict(scored)
        offered = (baseline + uplift).clip(0)
        buyers = offered * np.mean(outcome > 0) / (outcome.mean() or 1)
        profit[:, 1 + offer] = market.design.money(offer).profit(uplift, offered, buyers)
    variance = sum(outcome[arm == k].var(ddof=1) / np.count_nonzero(arm == k) for k in (0, 1))
    return {"share": market.share(profit.argmax(1), scored), "width": float(2 * ndtri(0.975) * np.sqrt(variance))}


def revealed(market: Market) -> dict[str, float]:
    """The most that the features reveal: the list of trees that learn each arm's true profit on the other half."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    x, odd = market.audience.x, np.arange(len(market)) % 2 == 1
    profit = np.zeros_like(market.profit)
    for arm in range(1, profit.shape[1]):
        for half in odd, ~odd:
            trees = HistGradientBoostingRegressor(max_iter=200, early_stopping=True, random_state=0)
            profit[half, arm] = trees.fit(x[~half], market.profit[~half, arm]).predict(x[half])
    return {"share": market.share(profit.argmax(1))}
