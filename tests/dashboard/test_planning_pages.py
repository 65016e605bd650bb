import pytest

from dashboard.wording import formats
from engine.acquisition import STRATEGIES
from engine.models import MODELS


def named(widgets, label):
    return next(widget for widget in widgets if widget.label == label)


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

    named(app.radio, "How to choose customers").set_value("B-EMCMITE").run()
    assert (campaign.settings.model, campaign.settings.strategy, campaign.settings.weights) == ("bart", "emcm", None)
    named(app.selectbox, "Model").set_value("t-learner").run()
    named(app.selectbox, "Strategy").set_value("emcm").run()
    assert "how sure the model is" in app.error[0].value and campaign.settings.strategy == "random"


def test_the_batch_page_commits_what_it_shows_and_can_cancel_it(campaign, show):
    app = show("batch")
    shown = app.dataframe[0].value
    named(app.button, "Commit this batch").click().run()
    assert set(shown["Customer"]) == set(campaign.ledger()["customer_id"])
    named(app.button, "It was not sent: cancel it").click().run()
    assert campaign.ledger().empty and not app.exception


def test_numbers_have_one_format():
    assert [formats.number(value) for value in (1234.5, -2.345, -0.0001, float("nan"))] == [
        "1,234",
        "−2.35",
        "0.000",
        "–",
    ]
    assert [formats.percent(share) for share in (0.2, 0.034, 0.05)] == ["20%", "3.4%", "5%"]
    assert (formats.count(1, "round"), formats.count(1200, "round")) == ("1 round", "1,200 rounds")
