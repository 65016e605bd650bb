"""Take the pictures in the README and the guide from the example: python -m assets.screenshots"""

import tempfile
from pathlib import Path

from tests.support import Server, chromium, click, new_page, settle, visit

with tempfile.TemporaryDirectory() as workspace, Server(workspace) as server, chromium() as browser:
    page = new_page(browser)

    def shoot(name: str, until: str) -> None:
        """The page down to just above this text."""
        page.set_viewport_size({"width": 1366, "height": 2400})
        visit(page, name.title())
        end = page.get_by_text(until).first
        end.wait_for()
        settle(page)
        page.mouse.move(0, 0)
        clip = {"x": 0, "y": 0, "width": 1366, "height": end.bounding_box()["y"] - 12}
        page.screenshot(path=Path(__file__).with_name(f"{name}.png"), clip=clip)

    page.goto(server.url)
    click(page, "Try an example")
    shoot("plan", "Advanced")
    shoot("batch", "The first 200 customers")
    click(page, "Skip ahead")
    page.get_by_role("heading", name="Results", level=1).wait_for(timeout=300_000)
    shoot("results", "How well the ranking works")
    shoot("target", "Share of customers to send to")
