import re

import pandas as pd
from playwright.sync_api import expect

from engine.benchmark.grid import Grid
from engine.store.workspace import Workspace
from engine.work import jobs
from tests.support import click, settle, visit


def test_a_benchmark_is_cancelled_resumed_across_a_reload_and_exported(page, server):
    # The page opens on the last comparison, so leave a small one there.
    workspace, grid = Workspace(server.workspace), Grid(["linear-linear"], ["bayes"], ["optimal", "random"], [100], 3)
    with workspace.write():
        jobs.cancel(workspace, jobs.submit(workspace, None, "benchmark", "", "", grids=[vars(grid)], preset="own").id)
    visit(page, "Benchmarks")
    page.get_by_role("button", name="Run", exact=True).click()
    click(page, "Cancel")
    expect(page.get_by_text("Your comparison: cancelled")).to_be_visible()
    page.get_by_role("button", name=re.compile("^(Run|Resume)$")).click()
    page.get_by_role("button", name="Cancel").wait_for()
    page.reload()
    page.get_by_role("heading", name="Head to head").wait_for()
    settle(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the runs").click()
    assert set(pd.read_csv(download.value.path())["state"]) == {"done"}
