"""Time the pages in a real browser, on the workspaces that `benchmarks.scale --keep DIR` left.

python -m benchmarks.pages DIR
"""

import random
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from engine import Campaign
from tests.support import Server, chromium, new_page, settle, visit

PAGES = ("Campaigns", "Data", "Plan", "Batch", "Results", "Target", "Benchmarks")
REPEATS = 5
# From the next click or key until the script has run and every chart has been drawn.
STOPWATCH = """() => { window.taken = new Promise(done => {
    let start, ran = false;
    for (const kind of ['click', 'keydown']) addEventListener(kind, () => start ??= performance.now(), true);
    const app = document.querySelector('[data-test-script-state]');
    new MutationObserver(() => ran = true).observe(app, {attributeFilter: ['data-test-script-state']});
    const look = () => {
        const charts = [...document.querySelectorAll('[data-testid=stPlotlyChart]')].filter(c => c.offsetParent);
        const ready = start && ran && app.dataset.testScriptState == 'notRunning'
            && !document.querySelector('[data-testid=stProgress], [data-testid=stSkeleton], [data-stale=true]')
            && charts.every(chart => chart.querySelector('.main-svg .xaxislayer-above'));
        ready ? done((performance.now() - start) / 1000) : requestAnimationFrame(look);
    };
    look();
    setTimeout(() => done(NaN), 8000);
}) }"""


def measure(browser, workspace: Path) -> dict[str, str]:
    campaign, page, received, rows = Campaign.open(workspace, "shop"), new_page(browser), [0], {}
    # Weights that no earlier run had, or its batches would come from the cache.
    campaign.configure(strategy="umgnet", margin=20, weights=(0.2, 0.1, random.uniform(0.69, 0.71)))
    page.set_default_timeout(45_000)
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(len(frame))))

    def seconds(act: Callable[[], object]) -> float:
        page.evaluate(STOPWATCH)
        act()
        taken = page.evaluate("window.taken")
        settle(page)
        print(f"{taken:.2f}", end=" ", file=sys.stderr, flush=True)
        return taken

    start = time.perf_counter()
    with Server(workspace) as server:
        page.goto(server.url)
        page.get_by_role("button", name="Try an example").wait_for()
        rows["From `liftplan` to the first page"] = f"{time.perf_counter() - start:.1f} s"
        sent = {}
        for name in PAGES[::-1]:  # computes what each page shows
            received.clear()
            visit(page, name)
            sent[name] = sum(received)
        links = page.get_by_test_id("stSidebarNav").get_by_role
        order = [*PAGES[1:], PAGES[0]]
        laps = [{name: seconds(links("link", name=name).click) for name in order} for _ in range(REPEATS)]
        for name in PAGES:
            rows[f"Open {name}"] = f"{statistics.median(lap[name] for lap in laps):.2f} s, {sent[name] / 1e3:.0f} kB"

        def nudge(label: str, key: str) -> str:
            control = page.get_by_role("spinbutton" if key == "Enter" else "slider", name=label)
            times = []
            for step in range(REPEATS):
                if key == "Enter":
                    control.fill(str(0.01 * (step + 1)))
                times.append(seconds(lambda: control.press(key)))
            return f"{statistics.median(times):.2f} s"

        visit(page, "Target")
        if not page.get_by_role("spinbutton", name="Cost per contact").is_visible():
            page.get_by_text("Margin, costs and cap").click()
        rows["Move a cost"] = nudge("Cost per contact", "Enter")
        page.get_by_role("slider", name="Share of customers to send to").press("Home")
        settle(page)
        rows["Move the cut-off"] = nudge("Share of customers to send to", "PageUp")
        visit(page, "Batch")
        page.get_by_text("Change whom to favour").click()
        rows["Move a UMGNet-AL weight"] = nudge("Buys widely", "ArrowRight")
    campaign.configure(strategy="optimal")
    campaign.set_money(contact_cost=0)
    return rows


if __name__ == "__main__":
    with chromium() as browser:
        folders = sorted(Path(sys.argv[1]).iterdir(), key=lambda folder: int(folder.name))
        print(pd.DataFrame({f"{int(f.name):,}": measure(browser, f / "workspace") for f in folders}).to_markdown())
