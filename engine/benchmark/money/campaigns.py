"""Liftplan's side: whole campaigns through `Campaign`, as a user would run them, answered by a market."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from engine.benchmark.money.market import Market
from engine.campaign import Campaign
from engine.design.streams import Stream, stream

ROUNDS = 4


def run_campaign(folder: Path, name: str, market: Market, offers: int, seed: int, **design: Any) -> dict[str, float]:
    """The list's `share` of the best profit; the `width` of the first offer's range, and if it `covered` the truth.

    With paired hold-outs the budget is raised to hold as many `offers`. As for the peers, the list may include those
    who were tested, and the test's own profit is not counted.
    """
    count = len(market.design.offers)
    design = {"holdout": "everyone", "rounds": ROUNDS, "seed": seed} | design
    design |= {part: getattr(market.design, part) for part in ("offers", "outcome", "margin")}
    budget = offers if design["holdout"] == "everyone" else offers * (count + 1) // count
    campaign = Campaign.create(folder, name, market.audience, budget=budget, **design)
    rng = stream(seed, Stream.MARKET, zlib.crc32(name.encode()))
    for period in range(campaign.settings.rounds):
        number = campaign.commit(batch := campaign.propose())
        # The hold-out of everyone is not listed: whoever is not in the batch gets nothing.
        outcome = market.outcomes(np.arange(len(market)), _arms(market, batch), rng, period)
        campaign.record(pd.DataFrame({"customer_id": market.audience.ids, "outcome": outcome}), number, True)
    best = campaign.recommend(include_offered=True)
    effect, truth = best.effects[0], np.mean(market.mean[:, 1] - market.mean[:, 0])
    return {
        "share": market.share(_arms(market, best.sends)),
        "width": float(effect.high - effect.low),
        "covered": float(effect.low <= truth <= effect.high),
    }


def _arms(market: Market, sends: pd.DataFrame) -> np.ndarray:
    arm, names = np.zeros(len(market), int), pd.Index([offer.name for offer in market.design.offers])
    arm[market.audience.ids.get_indexer(sends["customer_id"])] = 1 + names.get_indexer(sends["offer"])
    return arm
