import io

import pandas as pd
import psutil
from playwright.sync_api import expect

from engine import Audience, Campaign
from engine.store import campaigns
from engine.store.workspace import Workspace
from tests.support import Server, click, new_page, settle, visit


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).first.click()
    return started.value


def listed(page, name):
    return set(pd.read_csv(io.BytesIO(download(page, name).path().read_bytes()))["customer_id"])


def test_the_example_goes_through_every_round(page, server):
    click(page, "Try an example")
    campaign = Campaign.open(server.workspace, "Example shop")
    for number in (1, 2, 3):
        visit(page, "Batch")
        page.reload()
        page.get_by_role("button", name="Commit this batch").dblclick()
        settle(page)
        assert list(campaign.rounds()["number"]) == list(range(1, number + 1))
        expect(page.get_by_test_id("stAlertContentError")).to_have_count(0)
        for offer, own in campaign.ledger(number).groupby("offer"):
            assert listed(page, f"Download the send list: {offer.split()[0]}") == set(own["customer_id"])
        click(page, "Simulate the results")
        expect(page.get_by_role("heading", name="Results", level=1)).to_be_visible()
        settle(page)
        expect(page.get_by_test_id("stPlotlyChart").first).to_be_visible()

    visit(page, "Target")
    expect(page.get_by_text("Target this group").first).to_be_visible()
    sends = campaign.recommend().sends
    assert listed(page, "Download the list: Free") == set(sends["customer_id"][sends["offer"] == "Free delivery"])
    page.get_by_role("button", name="Roll out the recommended list").dblclick()
    settle(page)
    assert set(campaign.ledger(4)["customer_id"]) == set(sends["customer_id"]) and len(campaign.rounds()) == 4
    click(page, "Simulate the results")
    expect(page.get_by_text("Measured against its hold-out")).to_be_visible()
    visit(page, "Benchmarks")
    libraries = [part.path for part in psutil.Process(server.process.pid).memory_maps()]
    assert not [path for path in libraries if "/torch/" in path or "pytensor" in path]


def test_a_second_tab_cannot_commit_a_batch_it_did_not_see(campaign, page):
    visit(page, "Batch")
    campaign.commit()
    campaign.inspect()  # the next proposal is ready, so a careless click would commit it
    click(page, "Commit this batch")
    assert len(campaign.rounds()) == 1
    expect(page.get_by_text("has changed since")).to_be_visible()


def test_users_text_stays_text_and_nothing_is_fetched_from_elsewhere(shop, respond, browser, server):
    odd = f"![x]({server.url}/odd) <img src=odd> **b** :red[r]"
    link = f'<a href="{server.url}/odd">a</a> [l](odd) {server.url}/odd'
    customers = shop.customers.assign(region=shop.customers["days_since_order"].gt(60).map({True: odd, False: link}))
    customers = customers.drop(columns="days_since_order").rename(columns={"region": odd, "orders": link})
    audience = Audience.from_frames(customers, "customer_id", kinds={odd: "category"})
    campaign = Campaign.create(server.workspace, odd, audience, budget=1400, rounds=1)
    batch = campaign.propose()
    campaign.commit()
    campaign.record(respond(batch))

    page, requests = new_page(browser, height=3000), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(server.url)
    settle(page)
    assert odd in page.get_by_test_id("stMain").inner_text().replace("\u2060", "")
    for name in ("Data", "Plan", "Batch", "Results", "Target", "Campaigns"):
        visit(page, name)
        assert page.locator("a[href*=odd], .js-plotly-plot a, img[src*=odd]").count() == 0, name
    assert download(page, "Export").suggested_filename.startswith("x-http-127-0-0-1-")

    click(page, "Delete")
    assert campaigns.names(Workspace(server.workspace))
    click(page, "Delete for good")
    assert not campaigns.names(Workspace(server.workspace))
    assert all(url.startswith((server.url, "data:", "blob:")) and "odd" not in url for url in requests)


def test_demo_visitors_each_get_their_own_finished_example(browser, tmp_path):
    with Server(tmp_path / "unused", "--demo", env={"TMPDIR": str(tmp_path)}) as server:
        first, second = new_page(browser), new_page(browser)
        first.goto(server.url)
        first.get_by_label("Campaign name").fill("Only mine")
        click(first, "Create campaign")
        first.goto(server.url)
        expect(first.get_by_text("Only mine").first).to_be_visible()

        second.goto(server.url)
        settle(second)
        expect(second.get_by_text("Example to play")).to_be_visible()
        expect(second.get_by_text("Only mine")).to_have_count(0)
        visit(second, "Target")
        expect(second.get_by_text("Target this group").first).to_be_visible()
        visit(second, "Benchmarks")
        expect(second.get_by_test_id("stPlotlyChart").first).to_be_visible()
    assert not list(tmp_path.glob("liftplan-demo-*")) and not (tmp_path / "unused").exists()
