import sys

from tests.support import Server, new_page

# Playing the example and the benchmark is slow, and tested elsewhere.
START = """
from dashboard import cli
from dashboard.serving.demo import Demo
from engine import Campaign
from engine.example import generate_shop
Demo.prepare = lambda demo: Campaign.create(demo.template, "example", generate_shop(300).audience)
cli.main(["--demo", "--port", "0"])
"""


def test_a_demo_asks_for_its_token_and_gives_a_download_to_its_own_visitor_alone(browser, tmp_path):
    with Server(tmp_path, command=[sys.executable, "-c", START], env={"LIFTPLAN_TOKEN": "sesame"}) as server:
        first, second = new_page(browser), new_page(browser)
        refused = []
        first.on("response", lambda response: response.status == 404 and refused.append(response.url))
        for page in first, second:
            assert page.goto(server.url).status == 401
            page.get_by_label("Access token").fill("sesame")
            page.get_by_role("button", name="Log in").click()
            page.get_by_role("button", name="Export", exact=True).wait_for()
        with first.expect_download() as download:
            first.get_by_role("button", name="Export", exact=True).click()
        file = download.value.url
        assert download.value.path().stat().st_size > 1000 and not refused
        assert first.request.get(file).headers["cache-control"] == "private, no-store" and first.request.get(file).ok
        assert second.request.get(file).status == 404
        second.context.clear_cookies(name="liftplan_visitor")
        assert second.request.get(file).status == 404
