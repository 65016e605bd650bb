"""Whoever says no in any of a campaign's sources stays off the lists of an unattended run."""

from pathlib import Path

import pandas as pd
import pytest

from engine import Campaign, InputError, intake, programme

IDS = [f"c{number:03}" for number in range(200)]


def write(name, ids, **columns):
    pd.DataFrame({"customer_id": ids, **columns}).to_csv(name, index=False)
    return name


def customers(name="customers.csv", ids=IDS, refusing=()):
    ages = [20 + place % 50 for place in range(len(ids))]
    return write(name, ids, age=ages, newsletter=["no" if one in refusing else "yes" for one in ids])


def barred(campaign):
    return campaign.reach().customers - campaign.reach().contactable


@pytest.fixture
def campaign(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    campaign = Campaign.create("workspace", "spring", budget=80, rounds=1)
    intake.load(campaign, customers())
    intake.exclude(campaign, write("unsubscribes.csv", IDS[:2]))
    return campaign


def test_every_source_of_opt_outs_is_read_again(campaign):
    intake.exclude(campaign, write("bounces.csv", IDS[60:62]))
    write("unsubscribes.csv", IDS[:60]), write("bounces.csv", IDS[60:100])
    assert programme.run(campaign, send="send.csv").opted_out == 96
    assert set(pd.read_csv("send.csv")["customer_id"]) <= set(IDS[100:])


def test_a_list_that_was_undone_is_not_read_again_and_the_others_are(campaign):
    intake.exclude(campaign, write("wrong.csv", IDS[100:]))
    campaign.undo_exclusion()
    write("unsubscribes.csv", IDS[:60])
    programme.run(campaign, send="send.csv")
    assert barred(campaign) == 60
    campaign.undo_exclusion()  # only what the run added, so the source is still one
    assert programme.run(campaign).opted_out == 58


def test_a_source_that_is_gone_stops_the_run_until_it_is_forgotten(campaign):
    intake.exclude(campaign, write("once.csv", IDS[-1:]))
    Path("once.csv").unlink()
    with pytest.raises(InputError, match=r"once\.csv.*--opt-outs"):
        programme.run(campaign, send="send.csv")
    write("unsubscribes.csv", IDS[:60])
    programme.run(campaign, opt_outs=["unsubscribes.csv"], send="send.csv")
    assert barred(campaign) == 61


def test_a_file_that_only_adds_leaves_the_whole_list_as_the_source(campaign):
    intake.load(campaign, customers("fair.csv", ["n1", "n2"]), adds=True)
    customers(refusing=IDS[:100])
    programme.run(campaign, send="send.csv")
    assert set(pd.read_csv("send.csv")["customer_id"]) <= set(IDS[100:])


def test_a_no_by_phone_holds_for_one_who_joins_later_and_then_changes_number(campaign):
    phones = [f"+4512345{number:03}" for number in range(200)]
    intake.load(campaign, write("phones.csv", IDS[:150], phone=phones[:150], age=[30, 40] * 75))
    campaign.exclude(phones[-1], column="phone")
    for ending in ("", "9"):
        intake.load(campaign, write("phones.csv", IDS, phone=[one + ending for one in phones], age=[30, 40] * 100))
        assert barred(campaign) == 3


def test_a_column_of_results_that_says_who_got_the_newsletter_bars_nobody(campaign):
    campaign.commit(batch := campaign.propose())
    got = batch["treated"].map({True: "yes", False: "no"})
    intake.record(campaign, write("results.csv", batch["customer_id"], Bought=batch.index % 2, Newsletter=got))
    assert barred(campaign) == 2
