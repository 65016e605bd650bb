"""Take the pictures in the README and the guide from the example: python -m assets.screenshots"""

import tempfile
from pathlib import Path

from tests.support import Server, chromium, click, new_page, settle, visit

with tempfile.TemporaryDirectory() as workspace, Server(workspace) as server, chromium() as browser:
    page = new_page(browser)

    def shoot(name: str, height: int) -> None:
        page.set_viewport_size({"width": 1366, "height": height})
        visit(page, name.title())
        page.mouse.move(0, 0)
        page.screenshot(path=Path(__file__).with_name(f"{name}.png"))

    page.goto(server.url)
    click(page, "Try an example")
    shoot("plan", 984)
    shoot("batch", 810)
    click(page, "Skip ahead")
    page.get_by_role("heading", name="Results", level=1).wait_for()
    settle(page)
    shoot("results", 1050)
    shoot("target", 850)
