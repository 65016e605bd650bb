"""Whole campaigns by point and click, from the files that a manager has."""

from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from engine import Campaign, Offer
from tests.browser.test_files_browser import choose, create, download, type_date, upload
from tests.support import click, settle, visit

SIZE, SENT = 3000, pd.Timestamp("2026-03-01")
OFFERS = (Offer("Voucher", 0.5, voucher=5), Offer("Free delivery", 0.5, voucher=3), Offer("Reminder", 0.5))


def history(prefix="c"):
    """Two orders each. Every third customer spends much, and one in five ordered in the last month."""
    rng, customer = np.random.default_rng(0), np.tile(np.arange(SIZE), 2)
    days = np.where(customer % 5, rng.integers(70, 300, 2 * SIZE), rng.integers(1, 30, 2 * SIZE))
    total = np.where(customer % 3, 20, 90) + rng.integers(0, 10, 2 * SIZE)
    return orders([f"{prefix}{number}@example.com" for number in customer], SENT - pd.to_timedelta(days, "D"), total, 0)


def orders(emails, days, totals, first):
    numbers = [f"#{first + number}" for number in range(len(emails))]
    return pd.DataFrame({"Name": numbers, "Email": emails, "Created at": days, "Total": totals, "Currency": "EUR"})


def responses(ledger):
    """Big spenders come back for the voucher and the others for free delivery. The reminder does nothing."""
    rng, big = np.random.default_rng(1), ledger["customer_id"].str.extract(r"(\d+)")[0].astype(int) % 3 == 0
    suited = ledger["offer"].eq("Voucher") & big | ledger["offer"].eq("Free delivery") & ~big
    buyers = ledger["customer_id"][rng.random(len(ledger)) < 0.05 + 0.4 * suited].to_numpy()
    return orders(buyers, SENT + pd.to_timedelta(np.linspace(0, 13.9, len(buyers)), "D").round("s"), 30, 2 * SIZE)


def enter(page, role, label, value):
    field = page.get_by_role(role, name=label, exact=True).last
    field.fill(str(value))
    field.press("Enter")
    settle(page)


