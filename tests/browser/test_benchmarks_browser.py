import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from engine import Campaign, Workspace
from engine.benchmark import history
from engine.benchmark.grid import Grid
from engine.work import jobs
from tests.support import click, settle, visit


def test_a_comparison_is_cancelled_resumed_exported_and_found_again(page, server):
    kept = history.keep(
        Workspace(server.workspace), Grid(["linear-linear"], ["bayes"], ["optimal", "random"], [100], 3)
    )
    visit(page, "Benchmarks")
    page.get_by_role("button", name="Run", exact=True).click()
    click(page, "Cancel")
    expect(page.get_by_text("Your comparison: cancelled")).to_be_visible()
    page.get_by_role("button", name=re.compile("^(Run|Resume)$")).click()
    page.get_by_role("button", name="Cancel").wait_for()
    page.reload()
    page.get_by_role("heading", name="Head to head").wait_for()
    settle(page)

    page.goto(f"{server.url}/benchmarks?comparison=hillstrom")
    page.get_by_text("Your comparisons (1)").click()
    page.get_by_role("link", name="Linear, Linear").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the runs").click()
    assert kept in page.url and set(pd.read_csv(download.value.path())["state"]) == {"done"}


def test_a_trial_is_uploaded_and_deleting_it_stops_its_benchmark(page, server, tmp_path):
    rng, workspace = np.random.default_rng(0), Workspace(server.workspace)
    trial = pd.DataFrame(
        {"customer_id": range(900), "age": rng.integers(18, 80, 900), "treated": rng.integers(2, size=900)}
    )
    trial.assign(bought=rng.integers(2, size=900)).to_csv(tmp_path / "May test.csv", index=False)
    visit(page, "Benchmarks")
    click(page, "Use my own trial")
    page.locator("input[type=file]").set_input_files(tmp_path / "May test.csv")
    page.get_by_role("button", name="Use this trial").wait_for()
    click(page, "Remove")
    page.locator("input[type=file]").set_input_files(tmp_path / "May test.csv")
    page.get_by_role("button", name="Use this trial").wait_for()
    page.reload()
    page.get_by_role("button", name="Use this trial").click()
    page.get_by_text("Your campaign: May test").wait_for()
    page.get_by_role("button", name="Run", exact=True).dblclick()
    page.get_by_role("button", name="Cancel").wait_for()
    assert len(jobs.active(workspace)) == len(history.comparisons(workspace)) == len(Campaign.all(workspace)) == 1

    Campaign.open(workspace, "May test").delete()
    assert not jobs.active(workspace)
    expect(page.get_by_text("the campaign that it ran on was deleted")).to_be_visible()
    expect(page.get_by_text("campaign:")).to_have_count(0)
