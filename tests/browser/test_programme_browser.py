"""Last month's campaign is run again from the shop's database."""

import pytest
from playwright.sync_api import expect

from engine import Campaign, intake, programme
from tests.browser.test_files_browser import choose
from tests.engine.test_unattended import COUNT, Shop
from tests.support import Server, click, settle, visit


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("LIFTPLAN_DB_SHOP", f"sqlite:///{tmp_path / 'shop.db'}")
    shop = Shop(tmp_path)
    march = Campaign.create(tmp_path / "workspace", "March *sale*", budget=240, rounds=1, margin=20, currency="GBP")
    intake.load(march, "db:shop/customers", "db:shop/orders")
    march.exclude(shop.ids[:2])
    for days_ago in (150, 100):
        programme.run(march, 0.2, send="db:shop/send")
        shop.respond(march, shop.take("db:shop/send"), days_ago)
    programme.run(march)
    return shop


@pytest.fixture
def server(tmp_path, shop):
    with Server(tmp_path / "workspace") as server:
        yield server


def test_run_again_from_the_database(page, server, shop):
    march = Campaign.open(server.workspace, "March *sale*")
    earned = f"£{march.roll_out_result().profit.value:,.0f}"
    expect(page.get_by_test_id("stMetricValue").last).to_contain_text(earned)
    expect(page.get_by_text("March *sale*: Finished")).to_be_visible()

    click(page, "Run this again")
    page.get_by_role("button", name="Create it").dblclick()
    page.get_by_role("heading", name="Data", level=1).wait_for()
    page.reload()
    settle(page)
    assert list(Campaign.all(server.workspace)) == ["March *sale*, again", "March *sale*"]

    shop.execute("INSERT INTO customers VALUES ('new', 30)")
    page.get_by_text("Add or refresh files", exact=True).click()
    page.locator(".st-key-slot-customers").get_by_role("button", name="Or read a database table").click()
    choose(page, "Table or view", "customers")
    click(page, "Read it")
    click(page, "Load the file")
    april = Campaign.open(server.workspace, "March *sale*, again")
    expect(page.get_by_text(f"{COUNT + 1} customers are loaded")).to_be_visible()
    assert april.reach().left == COUNT - 1

    visit(page, "Plan")
    visit(page, "Batch")
    page.get_by_role("button", name="Commit this batch").dblclick()
    expect(page.get_by_role("button", name="Download the send list")).to_be_visible()
    assert len(april.rounds()) == 1 and april.ledger(1)["forecast"].mean() > 0.4  # from what March learnt

    other = page.context.new_page()
    other.goto(server.url)
    settle(other)
    click(other, "Delete")
    click(other, "Delete for good")
    visit(page, "Plan")
    expect(page.get_by_text("has been deleted")).to_be_visible()
