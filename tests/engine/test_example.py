"""The example campaign, against the truth of its shop."""

import numpy as np

from engine import Campaign, Workspace
from engine.campaign import snapshot_of
from engine.example import generate_shop, play
from engine.store.state import Example


def test_the_list_beats_the_best_possible_use_of_either_offer_alone(tmp_path):
    campaign = play.create_example(Workspace(tmp_path))
    play.play_remaining_rounds(campaign)
    best, design, chances = campaign.recommend(), campaign.status().design, generate_shop(play.CUSTOMERS).two_offers()
    profit = np.array([design.money(k).profit(one - chances[:, 0], one, one) for k, one in enumerate(chances.T[1:])])
    earned = profit[
        [design.place(name) for name in best.sends["offer"]],
        campaign.audience.ids.get_indexer(best.sends["customer_id"]),
    ]
    assert best.proved and chances.mean(0).max() < 0.07
    assert earned.sum() > profit[:, best.forecast.rows].clip(0).sum(1).max()


def test_an_example_with_one_offer_keeps_its_own_story(tmp_path, shop):
    campaign = Campaign.create(tmp_path, "earlier", shop.audience, budget=1400, rounds=1, strategy="random")
    with snapshot_of(campaign).locked() as now:
        now.save(None, example=Example(1500, 0))
    play.play_remaining_rounds(campaign)
    effect = campaign.evaluate().effect
    assert 0 < effect.low < shop.effect.mean() < effect.high
