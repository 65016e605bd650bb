import json

import numpy as np
import pandas as pd
import pytest

from dashboard.cli import main


@pytest.fixture
def record(campaign, tmp_path, capsys):
    """Runs `liftplan --json record` on a committed round, with a frame for any file. Gives its facts or its refusal."""
    campaign.configure(guardrails=["complained"], strategy="random")
    campaign.mark_sent(campaign.commit(), "2026-03-01")

    def record(*options):
        for frame in (option for option in options if isinstance(option, pd.DataFrame)):
            frame.to_csv(tmp_path / "file.csv", index=False)
        options = [tmp_path / "file.csv" if isinstance(option, pd.DataFrame) else option for option in options]
        failed = main(list(map(str, ["--json", "--workspace", campaign.workspace.path, "record", "spring", *options])))
        out, error = capsys.readouterr()
        return error if failed else json.loads(out)

    return record


def test_a_question_names_its_option(record, campaign):
    days = pd.date_range("2026-03-01", periods=200, freq="2h")
    orders = pd.DataFrame({"order_id": range(200), "customer_id": campaign.ledger()["customer_id"], "date": days})
    assert record("--orders", orders)["new"] == 200
    assert "Use --overlap replace or --overlap add." in record("--orders", orders[::3])
    assert record("--orders", orders[::3], "--overlap", "replace")["corrected"] == 112
    assert "112 results of 'bought' from file.csv" in record("--undo")["undone"]


def test_guardrails_and_closing(record, campaign):
    results = campaign.ledger()[["customer_id"]].assign(Converted=np.arange(200) % 2, Moaned=np.arange(200) % 3 == 0)
    report = record("--results", results[:100], "--guardrail", "complained=Moaned")
    assert (report["column"], report["others"], report["pending"]) == ("Converted", {"complained": 100}, 100)
    assert "100 absent counted as unknown" in record("--close", "unknown")["closed"]
    assert campaign.status().rounds[0].counts
