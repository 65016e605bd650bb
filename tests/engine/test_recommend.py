"""The recommendation, through the facade. A quarter of the customers gain 40 points, and half buy often anyway."""

import shutil
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

from engine import Audience, Campaign, InputError, Offer, Outcome
from engine.campaign.answers import Answers
from engine.errors import NotComputed

SIZE = 5000
OFFERS = [Offer("Letter", contact_cost=1, discount=5), Offer("Gift", contact_cost=2)]


def people(size=SIZE, seed=0, prefix="c"):
    rng = np.random.default_rng(seed)
    ids = [f"{prefix}{number}" for number in range(size)]
    return pd.DataFrame({"customer_id": ids, "lapsed": rng.random(size), "loyal": rng.random(size)})


def chances(frame):
    """Of buying with nothing, the letter and the gift."""
    base = np.where(frame["loyal"] > 0.5, 0.4, 0.05)
    return np.array([base, base + 0.4 * (frame["lapsed"] > 0.75), base + 0.4 * (frame["lapsed"] < 0.25)])


def truth(sends, frame):
    base, letter, gift = chances(frame.set_index("customer_id").loc[sends["customer_id"]])
    return np.where(sends["offer"] == "Letter", 30 * (letter - base) - 1 - 5 * letter, 30 * (gift - base) - 2).sum()


def respond(campaign, seed):
    entries = campaign.ledger(campaign.status().sends[-1].number)
    arm = entries["offer"].map({"Letter": 1, "Gift": 2}).fillna(0).astype(int)
    chance = chances(people().set_index("customer_id").loc[entries["customer_id"]])[arm, np.arange(len(arm))]
    draws = np.random.default_rng(seed).random((2, len(arm)))
    results = entries[["customer_id"]].assign(outcome=1 * (draws[0] < chance), left=1 * (draws[1] < 0.15 * (arm == 2)))
    campaign.record(results, round=campaign.status().sends[-1].number)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    campaign = Campaign.create(
        tmp_path_factory.mktemp("recommend"),
        "spring",
        Audience.from_frames(people(), "customer_id"),
        budget=2400,
        rounds=2,
        strategy="random",
        offers=OFFERS,
        outcome=Outcome("bought", "yes/no"),
        guardrails=[Outcome("left", "yes/no")],
    )
    for number in range(2):
        campaign.commit()
        respond(campaign, number)
    campaign.set_money(margin=30)
    campaign.recommend()
    return campaign


@pytest.fixture
def campaign(finished, tmp_path):
    """A copy, with the results that are already cached."""

    shutil.copytree(finished.workspace.path, tmp_path / "copy")
    return Campaign.open(tmp_path / "copy", "spring")


def test_each_group_gets_its_offer_and_count_profit_and_file_agree(campaign):
    best, ledger = campaign.recommend(), campaign.ledger()
    sends = best.sends.merge(people())
    assert list(best.sends) == ["customer_id", "offer", "profit"] and sends["profit"].is_monotonic_decreasing
    assert sends["offer"].value_counts().to_dict() == best.counts and best.course.head(9).equals(best.sends.head(9))
    assert (sends["offer"] == "Letter")[sends["lapsed"] > 0.8].mean() > 0.95
    assert (sends["offer"] == "Gift")[sends["lapsed"] < 0.2].mean() > 0.95
    assert best.profit.low < truth(sends, people()) < best.profit.high
    assert best.proved and best.verdict == "target this group" and best.chance_of_profit > 0.99
    assert not sends["customer_id"].isin(ledger.loc[ledger["treated"], "customer_id"]).any()
    assert best.candidates + sum(best.left_out.values()) == campaign.recommend(include_offered=True).candidates == SIZE
    assert (best.alternatives["gap_low"] > 0).all() and list(best.arms["customers"]) == [800] * 3


