"""What a campaign declares, and what follows from it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import Audience, Campaign, InputError, Offer, Outcome
from engine.campaign import as_of, prefer, snapshot_of
from engine.campaign.trials import trial_of
from engine.data.eligibility import choices, meets
from engine.design.declared import Design
from engine.design.who import conditions

TWO = [Offer("10% off", contact_cost=0.1, discount=0.1), Offer("Free delivery", voucher=4)]
CUSTOMERS = pd.DataFrame(
    {
        "Country": pd.Categorical(["UK", "uk", "Eire", None]),
        "Days since last order": [10, 60, 90.5, np.nan],
        "Joined": pd.to_datetime(["2026-01-01 09:00", "2026-02-01 17:00", "2026-03-01 00:00", None]),
        "VIP": [1.0, 0, 0, 1],
        "Postcode": pd.Series(["007", "12", "7", None], dtype="str"),
    }
)


def matching(*who, frame=CUSTOMERS):
    return np.flatnonzero(meets(conditions(who), list(frame), frame.__getitem__, len(frame))).tolist()


def play(campaign, respond):
    number = campaign.commit()
    campaign.record(respond(campaign.ledger(number)), round=number)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        (("Country", "==", "UK"), [0, 1]),
        ("country != UK", [2, 3]),
        ("Country in Eire, 'France'", [2]),
        (("Country", "not in", ["UK", None]), [2]),
        ("Days since last order >= 60", [1, 2]),
        (("Days since last order", "<", np.int64(60)), [0]),
        ("Days since last order =", [3]),
        ("Joined <= 2026-02-01", [0, 1]),
        (("Joined", ">", pd.Timestamp("2026-02-01")), [2]),
        ("VIP = yes", [0, 3]),
        (("VIP", "==", False), [1, 2]),
        ("Postcode == 007", [0]),
        (("Postcode", "==", 12), [1]),
        ("Postcode > 7", [1]),
    ],
)
def test_conditions(condition, rows):
    assert matching(condition) == rows


@pytest.mark.parametrize(
    "condition",
    ["Town = Leeds", "Country > UK", "VIP >= many", "Joined > 1/2/2026", "VIP", ("VIP", "~", 1), ("VIP", "==", [1, 0])],
)
def test_a_condition_that_cannot_apply_is_refused(condition):
    with pytest.raises(InputError):
        matching(condition)


@given(
    st.lists(st.integers(-5, 5), min_size=1), st.sampled_from(["==", "!=", "<", "<=", ">", ">="]), st.integers(-5, 5)
)
def test_conditions_on_numbers_agree_with_pandas(values, operator, bound):
    frame = pd.DataFrame({"x": np.array(values, float)})
    assert matching(f"x {operator} {bound}", frame=frame) == list(frame.query(f"x {operator} {bound}").index)


def test_rare_values_are_not_offered_as_choices():
    assert choices(pd.Series(["gold"] * 5 + ["ann@example.com"])) == ["gold"]


def test_who_is_checked_again_for_each_round_and_list_but_never_for_a_committed_one(tmp_path, shop, respond):
    campaign = Campaign.create(tmp_path, "a", shop.audience, budget=200, rounds=2, who=["days_since_order >= 60"])
    lapsed = shop.customers.set_index("customer_id").query("days_since_order >= 60").index
    assert campaign.reach() == (1500, 1500, len(lapsed), len(lapsed))
    play(campaign, respond)
    first, sent = campaign.ledger(), campaign.send_list()
    assert first["customer_id"].isin(lapsed).all()

    came_back = shop.customers["customer_id"].isin(lapsed[::2])
    newer = shop.customers.assign(days_since_order=shop.customers["days_since_order"].mask(came_back, 1))
    campaign.set_audience(Audience.from_frames(newer, "customer_id"))
    assert campaign.propose()["customer_id"].isin(lapsed[1::2]).all()
    assert set(campaign.target_list(1)["customer_id"]) == set(lapsed[1::2])
    assert campaign.ledger().equals(first) and campaign.send_list().equals(sent)
    trial = trial_of(snapshot_of(campaign))
    assert (trial.audience.features["days_since_order"].iloc[trial.labels.rows] >= 60).all()


def test_a_default_budget_follows_those_who_can_be_reached(tmp_path, shop):
    campaign = Campaign.create(tmp_path, "a", replace(shop.audience, contactable=np.arange(1500) < 400))
    assert campaign.settings.budget == 200
    with pytest.raises(InputError, match="no column called 'Town'"):
        campaign.configure(who=["Town = Leeds"])
    assert campaign.status().design.who == ()


@pytest.mark.parametrize(
    "design",
    [
        lambda: {"offers": []},
        lambda: {"offers": [Offer(str(number)) for number in range(9)]},
        lambda: {"offers": [Offer("a"), Offer("A")]},
        lambda: {"offers": [Offer("a", voucher=-1)]},
        lambda: {"offers": [{"name": "a"}]},
        lambda: {"outcome": Outcome("a", kind="euros")},
        lambda: {"outcome": Outcome("a", window=0)},
        lambda: {"outcome": Outcome("a"), "guardrails": [Outcome("a")]},
        lambda: {"guardrails": [Outcome("treated")]},
        lambda: {"holdout": "nobody"},
        lambda: {"who": [("Town", "==", "Leeds")]},
        lambda: {"learn_from": ["winter"]},
    ],
)
def test_a_bad_design_is_refused_and_creates_nothing(tmp_path, shop, design):
    with pytest.raises(InputError):
        Campaign.create(tmp_path, "a", shop.audience, **design())
    assert not list(tmp_path.rglob("*.parquet"))
    with pytest.raises(InputError):
        Campaign.open(tmp_path, "a")


def test_several_offers_share_one_hold_out_and_keep_their_places(tmp_path, shop):
    campaign = Campaign.create(tmp_path, "a", shop.audience, budget=600, rounds=2, offers=TWO)
    batch = campaign.propose()
    assert list(batch["offer"].isna()) == list(~batch["treated"])
    with pytest.raises(InputError, match="out of date"):
        campaign.commit(batch.assign(offer=TWO[0].name))
    campaign.commit(batch)
    for offer in TWO:
        wanted = set(batch.loc[batch["offer"] == offer.name, "customer_id"])
        assert len(wanted) > 50 and set(campaign.send_list(offer=offer.name)["customer_id"]) == wanted
    assert list(campaign.send_list()) == ["customer_id", "offer"]
    with pytest.raises(InputError, match="Say which offer"):
        campaign.set_money(contact_cost=1)
    for offers in (TWO[:1], TWO[::-1]):
        with pytest.raises(InputError, match="keep their places"):
            campaign.configure(offers=offers)
    campaign.configure(offers=[TWO[0], Offer("Free shipping"), Offer("Gift")])
    assert set(campaign.ledger()["offer"].dropna()) == {"10% off", "Free shipping"}
    assert "Gift" in set(campaign.propose()["offer"])


def test_a_margin_for_each_buyer_does_not_become_a_share_of_revenue(campaign):
    campaign.set_money(margin=20, contact_cost=0.5)
    campaign.commit()
    campaign.record(campaign.ledger().assign(outcome=np.arange(200) * 1.5))
    assert campaign.status().design.needs_margin
    campaign.set_money(margin=0.3, discount=0.1)
    campaign.configure(outcome=Outcome("bought", "yes/no"))
    assert campaign.status().design.margin is None and campaign.status().design.offers == (Offer("Offer", 0.5),)


def test_prices_given_with_an_outcome_of_open_kind_are_kept(campaign):
    campaign.configure(outcome=Outcome("revenue"), margin=0.4, offers=TWO)
    design = campaign.status().design
    assert (design.kind, design.margin, design.offers) == ("money", 0.4, tuple(TWO))


@pytest.mark.parametrize(
    ("restated", "margin", "offer"),
    [({"margin": 0.4}, 0.4, Offer("A", voucher=5)), ({"offers": [Offer("A", 1)]}, None, Offer("A", 1))],
)
def test_only_the_prices_that_are_restated_outlive_their_unit(restated, margin, offer):
    buyers = Design().changed(outcome=Outcome("bought", "yes/no"), margin=20, offers=[Offer("A", discount=5)])
    revenue = buyers.changed(outcome=Outcome("revenue", "money"), **restated)
    assert (revenue.margin, revenue.offers) == (margin, (offer,))


@pytest.mark.parametrize(("outcome", "margin", "discount"), [("bought", 20, 5), ("revenue", None, 0)])
def test_a_follow_up_takes_over_only_prices_in_its_own_unit(campaign, shop, outcome, margin, discount):
    campaign.configure(outcome=Outcome("bought", "yes/no"), margin=20, offers=[Offer("A", discount=5)], currency="EUR")
    number = np.arange(len(shop.audience))
    past = pd.DataFrame({"customer_id": shop.audience.ids, "treated": number % 2, "outcome": number % 3 // 2})
    campaign.add_past_experiment(past.assign(revenue=past.outcome * (9.5 + number % 7)))
    design = Campaign.create(campaign.workspace, "next", outcome=Outcome(outcome), learn_from="spring").status().design
    assert (design.margin, design.offers[0].discount, design.currency) == (margin, discount, "EUR")


def test_the_strategy_comes_back_with_a_model_that_suits_it(campaign):
    for strategy in ("optimal", "umgnet"):
        campaign.configure(strategy=strategy)
        campaign.configure(model="t-learner")
        assert campaign.settings.strategy == "random"
        campaign.configure(model="bayes")
        assert campaign.settings.strategy == strategy


def test_everyone_else_is_the_hold_out(tmp_path, shop, respond):
    campaign = Campaign.create(tmp_path, "a", shop.audience, budget=300, rounds=3, holdout="everyone")
    batch = campaign.propose()
    assert len(batch) == 100 and batch["treated"].all()
    campaign.commit(batch)
    assert (len(campaign.holdout_list()), campaign.status().budget_left) == (1400, 200)
    with pytest.raises(InputError, match="would spoil it"):
        campaign.propose()
    with pytest.raises(InputError, match="cannot change"):
        campaign.configure(holdout="paired")
    campaign.mark_sent(1, "2020-01-01")
    assert not set(campaign.propose()["customer_id"]) & set(batch["customer_id"])
    campaign.record(respond(campaign.ledger(1)))
    play(campaign, respond)
    assert list(campaign.rounds()["size"]) == [1500, 1400]
    assert trial_of(snapshot_of(campaign)).weight.sum() == pytest.approx(1500, rel=0.02)


def test_a_thinned_hold_out_gives_the_same_means(tmp_path, shop, respond, monkeypatch):
    monkeypatch.setattr("engine.campaign.rounds.DESCRIBED", 0)
    monkeypatch.setattr("engine.campaign.rounds.HOLDOUTS_AN_OFFER", 4)
    campaign = Campaign.create(tmp_path, "a", shop.audience, budget=150, rounds=1, holdout="everyone")
    play(campaign, respond)
    trial = trial_of(snapshot_of(campaign))
    labels = trial.labels
    assert len(labels) == pytest.approx(750, abs=50)
    for arm, chance in ((labels.treated, labels.probability), (~labels.treated, 1 - labels.probability)):
        assert (trial.weight / chance)[arm].sum() == pytest.approx(1500, rel=0.08)


def test_a_batch_says_who_awaits_another_campaigns_result_and_can_leave_them_out(campaign, shop, respond):
    campaign.commit()
    busy = campaign.ledger()["customer_id"]
    other = Campaign.create(campaign.workspace, "summer", shop.audience, budget=600, rounds=1)
    shared = other.propose()["customer_id"].isin(busy).sum()
    assert 0 < shared < 120 and other.inspect()["overlaps"] == [("spring", shared, True)]
    other.configure(avoid_overlap=True)
    assert not other.propose()["customer_id"].isin(busy).any() and other.inspect()["overlaps"] == []
    campaign.record(respond(campaign.ledger()))
    assert other.propose()["customer_id"].isin(busy).any()


def test_an_action_is_refused_once_the_campaign_has_moved_on(campaign, respond):
    play(campaign, respond), play(campaign, respond)
    as_shown = as_of(campaign, campaign.status())
    prefer(campaign, cut_off=0.3)
    as_shown.undo()
    with pytest.raises(InputError, match="has changed"):
        as_shown.undo()
    assert campaign.status().results == 200


class TestLearningFromEarlierCampaigns:
    @pytest.fixture
    def winter(self, tmp_path, shop, respond):
        campaign = Campaign.create(tmp_path, "winter", shop.audience, budget=1200, rounds=1, offers=TWO)
        play(campaign, respond)
        return campaign

    def test_results_keep_their_features_and_outlive_their_campaign(self, winter, shop):
        winter.exclude(["C0001"])
        newer = Audience.from_frames(shop.customers.assign(age=200.0).iloc[::-1], "customer_id")
        spring = Campaign.create(winter.workspace, "spring", newer, budget=200, rounds=1, learn_from=["winter"])
        then = winter.ledger()
        winter.delete()
        trial = trial_of(snapshot_of(spring))
        assert list(trial.audience.ids[trial.labels.rows]) == list(then["customer_id"])
        assert list(trial.labels.outcome) == list(then["outcome"]) and trial.labels.earlier.all()
        assert trial.audience.features["age"].iloc[trial.labels.rows].max() < 80 and not trial.weight.any()
        assert spring.reach().left == 1499 and spring.ledger().empty
        assert np.corrcoef(spring.scores(TWO[0].name)["uplift"], shop.effect[::-1])[0, 1] > 0.3

    def test_offers_are_matched_by_name(self, winter, shop):
        offers = [Offer("Gift"), Offer("free delivery")]
        spring = Campaign.create(winter.workspace, "spring", shop.audience, offers=offers, learn_from="winter")
        labels, then = trial_of(snapshot_of(spring)).labels, winter.ledger()
        assert np.bincount(labels.arm).tolist() == [then["offer"].isna().sum(), 0, (then["offer"] == TWO[1].name).sum()]
        assert labels.probability.mean() == pytest.approx(labels.treated.mean(), abs=0.01)
        for unlike in ({"offers": offers[:1]}, {"outcome": Outcome("revenue", "money")}):
            with pytest.raises(InputError, match="winter"):
                Campaign.create(winter.workspace, "summer", shop.audience, learn_from="winter", **unlike)

    def test_a_chain_counts_each_result_once(self, winter, shop, respond):
        spring = Campaign.create(winter.workspace, "spring", shop.audience, budget=90, rounds=1, learn_from="winter")
        play(spring, respond)
        summer = Campaign.create(winter.workspace, "summer", shop.audience, learn_from=["winter", "spring"])
        assert len(trial_of(snapshot_of(summer)).labels) == 1290


@pytest.mark.parametrize(("kind", "margin"), [("money", 0.4), ("yes/no", None), ("count", None)])
def test_a_margin_keeps_its_unit_while_the_outcome_is_open_again(kind, margin):
    undone = Design().changed(outcome=Outcome("revenue", "money"), margin=0.4).changed(outcome=None).changed(budget=900)
    assert undone.changed(outcome=Outcome("result", kind)).margin == margin
    assert undone.changed(margin=0.5).changed(outcome=Outcome("result", kind)).margin == 0.5
