import json
from pathlib import Path

import pandas as pd
import pytest

from dashboard.cli import main
from engine import Campaign


@pytest.fixture
def liftplan(campaign, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(["--workspace", "workspace", "--json", *line.split()]) == status
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return run


def test_a_refusal_is_json_too(liftplan):
    assert "no campaign called" in liftplan("list autumn", status=1)["error"]
    assert "for a command" in liftplan("", status=1)["error"]


def test_plan_changes_the_design_and_says_what_a_budget_detects(liftplan, campaign):
    facts = liftplan("plan spring --budget 300 --where age>=40 --detect 1200")
    assert campaign.settings.budget == facts["design"]["settings"]["budget"] == 300
    assert facts["reach"]["eligible"] == (campaign.audience.features["age"] >= 40).sum()
    planned, larger = facts["detects"]
    assert larger["budget"] == 1200 and 0.3 < larger["lift"] / planned["lift"] < 0.5
    assert "no column called" in liftplan("plan spring --budget 400 --where town=Leeds", status=1)["error"]
    assert campaign.settings.budget == 300


def test_list_scores_ledger_export_and_restore(liftplan, campaign, respond):
    assert liftplan("next spring --send send.csv")["round"] == 1
    [line] = liftplan("list")["campaigns"]
    assert (line["offers_sent"], line["pending"], line["due"]["step"]) == (len(pd.read_csv("send.csv")), 200, "wait")
    campaign.record(respond(campaign.ledger()))
    assert liftplan("list spring")["rounds"][0]["pending"] == 0

    campaign.exclude(campaign.audience.ids[:3])
    liftplan("scores spring --out scores.csv"), liftplan("ledger spring --out ledger.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv("scores.csv"), campaign.scores().assign(sendable=lambda rows: rows.index >= 3)
    )
    pd.testing.assert_frame_equal(pd.read_csv("ledger.csv"), campaign.ledger())

    liftplan("export spring --out spring.liftplan")
    assert not Path("spring.liftplan").stat().st_mode & 0o077
    assert "already" in liftplan("restore spring.liftplan", status=1)["error"]
    assert liftplan("restore spring.liftplan --name copy")["campaign"] == "copy"
    assert Campaign.open("workspace", "copy").ledger().equals(campaign.ledger())


@pytest.mark.parametrize("line", ["--json next", "rank spring --share half --out list.csv --json", "--json unknown"])
def test_a_mistyped_command_is_json_too(line, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    printed = capsys.readouterr()
    assert json.loads(printed.out)["error"] in printed.err


def test_a_missing_file_is_named_in_plain_words(liftplan):
    assert liftplan("restore lost.zip", status=1)["error"] == "'lost.zip': No such file or directory."
