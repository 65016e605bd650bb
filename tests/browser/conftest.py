import pytest

from tests.support import Server, chromium, new_page, settle


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path / "workspace") as server:
        yield server


@pytest.fixture
def page(browser, server):
    """The first page of a real app on `tmp_path / "workspace"`. The test fails if the app logs a fault."""
    page = new_page(browser)
    page.goto(server.url)
    settle(page)
    yield page
    page.context.close()
    log = server.workspace / "liftplan.log"
    assert not log.exists(), log.read_text()
