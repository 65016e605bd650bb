import io
import sys
from pathlib import Path

import pytest

from dashboard.cli import main
from engine import Campaign, InputError
from engine.campaign import snapshot_of

ROOT = Path(__file__).parents[2]
FILES, EXAMPLES = ROOT / "tests" / "fixtures" / "files", ROOT / "assets" / "examples"


@pytest.fixture
def liftplan(tmp_path, capsys):
    def run(*arguments, status=0):
        assert main(["--workspace", str(tmp_path), *map(str, arguments)]) == status
        return "".join(capsys.readouterr())

    return run


def test_a_shop_from_files_to_results(liftplan, tmp_path):
    orders = ("--orders", FILES / "shopify_orders.csv")
    plan = ("--budget", 6, "--rounds", 1, "--start", "2025-10-01", "--role", "orders:Total=unused")
    printed = liftplan("new", "shop", "--customers", FILES / "shopify_customers.csv", *orders, *plan)
    assert "9 customers, of whom 6 may be contacted" in printed and "11 of 13 rows match" in printed
    campaign = Campaign.open(tmp_path, "shop")
    assert campaign.audience.features["Amount spent"][0] == 45  # the lines, without shipping
    campaign.commit()
    record = ("record", "shop", *orders, "--sent", "2025-10-01", "--window", 7)
    assert "Would record 6 new" in liftplan(*record, "--preview") and campaign.ledger().outcome.isna().all()
    liftplan(*record)
    assert list(campaign.ledger().outcome) == [1, 0, 1, 0, 0, 0]
    liftplan("record", "shop", "--undo")
    assert campaign.ledger().outcome.isna().all()
    assert "1 are customers" in liftplan("record", "shop", "--opt-outs", FILES / "mailchimp_unsubscribed.csv")
    liftplan("record", "shop", "--undo-opt-outs")
    assert snapshot_of(campaign).contactable.sum() == 6
    assert "--sent is for --orders" in liftplan("record", "shop", "--undo", "--sent", "2025-10-01", status=1)


def test_accents_under_an_ascii_locale(liftplan, tmp_path, monkeypatch):
    (path := tmp_path / "customers.csv").write_text("id,Größe\na,1\nb,2\nc,3\nd,4\n", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", out := io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True))
    liftplan("new", "shop", "--customers", path)
    assert rb"Gr\xf6\xdfe (number)" in out.buffer.getvalue()


def test_the_example_files_load_once_the_question_is_answered(liftplan, tmp_path):
    files = ["--customers", EXAMPLES / "customers.csv", "--orders", EXAMPLES / "orders.csv"]
    files += ["--past", EXAMPLES / "past_campaign.csv"]
    assert "Use --past-date" in liftplan("new", "example", *files, status=1)
    assert "more than the audience" in liftplan("new", "example", *files[:2], "--budget", 5000, status=1)
    with pytest.raises(InputError, match="no campaign"):
        Campaign.open(tmp_path, "example")
    assert "300 got the offer and 300 were held out" in liftplan("new", "example", *files, "--past-date", "2026-01-01")


def test_a_design_a_question_about_consent_and_a_refresh_with_its_undo(liftplan, tmp_path):
    def customers(ids):
        rows = [f"c{n},c{n}@example.com,{20 + n},{'disabled' if n == 7 else 'enabled'}\n" for n in ids]
        (path := tmp_path / "customers.csv").write_text("id,Email,Age,state\n" + "".join(rows))
        return "--customers", path

    design = ["--test-offer", "Voucher", "voucher=5", "--test-offer", "Gift", "--measure", "revenue", "kind=money"]
    new = ("new", "shop", *customers(range(40)), *design, "--where", "Age >= 30", "--currency", "EUR")
    assert "Use --consent COLUMN=" in liftplan(*new, status=1)
    printed = liftplan(*new, "--consent", "state=enabled")
    assert "read from state (1 no)" in printed and "Eligible: 30 (Age is at least 30)" in printed
    campaign = Campaign.open(tmp_path, "shop")
    assert [offer.voucher for offer in campaign.status().design.offers] == [5, 0]
    campaign.commit()
    refresh = ("new", "shop", "--refresh", *customers(range(5, 42)))
    assert "would have 42 customers, of whom 36" in liftplan(*refresh, "--preview")
    assert "no column called 'Size'" in liftplan(*refresh, "--where", "Size > 1", status=1)
    assert campaign.reach()[:2] == (40, 39)
    assert "New: 2. Not in the newer file, so no longer contacted: 5." in liftplan(*refresh)
    assert "Undid the refresh from customers.csv" in liftplan("new", "shop", "--undo-refresh")
    assert "of whom 41 may" in liftplan(*refresh, "--adds")

    (leavers := tmp_path / "leavers.csv").write_text("Email,Double opt-in\nOne <c1@example.com>,yes\n")
    opt_outs = ("record", "shop", "--opt-outs", leavers)
    assert "Use --everyone" in liftplan(*opt_outs, status=1)
    assert "takes 1 off" in liftplan(*opt_outs, "--everyone", "--preview") and campaign.reach().contactable == 41
    liftplan(*opt_outs, "--everyone")
    assert "list of 1 from leavers.csv" in liftplan("record", "shop", "--undo-opt-outs")