def test_costs_refit_nothing_and_a_small_cap_is_spent_and_priced_sanely(campaign):
    patient = Campaign(campaign.workspace, campaign.id, compute=False)
    for cap in (300, 1500):
        campaign.set_money(cap=cap)
        best = patient.recommend()
        assert cap - 5 < best.spend <= cap and best.proved and best.capped
        assert best.profit.low > 0 and 0.5 < best.profit.value / truth(best.sends, people()) < 1.5
    campaign.configure(rule=[("lapsed", ">", 0.75)])
    with pytest.raises(NotComputed):
        patient.recommend()
    rule = campaign.recommend().alternatives.set_index("kind").loc["rule"]
    assert rule["offer"] == "Letter" and rule["low"] < rule["customers"] * (11 - 5 * 0.625) < rule["high"]


def test_a_guardrail_is_flagged_and_its_cost_moves_the_list(campaign):
    free = campaign.recommend()
    worse = free.guardrails[free.guardrails["worsened"]]
    assert worse[["outcome", "offer"]].to_numpy().tolist() == [["left", "Gift"]]
    assert free.checks["text"].str.contains("'Gift' clearly worsens 'left'").any()
    campaign.configure(guardrails=[Outcome("left", "yes/no", cost=200)])
    assert campaign.recommend().counts["Gift"] == 0 < free.counts["Gift"]
    assert campaign.evaluate("Gift").verdict == "send to nobody" and campaign.evaluate().offer == "Letter"


def test_costs_without_a_margin_give_no_verdict_and_nothing_to_roll_out(campaign):
    campaign.set_money(margin=None)
    best = campaign.recommend()
    assert best.sends.empty and not best.proved and "margin" in best.reason
    assert campaign.evaluate().verdict == "not enough evidence yet"
    with pytest.raises(InputError, match="no list to roll out.*margin"):
        campaign.roll_out()


def test_a_roll_out_keeps_its_forecast_and_never_enters_the_estimates(campaign):
    best, before = campaign.recommend(), campaign.evaluate("Letter")
    number = campaign.roll_out(holdout=0.2)
    listed = campaign.send_list(number).merge(best.sends)
    assert len(listed) + len(campaign.holdout_list(number)) == len(best.sends)
    expected = campaign.roll_out_result().forecast_profit
    assert expected.value == pytest.approx(0.8 * best.profit.value, rel=0.01)
    respond(campaign, 5)
    campaign.set_money(margin=3, cap=10)
    result = campaign.roll_out_result(number)
    assert result.forecast_profit == expected and result.profit.low < truth(listed, people()) < result.profit.high
    after = campaign.evaluate("Letter")
    assert after.results == before.results and len(after.sample) == len(before.sample)
    assert astuple(after.effect) == pytest.approx(astuple(before.effect), abs=0.01)
    assert Answers(campaign._now()).trial.rolled_out.sum() == len(best.sends)


def test_newer_customers_are_scored_and_a_shift_is_pointed_out(campaign):
    newer = pd.concat([people(1500, seed=1, prefix="n"), people()[:300]], ignore_index=True)
    newer["loyal"] **= 4
    campaign.exclude([f"c{number}" for number in range(150)])
    best, ledger = campaign.recommend(Audience.from_frames(newer, "customer_id")), campaign.ledger()
    assert best.profit.low < truth(best.sends, newer) < best.profit.high
    closed = {*ledger.loc[ledger["treated"], "customer_id"], *newer["customer_id"][1500:1650]}
    assert not closed & set(best.sends["customer_id"]) and best.sends["customer_id"].str.startswith("c").any()
    assert len(best.shifts) == 1 and best.shifts[0].startswith("'loyal' has clearly shifted")
    with pytest.raises(InputError, match="lack 'loyal'"):
        campaign.recommend(Audience.from_frames(newer.drop(columns="loyal"), "customer_id"))


def test_early_results_give_no_list(tmp_path):
    audience = Audience.from_frames(people(), "customer_id")
    campaign = Campaign.create(tmp_path, "early", audience, budget=800, rounds=1)
    batch = campaign.propose()
    campaign.commit(batch)
    campaign.record(batch[["customer_id"]].assign(outcome=1 * batch["treated"])[::3])
    best = campaign.recommend()
    assert not campaign.evaluate().effect.known
    assert best.sends.empty and "90%" in best.reason and campaign.evaluate().verdict == "not enough evidence yet"
