"""The docs' examples run, their links lead somewhere, and every option is in them."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from dashboard.cli import COMMANDS, main
from engine import Campaign
from engine.acquisition import STRATEGIES
from engine.design.settings import Settings
from engine.models import MODELS, Model

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(), re.DOTALL)


@pytest.fixture
def among_the_example_files(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "assets/examples", tmp_path / "files")
    monkeypatch.chdir(tmp_path / "files")
    monkeypatch.setenv("LIFTPLAN_WORKSPACE", "workspace")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python") and page != "architecture"])
def test_the_python_examples_run(page, among_the_example_files):
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert len(names) > 2


def test_the_command_line_example_runs(among_the_example_files):
    for line in blocks("commands", "sh")[0].splitlines():
        assert main(shlex.split(line)[1:]) == 0, line
    assert all(Path(name).stat().st_size > 100 for name in ("send.csv", "report.html", "target.csv"))


def test_a_model_takes_one_file_and_one_line(tmp_path, monkeypatch, campaign, shop, respond):
    (tmp_path / "ridge.py").write_text(blocks("architecture", "python")[0])
    monkeypatch.setattr(sys.modules["engine.models"], "__path__", [str(tmp_path), str(ROOT / "engine/models")])
    [(name, model)] = eval(f"{{{blocks('architecture', 'text')[0]}}}", {"Model": Model}).items()
    monkeypatch.setitem(MODELS, name, model)
    campaign.configure(model=name, rounds=1)
    batch = campaign.propose()
    campaign.commit()
    campaign.record(respond(batch))
    assert np.corrcoef(campaign.scores()["uplift"], shop.effect)[0, 1] > 0.2
    assert campaign.evaluate().effect.known


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_every_option_is_documented(command, capsys):
    with pytest.raises(SystemExit):
        main([*command.split(), "--help"])
    options = set(re.findall(r"--[a-z-]*[a-z]", capsys.readouterr().out.split("\n\n")[0]))
    written = PAGES["commands"].read_text() + PAGES["benchmarks"].read_text()
    assert options and not options - set(re.findall(r"--[a-z-]*[a-z]", written))


def test_every_method_and_setting_is_documented():
    methods = PAGES["methods"].read_text() + PAGES["default"].read_text() + PAGES["python"].read_text()
    assert not [name for name in [*MODELS, *STRATEGIES, *vars(Settings())] if f"`{name}`" not in methods]
    assert f"| `audit_share` | {Settings().audit_share} |" in methods
    verbs = re.findall(r"`(\w+)\(", PAGES["python"].read_text().split("## Verbs")[1])
    members = {name for name in vars(Campaign) if not name.startswith("_")}
    assert set(verbs) == members - {"name", "settings", "audience"}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", PAGES[page].read_text())
    assert not [target for target in targets if not (PAGES[page].parent / target).exists()]


def test_orders_can_measure_revenue_after_a_past_campaign_that_measured_buyers(among_the_example_files, capsys):
    for line in blocks("commands", "sh")[0].splitlines()[:2]:
        assert main(shlex.split(line)[1:]) == 0, line
    record = "record spring --orders orders.csv --sent 2025-11-03 --outcome revenue --window 14"
    assert main(record.split()) == 0
    assert "set aside" in capsys.readouterr().out
    campaign = Campaign.open("workspace", "spring")
    assert campaign.evaluate().revenue and campaign.evaluate().results == len(campaign.ledger(1))
    campaign.undo()
    assert campaign.status().results == len(campaign.ledger(0))
