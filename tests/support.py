"""Helpers that tests and benchmark scripts share: prerequisites, a real server and a real browser."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"


def require(present, reason):
    """Skip without a prerequisite, except in CI, where everything must run."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def wait_for(condition, seconds=120):
    deadline = time.time() + seconds
    while not (value := condition()):
        assert time.time() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value


class Server:
    """`with Server(workspace) as server:` runs the real app on a free loopback port, at `server.url`."""

    def __init__(self, workspace, *arguments, command=None, env=None, cwd=None):
        self.command = command or [sys.executable, "-m", "dashboard", "--port", "0", *arguments]
        self.env = os.environ | {"LIFTPLAN_WORKSPACE": str(workspace)} | (env or {})
        self.workspace, self.cwd = workspace, cwd

    def __enter__(self):
        self.log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(self.command, env=self.env, cwd=self.cwd, stdout=self.log, stderr=self.log)
        wait_for(lambda: "http://" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        self.link = re.search(r"http://\S+", self.output)[0]
        self.url = self.link.partition("?")[0].rstrip("/")
        return self

    @property
    def output(self):
        return Path(self.log.name).read_text()

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)
        self.last_output = self.output
        self.log.close()


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    require(CHROMIUM, "install Chromium to run the browser tests")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=[*QUIET.split(), "--disable-sync"])
        yield browser
        browser.close()


def new_page(browser, width=1366, height=900, theme="light"):
    page = browser.new_context(viewport={"width": width, "height": height}, color_scheme=theme).new_page()
    page.set_default_timeout(60_000)
    return page


def settle(page):
    """Wait until the page has finished running and shows no progress bar."""
    page.wait_for_function(
        """() => {
            const busy = !document.querySelector('[data-test-script-state=notRunning] h1')
                || document.querySelector('[data-testid=stProgress], [data-testid=stSkeleton], [data-stale=true]');
            if (busy || !window.calmSince) window.calmSince = Date.now();
            if (Date.now() - window.calmSince < 400) return false;
            window.calmSince = 0;
            return true;
        }"""
    )


def click(page, name):
    page.get_by_role("button", name=name).first.click()
    settle(page)


def visit(page, name):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=name).click()
    page.get_by_role("heading", name=name, level=1).wait_for()
    settle(page)
