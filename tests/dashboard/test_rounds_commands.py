import pandas as pd
import pytest

from dashboard.cli import main


@pytest.fixture
def liftplan(campaign, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(["--workspace", "workspace", *line.split()]) == status
        return "".join(capsys.readouterr())

    return run


def test_next_commits_only_when_asked_and_only_once(liftplan, campaign):
    assert "Nothing is committed" in liftplan("next spring")
    for mistake in ("--send nowhere/a.csv", "--send a.csv --column Email", "--send a.csv --sent soon"):
        liftplan(f"next spring {mistake}", status=1)
    assert campaign.ledger().empty

    liftplan("next spring --send send.csv --holdout held.csv --header external_id")
    ledger = campaign.ledger()
    assert set(pd.read_csv("send.csv")["external_id"]) == set(ledger["customer_id"][ledger["treated"]])
    assert set(pd.read_csv("held.csv")["external_id"]) == set(ledger["customer_id"][~ledger["treated"]])
    assert "no results yet" in liftplan("next spring --send send.csv", status=1)
    liftplan("next spring --again --send again.csv --header external_id")
    assert pd.read_csv("again.csv").equals(pd.read_csv("send.csv")) and campaign.ledger().equals(ledger)
    liftplan("next spring --cancel")
    assert campaign.ledger().empty


def test_several_offers_come_as_one_list_or_a_list_each(liftplan, campaign):
    campaign.configure(offers=["10% off", "../10 off"], holdout="everyone")
    assert "the other 1,300 are held out" in liftplan("next spring --send all.csv")
    liftplan("next spring --again --send send_{offer}.csv")
    sent = campaign.ledger().query("treated")
    assert pd.read_csv("all.csv").to_numpy().tolist() == sent[["customer_id", "offer"]].to_numpy().tolist()
    for offer, file in {"10% off": "send_1_10_off.csv", "../10 off": "send_2_10_off.csv"}.items():
        assert pd.read_csv(file).to_dict("list") == {"customer_id": list(sent["customer_id"][sent["offer"] == offer])}


def test_rank_and_report(liftplan, campaign, respond, tmp_path):
    assert "no results yet" in liftplan("report spring", status=1)
    batch = campaign.propose()
    campaign.commit()
    campaign.record(respond(batch))

    assert "95% range" in liftplan("report spring --out report.html --margin 20")
    assert "<html" in (tmp_path / "report.html").read_text() and campaign.status().design.margin == 20
    liftplan("rank spring --share 0.1 --out top.csv")
    assert set(pd.read_csv("top.csv")["customer_id"]) == set(campaign.scores().nlargest(150, "uplift")["customer_id"])
    assert "send to nobody" in liftplan("rank spring --out top.csv --contact-cost 100", status=1)
    liftplan("rank spring --out top.csv --contact-cost 0.5 --currency EUR")
    assert pd.read_csv("top.csv").equals(campaign.recommend().sends[["customer_id"]])
    assert f"Send the offer to {len(pd.read_csv('top.csv')):,} customers. Extra profit: +€" in liftplan("report spring")
    liftplan("rank spring --share 0.2 --roll-out 0.1 --out top.csv --holdout held.csv")
    best = set(campaign.scores().nlargest(300, "uplift")["customer_id"]) - set(campaign.send_list(1)["customer_id"])
    sent, held = (set(pd.read_csv(name)["customer_id"]) for name in ("top.csv", "held.csv"))
    assert sent | held == best == set(campaign.ledger(2)["customer_id"]) and len(held) == round(0.1 * len(best))


def test_rank_with_several_offers_and_for_newer_customers(liftplan, campaign, shop, respond):
    campaign.configure(offers=["A", "B"], rounds=1, margin=20)
    campaign.record(respond(campaign.ledger(campaign.commit())))
    liftplan("rank spring --out all.csv")
    assert pd.read_csv("all.csv").equals(campaign.recommend().sends[["customer_id", "offer"]])
    liftplan("rank spring --out b.csv --share 0.1 --offer B")
    assert pd.read_csv("b.csv").equals(campaign.target_list(0.1, "B")[["customer_id"]].assign(offer="B"))

    newer = shop.customers.assign(customer_id=lambda c: "N" + c["customer_id"], age=lambda c: c["age"] + 40)
    newer.assign(Email=newer["customer_id"] + "@example.com").to_csv("newer.csv", index=False)
    shop.purchases.assign(customer_id=lambda p: "N" + p["customer_id"]).to_csv("orders.csv", index=False)
    said = liftplan("rank spring --out new.csv --customers newer.csv --orders orders.csv --column Email")
    assert "differ from the campaign's own" in said and "age" in said
    assert pd.read_csv("new.csv")["Email"].str.fullmatch(r"NC\d+@example.com").all() and len(campaign.audience) == 1500
    newer.drop(columns="spend").to_csv("newer.csv", index=False)
    assert "spend" in liftplan("rank spring --out new.csv --customers newer.csv --orders orders.csv", status=1)


def test_an_unknown_campaign_is_one_line(liftplan):
    assert liftplan("next autumn", status=1).endswith("This workspace has: spring.\n")
