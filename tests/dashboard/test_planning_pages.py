from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from dashboard.wording import formats
from engine import Campaign, Offer, Outcome
from engine.acquisition import STRATEGIES
from engine.campaign import Expectation, prefer
from engine.models import MODELS


def named(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


def words(app):
    kinds = app.markdown, app.subheader, app.caption, app.info, app.warning, app.success, app.error
    return "\n".join(element.value for kind in kinds for element in kind).replace("\\", "").replace("\u2060", "")


def last(widgets, label):
    return named(reversed(list(widgets)), label)


@pytest.mark.parametrize("page", ["data", "plan", "batch", "results", "target"])
def test_with_no_campaign_each_page_says_what_to_do(show, page):
    app = show(page)
    assert "Create one" in app.info[0].value and app.button[0].label == "Go to Campaigns"


def test_the_plan_saves_as_it_is_changed_and_refuses_nonsense(campaign, show):
    app = show("plan")
    assert len(named(app.selectbox, "Model").options) == len(MODELS)
    assert len(named(app.selectbox, "Strategy").options) == len(STRATEGIES)
    named(app.number_input, "Budget (customers to test)").set_value(900).run()
    named(app.slider, "Buys widely").set_value(0.5).run()
    assert (campaign.settings.budget, campaign.settings.weights) == (900, (1, 0.5, 0))

    named(app.number_input, "Budget (customers to test)").set_value(9000).run()
    assert "more than the audience" in app.error[0].value and campaign.settings.budget == 900

    named(app.radio, "Published methods").set_value("B-EMCMITE").run()
    assert (campaign.settings.model, campaign.settings.strategy, campaign.settings.weights) == ("bart", "emcm", None)
    named(app.selectbox, "Model").set_value("t-learner").run()
    named(app.selectbox, "Strategy").set_value("emcm").run()
    assert "how sure the model is" in app.error[0].value and campaign.settings.strategy == "random"


def test_the_batch_page_commits_what_it_shows_and_can_cancel_it(campaign, show):
    app = show("batch")
    shown = app.dataframe[-1].value
    named(app.button, "Commit this batch").click().run()
    assert set(shown["Customer"]) == set(campaign.ledger()["customer_id"])
    named(app.button, "It was not sent: cancel it").click().run()
    assert campaign.ledger().empty and not app.exception


def test_conditions_are_built_by_clicks_with_a_live_count(campaign, shop, show):
    app, customers = show("plan"), shop.customers
    named(app.selectbox, "Narrow it with a condition").select("days_since_order").run()
    named(app.number_input, "Value").set_value(60.0).run()
    named(app.selectbox, "Add a condition").select("region").run()
    named(app.multiselect, "Values").set_value(["North", "East"]).run()
    last(app.selectbox, "Comparison").select("not in").run()
    named(app.selectbox, "Add a condition").select("joined").run()
    app.date_input[0].set_value(date(2022, 1, 31)).run()
    wanted = ~customers["region"].isin(["North", "East"]) & (customers["joined"] >= "2022-01-31")
    assert f"**{(wanted & (customers['days_since_order'] >= 60)).sum()}** of the 1,500 customers" in words(app)
    named(app.button, "Remove").click().run()
    assert f"**{wanted.sum()}** of the 1,500" in words(app) and campaign.reach().eligible == wanted.sum()


def test_conditions_typed_elsewhere_can_be_edited(campaign, show):
    campaign.configure(who=["Days since order >= 60", "region = North", "joined < 2025-01-01", "age != 30"])
    app = show("plan")
    named(app.text_input, "Value").set_value("90").run()
    named(app.multiselect, "Values").select("South").run()
    assert [str(one) for one in campaign.status().design.who[:2]] == [
        "Days since order is at least 90",
        "region is North or South",
    ]


def test_the_plan_promises_only_customers_who_may_be_contacted(tmp_path, shop, show):
    audience = replace(shop.audience, contactable=np.arange(1500) < 180)
    campaign = Campaign.create(tmp_path / "workspace", "few", audience, budget=1000, rounds=1)
    assert "Test **180** of 180 eligible" in words(show("plan")) and "next batch has 180" in words(show("plan"))
    assert len(campaign.propose()) == 180


def test_offers_outcome_and_guardrails_are_declared_on_the_page(campaign, show):
    app = show("plan")
    named(app.selectbox, "Measure").select("revenue").run()
    named(app.number_input, "Window (days after the send)").set_value(30).run()
    named(app.number_input, "Margin, % of revenue").set_value(40.0).run()
    named(app.number_input, "Discount, % of revenue").set_value(10.0).run()
    named(app.button, "Add another offer").click().run()
    last(app.text_input, "Name").set_value("Free delivery").run()
    last(app.number_input, "Voucher, per buyer").set_value(4.0).run()
    named(app.number_input, "Cost of an opt-out").set_value(12.0).run()
    named(app.text_input, "Its name in your results").set_value("returned")
    named(app.button, "Add this guardrail").click().run()
    design = campaign.status().design
    assert design.offers == (Offer("Offer", discount=0.1), Offer("Free delivery", voucher=4))
    assert (design.outcome, design.margin) == (Outcome("revenue", "money", 30, "higher"), 0.4)
    assert [(rail.name, rail.better, rail.cost) for rail in design.guardrails] == [
        ("opted out", "lower", 12),
        ("returned", "lower", 0),
    ]

    named(app.selectbox, "Measure").select("").run()
    assert campaign.status().design == design
    named(app.text_input, "Its name in your results").set_value("churn")
    named(app.selectbox, "Better when").select("lower")
    named(app.button, "Measure this").click().run()
    assert campaign.status().design.outcome == Outcome("churn", "yes/no", 30, "lower") and not app.exception


def test_an_edit_from_an_old_tab_cannot_reach_another_offer(campaign, show):
    campaign.configure(offers=["A", "B"])
    app = show("plan")
    campaign.configure(offers=["B"])
    named(app.number_input, "Cost per contact").set_value(9.0).run()
    assert campaign.status().design.offers == (Offer("B"),) and "another tab" in words(app)


def test_the_hold_out_the_presets_and_the_suggested_budget(campaign, show):
    campaign.set_money(margin=20, contact_cost=0.5)
    prefer(campaign, expected=Expectation(mean=0.1, rise=30))
    app = show("plan")
    assert named(app.button, "Make everyone else the hold-out").disabled
    for question in app.checkbox:
        question.check()
    named(app.run().button, "Make everyone else the hold-out").click().run()
    assert campaign.status().design.holdout == "everyone" and "Send an offer to **600**" in words(app)
    campaign.configure(budget=1300)
    best = campaign.outlook().suggested.budget
    named(app.run().button, f"Use {best:,}").click().run()
    assert campaign.settings.budget == best
    named(app.radio, "How to choose customers").set_value("Plain A/B test").run()
    assert (campaign.settings.rounds, campaign.settings.strategy, campaign.status().design.holdout) == (
        1,
        "random",
        "paired",
    )
    named(app.radio, "How to choose customers").set_value("Recommended").run()
    assert (campaign.settings.rounds, campaign.settings.strategy) == (4, "optimal")


def test_a_weight_that_cannot_act_says_so(campaign, show):
    assert "does nothing until" not in words(show("plan"))
    campaign.configure(strategy="umgnet")
    assert "does nothing until there are results" in words(show("batch"))


def test_a_batch_with_everyone_as_the_hold_out_makes_the_next_one_wait(campaign, show):
    campaign.configure(offers=["A", "B"], holdout="everyone")
    app = show("batch")
    assert "100 get ‘A’, 100 get ‘B’ and the other 1,300 are held out" in words(app)
    named(app.button, "Commit this batch").click().run()
    labels = [button.label for button in app.get("download_button")]
    assert labels == ["Download the send list: A", "Download the send list: B", "Download the hold-out"]
    assert "would spoil it" in words(app.segmented_control[0].set_value(2).run()) and not app.error


def test_customers_in_another_test_are_counted_and_can_be_left_out(campaign, shop, show):
    campaign.configure(rounds=1)
    campaign.commit()
    other = Campaign.create(campaign.workspace, "other", shop.audience, budget=400, rounds=1)
    busy, app = set(campaign.ledger()["customer_id"]), show("batch")
    assert f"{len(busy & set(other.propose()['customer_id']))} in ‘spring’" in words(app)
    app.checkbox[0].check().run()
    assert not app.warning and app.checkbox[0].value and not busy & set(other.propose()["customer_id"])


def test_a_round_has_the_ledgers_number_and_its_place_in_the_plan(campaign, respond, show):
    for step in (campaign.commit, lambda: campaign.roll_out(0.1), lambda: campaign.roll_out(0.2), campaign.commit):
        campaign.record(respond(campaign.ledger(number := step())), round=number)
    assert "Batch 3 of 3 (round 5)" in words(show("batch"))
    assert "Roll-out 2 (round 3)" in words(show("target")) and campaign.commit() == 5
    assert "Batch 3 (round 5): waiting" in words(show("results"))


def test_fields_for_money_carry_the_currency_and_shares_do_not(campaign, show):
    campaign.configure(currency="GBP", outcome=Outcome("revenue", "money"))
    labels = {field.label for field in show("plan").number_input}
    assert {"Cost per contact (£)", "Spending cap (£)", "Margin, % of revenue", "Cost of an opt-out (£)"} <= labels


def test_a_finished_plan_no_longer_says_what_its_budget_can_prove(campaign, respond, show):
    campaign.configure(rounds=1)
    assert "to prove a lift" in words(show("plan"))
    campaign.record(respond(campaign.ledger(campaign.commit())))
    assert "to prove a lift" not in words(show("plan"))


def test_an_old_tab_cannot_cancel_a_batch_that_it_did_not_show(campaign, show):
    campaign.commit()
    app = show("batch")
    campaign.cancel()
    campaign.commit()
    named(app.button, "It was not sent: cancel it").click().run()
    assert len(campaign.rounds()) == 1 and "has changed since" in words(app)


def test_numbers_have_one_format():
    assert [formats.number(value) for value in (1234.5, -2.345, -0.0001, float("nan"))] == [
        "1,234",
        "−2.35",
        "0.000",
        "–",
    ]
    assert [formats.percent(share) for share in (0.2, 0.034, 0.05)] == ["20%", "3.4%", "5%"]
    assert (formats.count(1, "round"), formats.count(1200, "round")) == ("1 round", "1,200 rounds")
