"""The Target page and the report, on a trial in which each of two offers suits its own customers."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from dashboard.wording import accounts, course
from dashboard.wording.report import Report, render
from engine import Audience, Campaign, Offer, Outcome, intake
from engine.campaign import prefer, sendable
from engine.evaluation.decision import Verdict

NASTY = "<script>alert(1)</script> ![x](y)"
SIZE = 3600
CUSTOMERS = pd.DataFrame(
    {
        "customer_id": [f"id-{number:05}" for number in range(SIZE)],
        NASTY: np.resize(["<b>gold", "silver", "plain"], SIZE),
        "age": np.random.default_rng(0).integers(20, 70, SIZE),
    }
)


def respond(campaign, number, scale=1.0):
    """Gold customers like the first offer and silver ones the second. The first makes many unsubscribe."""
    ledger, rng = campaign.ledger(number), np.random.default_rng(number)
    tier = ledger["customer_id"].str[3:].astype(int) % 3
    first, second = ledger["offer"].eq("<i>Voucher"), ledger["offer"].eq("Delivery")
    chance = 0.2 + scale * 0.5 * ((first & (tier == 0)) | (second & (tier == 1)))
    luck = rng.random((2, len(ledger)))
    return ledger[["customer_id"]].assign(outcome=1 * (luck[0] < chance), unsubscribed=1 * (luck[1] < 0.1 * first))


@pytest.fixture
def tested(tmp_path):
    campaign = Campaign.create(
        tmp_path / "workspace",
        NASTY,
        Audience.from_frames(CUSTOMERS, "customer_id"),
        offers=[Offer("<i>Voucher", 1, voucher=5), Offer("Delivery", 1, voucher=2)],
        guardrails=[Outcome("unsubscribed", "yes/no", cost=3)],
        **{"budget": 1500, "rounds": 1, "strategy": "random", "margin": 30, "currency": "GBP"},
    )
    campaign.record(respond(campaign, campaign.commit()))
    return campaign


def words(app):
    kinds = app.markdown, app.subheader, app.caption, app.info, app.warning, app.error, app.metric
    parts = [element.value for kind in kinds for element in kind] + [table.value.to_csv() for table in app.table]
    return "\n".join(parts).replace("\\", "").replace("\u2060", "")


def field(elements, label):
    return next(element for element in elements if element.label.startswith(label))


def test_the_page_leads_with_the_best_course_and_what_stands_against_it(tested, show):
    app, best = show("target"), tested.recommend()
    first, second = best.counts.values()
    text = words(app)
    assert f"Send ‘<i>Voucher’ to {first:,} customers and ‘Delivery’ to {second:,}" in text
    assert "[Proved] Target this group" in text and f"+£{best.profit.value:,.0f}" in text
    assert "clearly worsens 'unsubscribed'" in text
    still_subscribed = tested.ledger().query("treated and unsubscribed == 0")
    assert f"Left off the list: {len(still_subscribed)} already offered" in text
    assert "Nothing to anyone" in text and "to everyone" in text

    field(app.selectbox, "Add a condition").select(NASTY).run()
    field(app.multiselect, "Values").set_value(["plain"]).run()
    assert re.search(r"by your rule: .* is plain,\d+,\"?−£\d+", words(app))
    field(app.number_input, "Spending cap").set_value(750.0).run()
    assert "of your cap of £750" in words(app) and "(over the cap)" in words(app) and tested.recommend().spend <= 750


def test_a_cut_off_survives_a_reload_and_is_what_is_rolled_out(tested, show):
    field(show("target").slider, "Share of customers").set_value(20).run()
    app, own = show("target"), tested.recommend().at(0.2)
    assert app.slider[0].value == 20 and f"+£{own.profit.value:,.0f}" in words(app)
    field(app.button, f"Roll out your list of {own.size}").click().run()
    assert set(tested.ledger(2)["customer_id"]) == set(own.sends["customer_id"])
    assert "Roll-out 1 (round 2) is under way" in words(app)
    assert not [button for button in app.get("download_button") if re.search("(the|your) list", button.label)]

    tested.record(respond(tested, 2, scale=0), round=2)
    forecast = re.search(r"Extra profit in all,\"?(.*?\))", words(app.run()))[1]
    tested.set_money(cap=10, margin=90)
    assert (
        "worse than forecast" in words(app.run()) and forecast in words(app) and "worse than forecast" in render(tested)
    )


def test_an_old_tab_cannot_roll_out_but_still_gives_its_report_and_list(tested, show):
    app, report, sends = (
        show("target"),
        Report.of(Campaign(tested.workspace, tested.id, compute=False)),
        tested.recommend().sends,
    )
    tested.exclude(sends["customer_id"][:3])
    field(app.button, "Roll out the recommended").click().run()
    assert not tested.status().rollouts and "has changed since" in words(app)
    assert "Recommendation: Proved" in report.html() and sendable(tested, sends).equals(sends[3:])


def test_no_list_is_offered_where_nothing_pays_or_the_margin_is_missing(tested, show):
    prefer(tested, cut_off=0.3)
    tested.set_money(margin=1)
    app = show("target")
    assert "Send nothing" in words(app) and "Send to nobody" in words(app)
    assert not [button for button in app.button if "Roll out" in button.label] and not app.slider
    field(app.number_input, "Margin, per buyer").set_value(None).run()
    assert "no margin to weigh them against" in words(app) and "Send to nobody" not in words(app)
    field(app.number_input, "Margin, per buyer").set_value(30.0).run()
    assert "Target this group" in words(app)


def test_newer_customers_get_a_list_of_their_own(tested, show, tmp_path):
    newer = CUSTOMERS[:600].assign(customer_id=lambda c: "new-" + c["customer_id"], age=lambda c: c["age"] + 40)
    file = {"upload": intake.stage(tested, newer.to_csv(index=False).encode()), "name": "newer.csv"}
    prefer(tested, drafts={"newer customers": file | {"id": "1"}})
    app = field(show("target").button, "Make their list").click().run()
    assert "clearly differ" in words(app) and field(app.get("download_button"), "Download their list")
    facts = intake.score(tested, file)
    listed = intake.scored_list(tested, facts["sends"], file)
    assert listed["offer"].value_counts().to_dict() == facts["counts"] and len(tested.audience) == SIZE
    assert (listed[listed[NASTY] == "silver"]["offer"] == "Delivery").mean() > 0.95
    tested.exclude(listed["customer_id"][:2])
    assert len(intake.scored_list(tested, facts["sends"], file)) == len(listed) - 2


def test_a_past_campaign_can_be_called_a_random_sample_afterwards(tmp_path, show):
    campaign = Campaign.create(tmp_path / "workspace", "past", Audience.from_frames(CUSTOMERS, "customer_id"))
    treated, luck = np.random.default_rng(0).random((2, 1200))
    bought = luck < 0.3 + (treated < 0.5) * np.where(CUSTOMERS[NASTY][:1200] == "silver", 0.4, -0.1)
    campaign.add_past_experiment(CUSTOMERS[["customer_id"]][:1200].assign(treated=treated < 0.5, outcome=1 * bought))
    app = show("target")
    assert "[A best bet] Not enough evidence yet" in words(app) and "treats offers as free" in words(app)
    field(app.checkbox, "The past campaign's customers").check().run()
    assert "Target this group" in words(app)


def test_the_report_adds_up_and_says_what_each_round_really_did(tested):
    tested.mark_sent(1, "2027-03-01")
    tested.configure(strategy="emcm")
    best, ledger, html = tested.recommend(), tested.ledger(), render(tested)
    *parts, profit = (int(re.sub(r"[£,]", "", cell).replace("−", "-")) for cell in accounts.breakdown(best)["Expected"])
    assert len(parts) == 4 and sum(parts) == profit == round(best.profit.value)
    for bought in ledger.groupby("offer", dropna=False)["outcome"].sum():
        assert re.search(rf"<td>500</td><td>{bought:.0f}</td><td>{bought / 5:.2f}%</td>", html)
    assert "1 Mar 2027, then 14 days" in html and "At random" in html and "B-EMCMITE" not in html
    assert all(part in html for part in ("Relative lift", "Return on the spend", "Guardrail: clearly worse", "doubly"))
    assert not re.search(r"\bnan\b|\binf\b|id-\d|src=|href=|url\(|https?:|<script|<b>gold|<i>", html)
    assert "&lt;b&gt;gold" in html


def test_an_offer_that_cuts_churn_is_recommended_in_its_own_words(campaign, show):
    churn = Outcome("churn", "yes/no", better="lower")
    campaign.configure(budget=1000, rounds=1, outcome=churn, offers=[Offer("Call", 1)], margin=100)
    ledger = campaign.ledger(campaign.commit())
    left = np.random.default_rng(0).random(1000) < 0.25 - 0.15 * ledger["treated"]
    campaign.record(ledger[["customer_id"]].assign(outcome=1 * left))
    app = show("target")
    assert "Send the offer to" in words(app) and field(app.number_input, "Gain, per ‘churn’ avoided").value == 100
    assert "Change in ‘churn’: −" in (html := render(campaign)) and "buyers" not in html.replace("Its buyers", "")


def test_the_verdict_is_no_second_instruction_under_a_list_that_differs():
    def reason(**counts):
        best = SimpleNamespace(verdict=Verdict.EVERYONE, proved=True, reason="It pays.", candidates=9, counts=counts)
        return course.standing(best)[1]

    assert (reason(A=9, B=0), reason(A=6, B=3)) == ("Send to everyone. It pays.", "It pays.")


def test_a_huge_result_is_named_on_the_page_but_not_in_the_report(tmp_path, show):
    audience = Audience.from_frames(CUSTOMERS, "customer_id")
    campaign = Campaign.create(
        tmp_path / "workspace", "big", audience, budget=800, rounds=1, margin=0.4, outcome=Outcome("revenue", "money")
    )
    ledger, rng = campaign.ledger(campaign.commit()), np.random.default_rng(0)
    spent = (rng.random(800) < 0.2 + 0.2 * ledger["treated"]) * rng.lognormal(4, 0.3, 800)
    campaign.record(ledger[["customer_id"]].assign(outcome=np.r_[25_000, spent[1:]]))
    assert f"'{ledger['customer_id'][0]}' (25,000)" in words(show("target"))
    html = render(campaign)
    assert "a customer (25,000)" in html and "Extra revenue" in html and not re.search(r"id-\d", html)
