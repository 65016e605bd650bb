"""Consent questions, the opt-out upload and a refresh with its undo, in a real browser."""

from playwright.sync_api import expect

from engine import Campaign, intake
from tests.browser.test_files_browser import create, upload
from tests.support import click, settle, visit


def customers(path, ids, states=None):
    rows = [f"c{n},c{n}@example.com,{20 + n},{(states or {}).get(n, 'enabled')}\n" for n in ids]
    path.write_text("id,Email,age,state\n" + "".join(rows))
    return path


def test_a_refresh_is_previewed_and_undone_once(page, server, tmp_path):
    create(page, "Shop")
    upload(page, customers(tmp_path / "march.csv", range(40), {0: "disabled"}), "customers")
    expect(page.get_by_text("say who may be contacted? Nothing is loaded")).to_be_visible()
    expect(page.get_by_role("button", name="Load the file")).to_have_count(0)
    click(page, "Yes, use it")
    click(page, "Load the file")
    expect(page.get_by_text("Consent is read from state (1 no)")).to_be_visible()
    campaign = Campaign.open(server.workspace, "Shop")
    campaign.configure(strategy="random", budget=10, rounds=1)
    campaign.commit()

    page.reload()
    settle(page)
    page.get_by_text("Add or refresh files").click()
    upload(page, customers(tmp_path / "april.csv", range(5, 42), {9: "disabled"}), "customers")
    expect(page.get_by_text("so no longer contacted: 5")).to_be_visible()
    page.get_by_text("This file only adds customers").click()
    expect(page.get_by_text("of whom 40 may be contacted")).to_be_visible()
    assert campaign.reach()[:2] == (40, 39)
    settle(page)
    page.get_by_role("button", name="Load the file").dblclick()
    expect(page.get_by_text("42 customers are loaded; 40 may be")).to_be_visible()

    settle(page)
    click(page, "Undo the refresh")
    expect(page.get_by_text("takes back the refresh from april.csv")).to_be_visible()
    page.get_by_role("button", name="Go back to the earlier customers").dblclick()
    expect(page.get_by_text("40 customers are loaded; 39 may be")).to_be_visible()
    assert campaign.reach()[:2] == (40, 39)


def test_opt_outs_are_previewed_and_a_stale_undo_takes_nothing_back(page, server, tmp_path):
    create(page, "Shop")
    campaign = Campaign.open(server.workspace, "Shop")
    intake.load(campaign, customers(tmp_path / "customers.csv", range(40)))
    visit(page, "Campaigns")
    visit(page, "Data")
    page.get_by_text("Do-not-contact lists").click()
    leavers = tmp_path / "leavers.csv"
    leavers.write_text("Email,Double opt-in\nc1@example.com,yes\nTwo <C2@example.com>,yes\nz@example.com,no\n")
    page.get_by_test_id("stExpander").last.locator("input[type=file]").set_input_files(leavers)
    expect(page.get_by_text("It takes 2 off the send lists")).to_be_visible()
    assert campaign.reach().contactable == 40
    settle(page)
    click(page, "Never contact them")
    expect(page.get_by_text("40 customers are loaded; 38 may be")).to_be_visible()

    settle(page)
    click(page, "Undo")
    expect(page.get_by_text("This lifts the do-not-contact list of 3 from leavers.csv")).to_be_visible()
    campaign.exclude(["c3"])  # as from another tab
    click(page, "It was the wrong file")
    expect(page.get_by_text("has changed since the page was drawn")).to_be_visible()
    assert campaign.reach().contactable == 37