def test_a_win_back_with_three_offers_and_a_cap(page, server, tmp_path):
    def saved(frame, name):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    create(page, "Win-back")
    upload(page, saved(history(), "orders.csv"), "orders")
    click(page, "Load the file")
    click(page, "Plan the test")
    page.get_by_role("combobox", name="Narrow it").fill("Days since last")
    page.get_by_role("option", name="Days since last order").click()
    enter(page, "spinbutton", "Value", 60)
    expect(page.get_by_text("2,400 of the 3,000 customers")).to_be_visible()
    for place, offer in enumerate(OFFERS):
        if place:
            click(page, "Add another offer")
            expect(page.get_by_role("textbox", name="Name", exact=True)).to_have_count(place + 1)
        enter(page, "textbox", "Name", offer.name)
        enter(page, "spinbutton", "Cost per contact (€)", offer.contact_cost)
        enter(page, "spinbutton", "Discount, per buyer (€)", offer.voucher)
    page.reload()
    settle(page)
    page.get_by_text("with everyone else as the hold-out").click()
    for question in ("really get nothing", "from a full export"):
        page.get_by_text(question).click()
        settle(page)
    click(page, "Make everyone else the hold-out")
    for label, value in {"Margin, per buyer (€)": 40, "Budget (offers to send)": 900, "Rounds": 1}.items():
        enter(page, "spinbutton", label, value)
    campaign = Campaign.open(server.workspace, "Win-back")
    assert campaign.status().design.offers == OFFERS

    click(page, "See the next batch")
    expect(page.get_by_text("the other 1,500 are held out")).to_be_visible()
    page.get_by_role("button", name="Commit this batch").dblclick()
    page.get_by_text("Round 1 is committed").wait_for()
    settle(page)
    type_date(page, "Sent on", "2026-03-01")
    ledger = campaign.ledger()
    reminded = download(page, "Download the send list: Reminder")["customer_id"]
    assert set(reminded) == set(ledger["customer_id"][ledger["offer"] == "Reminder"])

    click(page, "Upload the results")
    since = pd.concat([responses(ledger), orders(["c0@example.com"], [SENT + pd.Timedelta(days=15)], 30, 3 * SIZE)])
    upload(page, saved(since, "since.csv"))
    click(page, "Record the results")
    page.get_by_text("Correct results").click()
    upload(page, saved(since.drop(5), "corrected.csv"))
    expect(page.get_by_text("This corrects 1 result")).to_be_visible()
    click(page, "Record the results")
    assert campaign.ledger()["outcome"].sum() == len(since) - 2

    visit(page, "Target")
    page.get_by_text("Margin, costs and cap").click()
    enter(page, "spinbutton", "Spending cap (€)", 1500)
    expect(page.get_by_text("of your cap of €1,500")).to_be_visible()
    leaver = campaign.recommend().sends.query("offer == 'Free delivery'")["customer_id"].iloc[0]
    other = page.context.new_page()
    other.goto(f"{server.url}/results")
    other.get_by_text("Correct results").click()
    other.get_by_text("Opt-outs and bounces").click()
    settle(other)
    other.locator("input[type=file]").set_input_files(saved(pd.DataFrame({"Email": [leaver]}), "unsubscribed.csv"))
    click(other, "Never contact them")
    expect(other.get_by_role("button", name="Never contact them")).to_have_count(0)
    assert leaver not in set(download(page, "Download the list: Free delivery")["customer_id"])
    click(page, "Roll out the recommended list")
    expect(page.get_by_text("has changed since")).to_be_in_viewport()
    click(page, "Roll out the recommended list")
    expect(page.get_by_text("Roll-out 1 (round 2) is under way")).to_be_visible()
    rolled = campaign.ledger(2)
    assert leaver not in set(rolled["customer_id"]) and (rolled["offer"] == "Reminder").mean() < 0.2
    assert not set(rolled["customer_id"]) & set(ledger["customer_id"][ledger["treated"]])

    page.get_by_text("Make a list for newer customers").click()
    page.get_by_text("Newer orders").first.wait_for()
    settle(page)
    page.locator("input[type=file]").last.set_input_files(saved(history("new"), "newer.csv"))
    click(page, "Make their list")
    newer = download(page, "Download their list: Free delivery")["customer_id"]
    assert newer.str.startswith("new").all() and (newer.str.extract(r"(\d+)")[0].astype(int) % 5 > 0).all()
    assert len(newer) > 100 and len(campaign.audience) == SIZE
    click(page, "Remove")
    expect(page.get_by_text("Newer orders").first).to_be_visible()  # ready for the right file


def test_hillstrom_says_who_gets_which_e_mail_on_visits_and_on_spend(page, server, public_data):
    create(page, "Hillstrom")
    upload(page, public_data / "hillstrom" / "hillstrom.csv", "customers")
    click(page, "Load the file")
    page.get_by_role("heading", name="Results", level=1).wait_for()
    visit(page, "Target")
    expect(page.get_by_role("heading", name="Send ‘Mens E-Mail’ to")).to_be_visible()
    campaign = Campaign.open(server.workspace, "Hillstrom")
    segments = campaign.evaluate("Womens E-Mail").segments["segment"]
    assert segments[0].startswith("womens is yes") and not segments.str.contains("zip_code|channel").any()
    assert len(download(page, "Download the list: Mens")) == campaign.recommend().counts["Mens E-Mail"]

    visit(page, "Plan")
    choose(page, "Measure", "spend")
    enter(page, "spinbutton", "Margin, % of ‘spend’", 30)
    visit(page, "Target")
    expect(page.get_by_text("Expected extra profit")).to_be_visible()
    with page.expect_download() as report:
        click(page, "Download the report")
    assert "<td>21,306</td><td>122</td>" in Path(report.value.path()).read_text()
