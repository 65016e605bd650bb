from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from dashboard.wording import answers
from dashboard.wording.report import render
from engine import Audience, Campaign, Offer, Outcome
from engine.campaign import NextRound
from engine.design.declared import Design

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
    parts = [
        element.value for kind in (app.markdown, app.subheader, app.caption, app.info, app.warning) for element in kind
    ]
    parts += [table.value.to_csv() for table in app.table]
    return "\n".join(parts).replace("\\", "").replace("\u2060", "")


def field(elements, label):
    return next(element for element in elements if element.label.startswith(label))


def test_empty_pages_say_what_to_do(campaign, show):
    assert "Commit a batch" in words(show("results"))
    assert "none yet" in words(show("target"))
    campaign.commit()
    assert "waiting for the results of 200 customers" in words(show("results"))


def test_a_handful_of_results_shows_no_figures(campaign, respond, show):
    batch = campaign.propose()
    campaign.commit()
    campaign.record(respond(batch.groupby("treated").head(2)))
    assert "Round 1 has 2% of its results" in words(app := show("results")) and not app.metric and not app.table
    assert "No list yet" in words(show("target")) and "No list yet" in render(campaign)


def test_results_lead_with_the_answer(tested, show):
    app = show("results")
    assert "The ranking finds customers who respond more" in words(app)
    shown = float(app.metric[1].value.replace("\\", ""))
    assert shown == pytest.approx(100 * tested.evaluate().top(0.2).value, abs=0.05)
    assert len(app.get("plotly_chart")) == 4 and "Similar groups" in words(app)


def test_a_round_is_closed_and_opened_again_on_the_page(campaign, respond, show):
    results = respond(campaign.propose())
    campaign.commit()
    campaign.record(results[results["outcome"] > 0])
    app = field(show("results").button, "They bought nothing").click().run()
    assert campaign.status().results == 200 and "Last change: closing round 1" in words(app)
    field(app.button, "Take it back").click().run()
    assert campaign.status().results == results["outcome"].sum()


def test_offers_that_cut_churn_work_and_a_worsened_guardrail_stands_beside_them(tmp_path, show):
    rng, size = np.random.default_rng(0), 3000
    customers = pd.DataFrame({"customer_id": range(size), "age": rng.random(size)})
    design = {
        "offers": [Offer(NASTY), Offer("Mug")],
        "outcome": Outcome("churned", "yes/no", better="lower"),
        "guardrails": [Outcome("refunds", "money")],
        "currency": "EUR",
    }
    audience = Audience.from_frames(customers, "customer_id")
    campaign = Campaign.create(tmp_path / "workspace", "a", audience, budget=size, rounds=1, **design)
    ledger = campaign.ledger(campaign.commit())
    first, mug = ledger["offer"] == NASTY, ledger["offer"] == "Mug"
    churned, refunds = rng.random(size) < 0.4 - 0.1 * first - 0.25 * mug, 9.5 * (rng.random(size) < 0.05 + 0.3 * mug)
    campaign.record(ledger.assign(outcome=churned, refunds=refunds))
    app = show("results")
    assert "Both offers work, but watch ‘refunds’" in words(app) and f"‘Mug’ clearly does more than ‘{NASTY}’" in words(
        app
    )
    assert "clearly worsens" in app.warning[0].value and "Refunds per customer,Mug,+€" in words(app)
    assert "‘churned’ (yes or no, lower is better)" in words(app)
    assert "No group of customers has proved" in words(app) and "Segment" not in words(app)  # age changes nothing


def test_offers_that_beat_the_same_one_are_named_together(tmp_path):
    audience = Audience.from_arrays(np.random.default_rng(0).random((800, 1)))
    campaign = Campaign.create(tmp_path / "workspace", "a", audience, budget=800, rounds=1, offers=["A", "B", "C"])
    ledger = campaign.ledger(campaign.commit())
    campaign.record(
        ledger.assign(outcome=np.random.default_rng(1).random(800) < 0.1 + 0.4 * ledger["offer"].isin(["A", "B"]))
    )
    assert answers.overall(campaign.evaluate())[1].endswith("‘A’ and ‘B’ clearly do more than ‘C’.")


@pytest.mark.parametrize(
    ("cost", "said"),
    [
        (600, "unlikely to pay. With 500 customers it should add about £90 to the list's profit, and cost about £600"),
        (0.2, "should pay. With 500 customers it should add about £90 to the list's profit, and cost nothing extra"),
        (-400, "and earn about £400 more itself"),
    ],
)
def test_another_round_is_weighed_in_two_amounts(cost, said):
    evaluation = SimpleNamespace(design=Design(margin=10, currency="GBP"), incomplete=False, finished=False)
    assert said in answers.advice(evaluation, NextRound(500, gain=90, spend=1000, cost=cost))[1]
