import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from engine import Audience, Campaign, intake
from tests.browser.test_files_browser import upload
from tests.support import click, settle, visit


@pytest.fixture
def shop_with_orders(server, tmp_path):
    """Its first round is recorded from `orders.csv`, in which each customer has one order."""

    def create(name):
        ids = [f"c{n}" for n in range(40)]
        audience = Audience.from_frames(pd.DataFrame({"id": ids, "age": np.arange(40) % 7}), "id")
        campaign = Campaign.create(server.workspace, name, audience, budget=40, rounds=1, strategy="random")
        days = pd.date_range("2026-03-01", periods=40, freq="12h")
        orders = pd.DataFrame({"order_id": range(40), "customer_id": ids, "date": days, "total": 20.5})
        orders.to_csv(tmp_path / "orders.csv", index=False)
        intake.record_orders(
            campaign, tmp_path / "orders.csv", outcome="revenue", sent={campaign.commit(): "2026-03-01"}
        )
        return campaign, orders

    return create


def open_results(page):
    page.reload()
    settle(page)
    visit(page, "Results")


def test_a_corrected_upload_is_recorded_once_and_undone_once(page, shop_with_orders, tmp_path):
    campaign, orders = shop_with_orders("Shop")
    first = campaign.ledger()
    orders[:31].drop(3).to_csv(tmp_path / "corrected.csv", index=False)
    open_results(page)
    page.get_by_text("Correct results").click()
    upload(page, tmp_path / "corrected.csv")
    expect(page.get_by_text("This corrects 1 result")).to_be_visible()
    page.get_by_role("button", name="Record the results").dblclick()
    expect(page.get_by_text("Last change: the upload of 1 result of 'revenue' from corrected.csv")).to_be_visible()
    settle(page)
    assert (campaign.ledger()["outcome"] != first["outcome"]).sum() == 1

    orders[::3].to_csv(tmp_path / "third.csv", index=False)
    page.get_by_text("Correct results").click()
    upload(page, tmp_path / "third.csv")
    page.get_by_text("It adds to them").click()
    expect(page.get_by_text("This corrects 1 result")).to_be_visible()
    click(page, "Remove")

    click(page, "Undo")
    page.get_by_role("button", name="Take it back").dblclick()
    expect(page.get_by_text("from orders.csv").first).to_be_visible()
    settle(page)
    assert campaign.ledger().equals(first)
    expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)


def test_a_tab_cannot_undo_what_it_did_not_show(page, shop_with_orders):
    (other, _), (shown, _) = shop_with_orders("Other"), shop_with_orders("Shown")
    open_results(page)
    click(page, "Undo")
    shown.record(pd.DataFrame({"customer_id": ["c1"], "outcome": [5]}))
    click(page, "Take it back")
    expect(page.get_by_text("has changed since")).to_be_visible()
    assert len(shown.status().state.recordings) == 2

    click(page, "Undo")
    shown.delete()
    click(page, "Take it back")
    expect(page.get_by_text("has been deleted")).to_be_visible()
    assert other.status().results == 40
