"""What released versions stored opens whole. The fixtures were written by those versions, with their own answers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from engine import Campaign, Offer, Outcome, intake
from engine.campaign import snapshot_of
from engine.errors import StorageError

FIXTURES = Path(__file__).parent / "fixtures"
THEN = json.loads((FIXTURES / "format-1-orders.json").read_text())


@pytest.fixture(params=["workspace", "export"])
def opened(request, tmp_path):
    def open_fixture(fixture, name):
        if request.param == "export":
            return Campaign.restore(tmp_path, (FIXTURES / f"{fixture}.liftplan").read_bytes())
        shutil.unpack_archive(FIXTURES / f"{fixture}.zip", tmp_path)
        return Campaign.open(tmp_path, name)

    return open_fixture


@pytest.fixture
def win_back(opened):
    """Round 1 came from two order exports and a correction, and round 2 is pending."""
    return opened("format-1-orders", "win-back")


def outcomes(campaign):
    return [None if np.isnan(value) else value for value in campaign.ledger()["outcome"]]


def test_a_past_campaign_a_round_and_a_roll_out(opened):
    campaign = opened("format-1", "spring")
    assert campaign.ledger().to_csv(index=False) == (FIXTURES / "format-1-ledger.csv").read_text()
    assert list(campaign.rounds()["kind"]) == ["past", "test", "rollout"]
    assert campaign.status().design.margin == 20 and campaign.audience.graph.nnz > 0
    assert (~snapshot_of(campaign).contactable).sum() == 1
    assert len(campaign.propose()) == 20
    campaign.undo()
    assert campaign.ledger(1)["outcome"].isna().all()


def test_the_ledger_design_and_choices_are_as_they_were(win_back):
    ledger, now = win_back.ledger(), win_back.status()
    assert (list(ledger["customer_id"]), list(ledger["treated"])) == (THEN["customers"], THEN["treated"])
    assert outcomes(win_back) == THEN["outcomes"]
    assert list(win_back.history()["what"])[-len(THEN["history"]) :] == THEN["history"]
    assert now.design.outcome == Outcome("revenue", "money", 10, "higher")
    assert (now.design.offers, now.design.margin, now.design.cap) == ((Offer("Offer", 0.1, 0.1),), 0.4, 50)
    assert [str(condition) for condition in now.design.rule] == ["Tier is gold"]
    assert (win_back.settings.audit_share, snapshot_of(win_back).seed) == (0.48, 0)
    assert (now.preferences.lists.column, now.preferences.expected.rise) == ("Email", 40)
    assert {"Tier": "category"} in [choices.roles for choices in now.state.mappings.values()]
    assert len(intake.left_out_rows(win_back, now.state.loaded.left_out_table)) == 6


def test_each_upload_can_still_be_undone(win_back):
    for expected in THEN["after each undo"]:
        intake.undo(win_back)
        assert outcomes(win_back) == expected
    assert win_back.status().undoable is None and not win_back.status().state.orders.uploads


def test_each_do_not_contact_list_can_still_be_undone(win_back):
    *standing, none = THEN["send lists"]
    for expected in standing:
        assert list(win_back.send_list(2)["customer_id"]) == expected
        win_back.undo_exclusion()
    assert list(win_back.send_list(2)["customer_id"]) == none


def test_it_goes_on_with_its_pending_round(win_back, tmp_path):
    intake.record_orders(win_back, FIXTURES / "later-orders.csv", period=("2026-01-26", "2026-02-09"))
    assert list(win_back.ledger(2)["outcome"]) == THEN["round 2 from the later orders"]
    assert outcomes(win_back)[:40] == THEN["outcomes"][:40]  # with its correction by hand
    evaluation, (_, low, high) = win_back.evaluate(), THEN["effect"]
    assert evaluation.representative and low < evaluation.effect.value < high
    assert not set(win_back.propose()["customer_id"]) & set(THEN["customers"])
    assert Campaign.restore(tmp_path / "again", win_back.export()).ledger().equals(win_back.ledger())


def test_a_damaged_file_keeps_no_other_campaign_from_opening(tmp_path):
    shutil.unpack_archive(FIXTURES / "format-1-orders.zip", tmp_path)
    for path in tmp_path.rglob("*.parquet"):
        path.write_bytes(b"")
    assert Campaign.open(tmp_path, "empty").settings.budget == 2000
    with pytest.raises(StorageError, match="damaged"):
        Campaign.open(tmp_path, "win-back").export()
