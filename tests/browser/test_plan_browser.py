"""Plan and Target as a manager uses them: without pressing Enter, in two tabs, and on a phone."""

from pathlib import Path

from playwright.sync_api import expect

from engine import Offer
from tests.support import click, new_page, settle, visit, wait_for


def test_typing_and_then_clicking_loses_nothing(campaign, page):
    visit(page, "Plan")
    page.get_by_role("spinbutton", name="Cost per contact").fill("0.5")
    page.get_by_role("button", name="Add another offer").dblclick()
    expect(page.get_by_role("textbox", name="Name", exact=True)).to_have_count(2)
    page.get_by_role("combobox", name="Narrow it").click()
    page.get_by_role("option", name="region").click()
    wait_for(lambda: campaign.status().design.who)
    expect(page.get_by_text(f"{campaign.reach().eligible} of the 1,500 customers")).to_be_visible()
    page.reload()
    settle(page)
    page.get_by_role("spinbutton", name="Margin").fill("30")
    click(page, "See the next batch")
    expect(page.get_by_role("button", name="Commit this batch")).to_be_visible()
    design = campaign.status().design
    assert design.offers == (Offer("Offer", 0.5), Offer("Offer 2", 0.5))
    assert design.margin == 30 and len(design.who[0].values) == 1


def test_target_fits_a_phone_and_an_old_tab_still_downloads(campaign, respond, browser, server):
    campaign.configure(budget=1000, rounds=1, margin=30_000, currency="CHF", rule=["orders <= 3"])
    campaign.record(respond(campaign.ledger(campaign.commit())))
    sends, page = campaign.recommend().sends["customer_id"], new_page(browser, width=390, height=3000)
    page.goto(f"{server.url}/target")
    expect(page.get_by_text("Make a list for newer customers")).to_be_visible()
    settle(page)
    edges = (
        page.get_by_test_id("stTable")
        .locator("td:last-child")
        .evaluate_all("all => all.map(cell => cell.getBoundingClientRect().right)")
    )
    assert edges and max(edges) <= 390

    campaign.exclude(sends[:1])  # as another tab would: everything that the page showed must be worked out again
    with page.expect_download() as report:
        click(page, "Download the report")
    assert f"Send the offer to {len(sends)} customers" in Path(report.value.path()).read_text()
    with page.expect_download() as listed:
        click(page, "Download the list")
    assert Path(listed.value.path()).read_text().split()[1:] == list(sends[1:])
