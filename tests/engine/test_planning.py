"""What the facade says before a round: the outlook, the batch's overview, and what another round is worth."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from engine import Audience, Campaign, Offer, Outcome
from engine.acquisition import AB_TEST
from engine.benchmark.money import markets
from engine.campaign import prefer
from engine.data.history import RECENCY


@pytest.fixture(scope="module")
def shop():
    return markets.load("discount", 8000)


def play(campaign, market):
    number = campaign.commit()
    ledger = campaign.ledger(number)
    rows, arm = ledger["customer_id"].astype(int).to_numpy(), ledger["treated"].to_numpy(int)
    campaign.record(
        ledger[["customer_id"]].assign(outcome=market.outcomes(rows, arm, np.random.default_rng(0))), number
    )


def test_the_base_rate_is_read_from_the_orders_of_the_eligible(tmp_path, shop):
    campaign = Campaign.create(tmp_path, "a", shop.audience)
    assert campaign.outlook().mean == pytest.approx(shop.chance[:, 0].mean(), rel=0.15)
    campaign.configure(who=[(RECENCY, ">=", 60)])
    lapsed = (shop.audience.features[RECENCY] >= 60).to_numpy()
    outlook = campaign.outlook()
    assert outlook.customers == lapsed.sum() and outlook.mean == pytest.approx(shop.chance[lapsed, 0].mean(), rel=0.25)

    campaign.configure(who=[], outcome=Outcome("revenue", "money"))
    orders = np.random.default_rng(0).poisson(-np.log1p(-shop.chance[:, 0]), (20, 8000))
    spent = orders * shop.basket[:, 0]
    assert (campaign.outlook().mean, campaign.outlook().spread) == pytest.approx((spent.mean(), spent.std()), rel=0.25)


def test_own_figures_stand_until_there_are_results(tmp_path, shop):
    campaign = Campaign.create(tmp_path, "a", shop.audience, outcome=shop.design.outcome)
    prefer(campaign, expected=replace(campaign.outlook().expected, mean=9.0, rise=50))
    assert (campaign.outlook().mean, campaign.outlook().lift, campaign.outlook().suggested) == (9, 4.5, None)
    play(campaign, shop)
    held = campaign.ledger().query("not treated")["outcome"].mean()
    assert campaign.outlook().lift == pytest.approx(held / 2, rel=0.01)


def test_a_batch_says_what_it_leans_toward_and_another_round_is_priced(tmp_path, shop):
    design = {part: getattr(shop.design, part) for part in ("offers", "outcome")}
    campaign = Campaign.create(tmp_path, "a", shop.audience, budget=1200, rounds=2, holdout="everyone", **design)
    assert campaign.inspect()["toward"] == "information" and campaign.next_round() is None
    play(campaign, shop)
    assert campaign.next_round() is None
    campaign.set_money(margin=shop.design.margin)
    assert (campaign.inspect()["toward"], campaign.inspect(1)["toward"]) == ("doubt", "information")
    worth = campaign.next_round()
    each = shop.design.offers[0].contact_cost + 0.1 * shop.mean[:, 1].mean()
    assert worth.size == 600 and worth.spend == pytest.approx(600 * each, rel=0.4)
    assert 0 < worth.gain < shop.profit.max(1).sum()


def test_groups_axes_and_the_lean_are_put_in_words(tmp_path):
    rng, rich = np.random.default_rng(0), np.arange(900) % 3 == 0
    features = {"Income": np.where(rich, 90.0, 20), "Region": pd.Categorical(rng.choice(["North", "South"], 900))}
    campaign = Campaign.create(tmp_path, "a", Audience.from_arrays(pd.DataFrame(features)), **AB_TEST, budget=300)
    seen = campaign.inspect()
    assert seen["toward"] == "even" and seen["traits"] == [] and seen["treated"] == 150
    assert seen["axes"][0].startswith("Income is") and seen["axes"][1].startswith("Region is")
    for group in seen["coverage"].itertuples():
        members = seen["members"][seen["members"]["cluster"] == group.cluster]
        (income,), (region,) = set(members["Income"]), set(members["Region"])
        assert f"Income is {'higher (90' if income == 90 else 'lower (20'}, against 43.3)" in group.about
        assert f"Region is {region} (100%" in group.about
        assert len(members) == 10 and group.covered == pytest.approx(1 / 3, abs=0.02)


def test_a_batch_of_wide_buyers_says_so_and_idle_weights_are_named(tmp_path):
    rng = np.random.default_rng(0)
    keen = rng.random(2000)
    audience = Audience.from_arrays(pd.DataFrame({"Visits": keen}), rng.random((2000, 40)) < keen[:, None] / 2)
    campaign = Campaign.create(tmp_path, "a", audience, budget=600, rounds=1, weights=(0, 1, 0))
    seen = campaign.inspect()
    assert seen["toward"] == "weights" and seen["traits"][0].startswith("Visits is higher") and not seen["idle"]
    campaign.configure(strategy="umgnet", offers=[Offer("a"), Offer("b")])
    assert list(campaign.inspect()["idle"]) == ["uncertainty"]
