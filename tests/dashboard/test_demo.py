import pytest

from dashboard.serving import demo
from engine import Campaign, InputError
from engine.store import campaigns


@pytest.fixture
def running(tmp_path, shop):
    running = demo.Demo(tmp_path)
    Campaign.create(running.template, "example", shop.audience)
    return running


def test_visitors_start_alike_and_never_see_each_other(running, tmp_path):
    first, second = running.workspace("../a"), running.workspace("b")
    Campaign.create(first, "mine")
    Campaign.open(first, "example").delete()
    assert list(campaigns.names(running.workspace("../a"))) == ["mine"]
    assert len(Campaign.open(second, "example").audience) == 1500
    assert first.path.parent == second.path.parent == tmp_path


@pytest.mark.parametrize("limit", ["EXPIRY", "MAX_BYTES"])
def test_an_idle_or_overgrown_workspace_is_deleted(running, monkeypatch, limit):
    workspace = running.workspace("a")
    monkeypatch.setattr(demo, limit, 0)
    assert running.workspaces() == [] and not workspace.path.exists()


def test_a_full_demo_turns_newcomers_away_until_someone_is_idle(running, monkeypatch):
    monkeypatch.setattr(demo, "MAX_VISITORS", 1)
    first = running.workspace("a")
    with pytest.raises(InputError, match="full"):
        running.workspace("b")
    monkeypatch.setattr(demo, "CROWDED_EXPIRY", 0)
    assert running.workspace("b").path.exists() and not first.path.exists()
