import re

import numpy as np
import pandas as pd
import pytest

from dashboard.wording.report import render
from engine import Audience, Campaign
from engine.design.money import Money

NASTY = "<script>alert(1)</script> ![x](y)"


@pytest.fixture
def tested(tmp_path):
    """A trial of half the audience, in which the offer helps gold customers and puts the others off."""
    rng, size = np.random.default_rng(0), 2400
    gold, treated = rng.random(size) < 0.5, rng.random(size) < 0.5
    ids = [f"id-{number:05}" for number in range(size)]
    customers = pd.DataFrame({"customer_id": ids, NASTY: np.where(gold, "<b>gold", "plain"), "age": rng.random(size)})
    campaign = Campaign.create(
        tmp_path / "workspace", NASTY, Audience.from_frames(customers, "customer_id"), budget=400
    )
    outcome = rng.random(size) < 0.3 + treated * np.where(gold, 0.4, -0.2)
    past = pd.DataFrame({"customer_id": ids, "treated": treated, "outcome": outcome * 1})
    campaign.add_past_experiment(past[:1200], representative=True)
    return campaign


def words(app):
    parts = [element.value for kind in (app.markdown, app.subheader, app.caption, app.info) for element in kind]
    parts += [table.value.to_csv() for table in app.table]
    return "\n".join(parts).replace("\\", "").replace("\u2060", "")


def field(elements, label):
    return next(element for element in elements if element.label.startswith(label))


def test_empty_pages_say_what_to_do(campaign, show):
    assert "Commit a batch" in words(show("results"))
    assert "none yet" in words(show("target"))
    campaign.commit()
    assert "Waiting for the results of 200 customers" in words(show("results"))


def test_a_handful_of_results_shows_no_figures(campaign, respond, show):
    batch = campaign.propose()
    campaign.commit()
    campaign.record(respond(batch.groupby("treated").head(2)))
    assert "too few results" in words(show("results")) and not show("results").metric
    assert "Not enough evidence yet" in words(show("target"))
    assert "Not enough evidence yet" in render(campaign)


def test_results_lead_with_the_answer(tested, show):
    app = show("results")
    assert "The ranking finds customers who respond more" in words(app)
    assert float(field(app.metric, "Top 20%").value) == pytest.approx(100 * tested.evaluate().top(0.2).value, abs=0.05)
    assert len(app.get("plotly_chart")) == 3 and "Similar groups" in words(app)


def test_costs_and_a_rule_change_the_target_page_and_are_kept(tested, show):
    app = show("target")
    assert "Target this group" in words(app) and "Put off by the offer" in words(app)
    field(app.selectbox, "Add a condition").select(NASTY).run()
    field(app.multiselect, "Values").set_value(["plain"]).run()
    assert re.search(r"Your rule: .* is plain,\"?1,\d+\"?,−\d+", words(app))
    field(app.number_input, "Margin").set_value(1.0).run()
    field(app.number_input, "Cost per contact").set_value(2.0).run()
    assert "Send to nobody" in words(app) and tested.evaluate().verdict == "send to nobody"
    assert "Your rule" in words(show("target"))


def test_a_roll_out_shows_forecast_against_actual(tested, show):
    app = show("target")
    field(app.button, "Roll out to").click().run()
    assert "held out" in words(app) and not app.exception
    assert not [button for button in app.get("download_button") if re.search("(this|target) list", button.label)]
    rolled = tested.ledger().query("round == 1")
    tested.record(rolled.assign(outcome=np.arange(len(rolled)) % 2)[["customer_id", "outcome"]], round=1)
    assert "worse than forecast" in words(show("target")) and "worse than forecast" in render(tested)


def test_the_plan_says_when_the_budget_is_too_small(tested, show):
    app = show("plan")
    assert field(app.number_input, "Buy without").value == pytest.approx(30, abs=4)
    assert "too small" in app.warning[0].value
    field(app.number_input, "Lift you expect").set_value(90.0).run()
    assert "enough" in app.success[0].value and "enough" in show("plan").success[0].value
    assert not field(app.selectbox, "Measure").select("revenue").run().exception


def test_costs_without_a_margin_ask_for_one(tested, show):
    tested.set_money(contact_cost=0.5)
    app = show("target")
    assert "Enter your margin" in app.info[0].value and not app.subheader
    field(app.number_input, "Margin, per buyer").set_value(20.0).run()
    assert tested.evaluate().money == Money(margin=20, contact_cost=0.5) and "Target this group" in words(app)


def test_a_past_campaign_can_be_called_a_random_sample_afterwards(tested, show):
    field(show("data").checkbox, "The past campaign's customers").uncheck().run()
    app = show("target")
    assert "Not enough evidence yet" in words(app) and "Best cut-off" not in words(app)
    field(app.checkbox, "The past campaign's customers").check().run()
    assert "Target this group" in words(app)


def test_the_report_is_self_contained_escaped_and_without_ids(tested):
    html = render(tested)
    assert all(f"<h2>{part}" in html for part in ("Verdict", "Money", "Effect", "Segments", "Checks", "Design"))
    assert html.count("<svg") == 3 and not re.search(r"\bnan\b|\binf\b|id-\d|src=|href=|url\(|https?:", html)
    assert "<script" not in html and "<b>gold" not in html and "&lt;b&gt;gold" in html
