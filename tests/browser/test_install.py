"""The package as users install it, outside the checkout. Its dependencies are borrowed from this environment."""

import site
import subprocess
import sys
import venv
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from tests.support import Server, click, new_page, settle, visit

ROOT = Path(__file__).parents[2]


def play_the_example(browser, command, folder):
    with Server(folder / "workspace", command=[command, "--port", "0"], cwd=folder) as server:
        page = new_page(browser)
        page.goto(server.url)
        click(page, "Try an example")
        expect(page.get_by_test_id("stSidebarLogo")).to_be_visible()
        expect(page.get_by_role("button", name="Commit this batch")).to_have_css(
            "background-color", "rgb(11, 114, 102)"
        )
        click(page, "Skip ahead")
        page.get_by_role("heading", name="Results", level=1).wait_for()
        settle(page)
        visit(page, "Target")
        with page.expect_download() as report:
            page.get_by_role("button", name="Download the report").click()
        assert "Target this group" in report.value.path().read_text()
        visit(page, "Benchmarks")
        listening = {c.laddr.ip for c in psutil.Process(server.process.pid).net_connections() if c.status == "LISTEN"}
        assert listening == {"127.0.0.1"} and not (server.workspace / "liftplan.log").exists()


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_a_campaign(browser, tmp_path, source):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    package = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT], check=True)
        package = next(tmp_path.glob("*.whl"))
    elif not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git clone")
    venv.create(tmp_path / "env", symlinks=True)
    subprocess.run([*pip, "--python", tmp_path / "env/bin/python", "install", "--no-deps", package], check=True)
    next(tmp_path.glob("env/lib/*/site-packages")).joinpath("borrowed.pth").write_text(site.getsitepackages()[0])
    play_the_example(browser, tmp_path / "env/bin/liftplan", tmp_path)
