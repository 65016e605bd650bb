from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

from engine import Campaign, read_table
from tests.support import click, settle, visit

FILES = Path(__file__).parents[1] / "fixtures" / "files"


def create(page, name):
    page.get_by_label("Campaign name").fill(name)
    click(page, "Create campaign")


def upload(page, path, slot=None):
    box = page.locator(f".st-key-slot-{slot}") if slot else page
    box.locator("input[type=file]").set_input_files(path)
    box.get_by_text("The columns are set").wait_for()
    settle(page)


def choose(page, label, option):
    box = page.get_by_role("combobox", name=label)
    box.scroll_into_view_if_needed()  # scrolling closes an open list
    settle(page)
    box.click()
    page.get_by_role("option", name=option, exact=True).click()
    settle(page)


def type_date(page, label, day):
    page.get_by_test_id("stDateInput").filter(has_text=label).get_by_role("spinbutton").first.click()
    page.keyboard.type(day.replace("-", ""))
    page.get_by_role("heading", level=1).click()
    settle(page)


def download(page, name):
    with page.expect_download() as file:
        page.get_by_role("button", name=name).click()
    return read_table(file.value.path())


def test_hillstrom_from_upload_to_target_list(page, server, public_data, tmp_path):
    trial = pd.read_csv(public_data / "hillstrom" / "hillstrom.csv")
    trial[:12_000].to_csv(tmp_path / "past.csv", index=False)
    trial[12_000:].drop(columns=["segment", "visit", "conversion", "spend"]).to_csv(tmp_path / "list.csv", index=False)
    create(page, "Hillstrom")
    upload(page, tmp_path / "list.csv", "customers")
    upload(page, tmp_path / "past.csv", "past")
    choose(page, "Offers to study", "Womens E-Mail")
    page.reload()  # neither the files nor the choice is lost
    settle(page)
    page.get_by_text("were a random sample").click()
    settle(page)
    click(page, "Load the files")
    expect(page.get_by_text("52,000 may be contacted")).to_be_visible()

    click(page, "See what the past campaign shows")
    expect(page.locator(".js-plotly-plot").first).to_be_visible()
    campaign = Campaign.open(server.workspace, "Hillstrom")
    assert campaign.status().results == (trial.segment[:12_000] != "Mens E-Mail").sum()
    effect = campaign.evaluate().effect
    assert 0 < effect.low < 0.0452 < effect.high

    visit(page, "Batch")
    click(page, "Commit this batch")
    sent, held = download(page, "Send list"), download(page, "Hold-out")
    batch = campaign.ledger().query("round == 1")
    assert (set(sent.customer_id), set(held.customer_id)) == tuple(
        set(batch.customer_id[batch.treated == arm]) for arm in (True, False)
    )
    visit(page, "Target")
    target = download(page, "Download the list")
    assert list(target) == ["customer_id"] and len(target) > 100
    assert not set(target.customer_id) & set(campaign.ledger().customer_id)


def test_a_shops_exports_from_upload_to_results(page, server, tmp_path):
    create(page, "Shop")
    upload(page, FILES / "klaviyo.csv", "customers")
    click(page, "Remove")
    upload(page, FILES / "shopify_customers.csv", "customers")
    upload(page, FILES / "shopify_orders.csv", "orders")
    type_date(page, "The campaign starts on", "2025-10-01")
    click(page, "Load the files")
    expect(page.get_by_text("of 13 rows match a customer")).to_be_visible()
    campaign = Campaign.open(server.workspace, "Shop")
    assert campaign.audience.features["Amount spent"].sum() == 100
    campaign.configure(budget=6, rounds=1)

    visit(page, "Batch")
    click(page, "Commit this batch")
    click(page, "File options")
    choose(page, "Name customers by", "Email")
    page.keyboard.press("Escape")
    emails = list(download(page, "Send list").Email)
    assert len(emails) == campaign.ledger().treated.sum()

    visit(page, "Results")
    upload(page, FILES / "shopify_orders.csv")
    choose(page, "Measure", "Revenue")
    page.get_by_label("Days after the send").fill("7")
    type_date(page, "Round 1 was sent on", "2025-10-01")
    expect(page.get_by_text("This adds 6 results")).to_be_visible()
    assert campaign.ledger().outcome.isna().all()
    click(page, "Record the results")
    assert list(campaign.ledger().outcome) == [70, 0, 60, 0, 0, 0]

    click(page, "Undo")
    click(page, "Take it back")
    assert campaign.ledger().outcome.isna().all()
    page.get_by_text("Opt-outs and bounces").click()
    settle(page)
    (tmp_path / "bounces.csv").write_text(f"Email\n{emails[0].upper()}\n")
    upload(page, tmp_path / "bounces.csv")
    click(page, "Never contact them")
    visit(page, "Batch")
    assert list(download(page, "Send list").Email) == emails[1:]
