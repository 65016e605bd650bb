import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from engine import Campaign
from tests.browser.test_files_browser import choose, create
from tests.support import Server, click, settle, visit

FILES = Path(__file__).parents[1] / "fixtures" / "files"


@pytest.fixture
def shop(tmp_path):
    with closing(sqlite3.connect(tmp_path / "secret.db")) as shop:
        pd.read_csv(FILES / "shopify_orders.csv", dtype=str).to_sql("*orders*", shop, index=False)
        yield shop


@pytest.fixture
def server(tmp_path, shop):
    with Server(tmp_path / "workspace", env={"LIFTPLAN_DB_SHOP": f"sqlite:///{tmp_path}/secret.db"}) as server:
        yield server


def test_from_a_table_to_a_table(page, server, shop):
    create(page, "Shop")
    page.locator(".st-key-slot-orders").get_by_role("button", name="Or read a database table").click()
    choose(page, "Table or view", "*orders*")
    click(page, "Read it")
    page.reload()
    expect(page.get_by_text("shop/*orders*")).to_be_visible()
    page.get_by_text("The columns are set").wait_for()
    settle(page)
    click(page, "Load the file")
    campaign = Campaign.open(server.workspace, "Shop")
    campaign.configure(budget=4, rounds=1)
    campaign.commit()

    visit(page, "Batch")
    click(page, "To a table")
    page.get_by_role("button", name="Write the list").dblclick()
    expect(page.get_by_text("Wrote 2 customers")).to_be_visible()
    assert pd.read_sql("SELECT * FROM shop_round_1_send_list", shop).customer_id.tolist() == list(
        campaign.send_list().customer_id
    )
    page.get_by_role("textbox", name="Table").fill("*orders*")
    click(page, "Write the list")
    expect(page.get_by_text("was not made by Liftplan")).to_be_visible()
    assert "secret" not in page.content() + server.output and b"secret" not in campaign.export()
