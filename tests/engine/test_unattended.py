"""`run` against a shop's database, with a sending tool that takes each list away as soon as it sees it."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dashboard.cli import main
from engine import Campaign, InputError, intake, programme
from engine.programme import delivery, unattended

COUNT = 600
TODAY = pd.Timestamp.now("UTC").tz_localize(None).normalize()


class Shop:
    def __init__(self, folder):
        self.folder, self.rng, self.orders = folder, np.random.default_rng(0), 0
        self.ids = [f"{number:04}" for number in range(COUNT)]
        self.add("customers", pd.DataFrame({"customer_id": self.ids, "age": self.rng.integers(18, 80, COUNT)}))
        self.add("opt_outs", pd.DataFrame({"customer_id": self.ids[:2]}))
        self.sell(self.rng.choice(self.ids, 900), self.rng.uniform(200, 400, 900))

    def add(self, table, rows):
        with closing(sqlite3.connect(self.folder / "shop.db")) as db, db:
            rows.to_sql(table, db, index=False, if_exists="append")

    def execute(self, query):
        with closing(sqlite3.connect(self.folder / "shop.db")) as db, db:
            return db.execute(query).fetchall()

    def sell(self, buyers, days_ago):
        times = TODAY - pd.to_timedelta(np.broadcast_to(days_ago, len(buyers)), unit="D")
        numbers, self.orders = self.orders + np.arange(len(buyers)), self.orders + len(buyers)
        rows = {"order_id": numbers, "customer_id": buyers, "created_at": times.strftime("%F %T"), "total": 40.0}
        self.add("orders", pd.DataFrame(rows))

    def take(self, place):
        """What the sending tool finds, which is then gone."""
        if place.startswith("db:"):
            if not self.execute("SELECT 1 FROM sqlite_master WHERE name = 'send'"):
                return []
            return [customer for (customer,) in self.execute("DELETE FROM send RETURNING customer_id")]
        found = list(pd.read_csv(place, dtype=str)["customer_id"]) if Path(place).exists() else []
        Path(place).unlink(missing_ok=True)
        return found

    def respond(self, campaign, recipients, days_ago):
        """As if the latest round had gone out that long ago. Most recipients buy, and a few others."""
        campaign.mark_sent(campaign.status().sends[-1].number, f"{TODAY - pd.Timedelta(days=days_ago):%F}")
        self.sell([*recipients[: len(recipients) * 3 // 4], *self.ids[::20]], days_ago - 3)
        self.sell(self.ids[-1:], days_ago - 20)


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.setenv("LIFTPLAN_DB_SHOP", f"sqlite:///{tmp_path / 'shop.db'}")
    monkeypatch.chdir(tmp_path)
    return Shop(tmp_path)


@pytest.fixture
def campaign(shop):
    campaign = Campaign.create("workspace", "march", budget=240, rounds=2, margin=20)
    intake.load(campaign, "db:shop/customers", "db:shop/orders")
    intake.exclude(campaign, "db:shop/opt_outs")
    return campaign


def test_a_whole_campaign_sends_nobody_anything_twice(campaign, shop, capsys):
    def run(*options):
        assert main(["--workspace", "workspace", "run", "march", *options]) == 0
        return shop.take("db:shop/send")

    with pytest.raises(InputError, match="nowhere to write"):
        programme.run(campaign)
    first = run("--send", "db:shop/send")
    history = campaign.history()
    assert first and not run() and campaign.history().equals(history)
    assert "Nothing was due" in capsys.readouterr().out

    shop.respond(campaign, first, 150)
    shop.add("opt_outs", pd.DataFrame({"customer_id": shop.ids[2:100]}))
    second = run()
    assert campaign.ledger(1).query("treated")["outcome"].mean() >= 0.74
    assert second and not set(second) & set(shop.ids[:100])

    shop.respond(campaign, second, 100)
    assert not run() and programme.standing(campaign).due.step == "roll-out"
    rolled = run("--roll-out", "0.2")
    shop.respond(campaign, rolled, 50)
    assert len(rolled) > 100 and not run("--roll-out", "0.2")
    assert len({*first, *second, *rolled}) == len(first) + len(second) + len(rolled)
    assert programme.standing(campaign).measured.low > 0


class Killed(BaseException):
    pass


@pytest.mark.parametrize("place", ["send.csv", "db:shop/send"])
@pytest.mark.parametrize(
    ("step", "after"), [("owe", True), ("check", True), ("_lists", True), ("_write_once", False), ("_write_once", True)]
)
def test_a_run_that_is_killed_is_finished_by_the_next(campaign, shop, monkeypatch, place, step, after):
    programme.remember(campaign, send=place)
    real = getattr(delivery, step)

    def dying(*arguments):
        after and real(*arguments)
        raise Killed

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(delivery, step, dying)
        programme.run(campaign)
    sent = shop.take(place)
    for _ in range(2):
        programme.run(campaign)
        sent += shop.take(place)
    assert sorted(sent) == sorted(campaign.send_list(1)["customer_id"]) and len(campaign.rounds()) == 1
    assert not list(shop.folder.glob(".*"))


def test_a_second_run_at_the_same_time_does_nothing(campaign):
    with unattended._alone(campaign):
        assert programme.run(campaign, send="send.csv").busy
    assert campaign.ledger().empty and programme.run(campaign, send="send-{round}.csv").round == 1
    assert Path("send-1.csv").exists()


def test_a_batch_committed_by_hand_is_not_written(campaign, shop):
    campaign.commit()
    assert programme.run(campaign, send="send.csv").due.step == "wait" and not shop.take("send.csv")


@pytest.mark.parametrize("damage", ["DROP TABLE opt_outs", "DELETE FROM customers WHERE customer_id > '0100'"])
def test_no_list_goes_out_from_a_broken_source(campaign, shop, damage):
    shop.execute(damage)
    with pytest.raises(InputError):
        programme.run(campaign, send="send.csv")
    assert campaign.ledger().empty and campaign.reach().contactable == COUNT - 2


def test_results_wait_until_their_table_holds_the_round(campaign, shop):
    programme.run(campaign, send="send.csv", results="db:shop/results")
    campaign.mark_sent(1, "2020-01-01")
    results = campaign.ledger()[["customer_id"]].assign(bought=np.arange(120) % 2)
    shop.add("results", results.head(50))
    assert programme.run(campaign).recorded == 0
    shop.add("results", results.tail(70))
    done = programme.run(campaign)
    assert (done.recorded, done.round) == (120, 2)
    campaign.mark_sent(2, "2020-02-01")
    with pytest.raises(InputError, match="no result for any"):
        programme.run(campaign)
    assert campaign.ledger(2)["outcome"].isna().all()


def test_a_list_keeps_the_permissions_of_the_file_that_it_replaces(campaign, shop):
    Path("send.csv").touch(0o600)
    programme.run(campaign, send="send.csv")
    assert Path("send.csv").stat().st_mode & 0o777 == 0o600 and shop.take("send.csv")
