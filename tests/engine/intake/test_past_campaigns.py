"""A past campaign loads whole, as labels with their own features."""

import numpy as np
import pandas as pd
import pytest

from engine import Audience, Campaign, InputError, Offer, Outcome, intake
from engine.campaign import snapshot_of
from engine.campaign.trials import trial_of
from engine.data.history import FREQUENCY
from engine.intake import File


def trial(size=300, groups=("No E-Mail", "Mens E-Mail", "Womens E-Mail")):
    rng = np.random.default_rng(1)
    visit = rng.integers(2, size=size)
    columns = {"age": rng.integers(18, 80, size), "segment": rng.choice(groups, size), "visit": visit}
    return pd.DataFrame(columns | {"spend": visit * rng.integers(20, 90, size) * 1.5})


def labelled(size=200):
    frame = trial(size, ("control", "offer")).assign(customer_id=[f"c{row}" for row in range(size)])
    return frame.assign(treated=(frame.segment == "offer").astype(int), outcome=frame.spend)


@pytest.fixture
def listed(empty):
    empty.set_audience(Audience.from_frames(labelled()[["customer_id", "age"]], "customer_id"))
    return empty


def test_every_group_becomes_an_offer_and_every_result_is_kept(empty, write):
    frame = trial()
    summary = intake.load(empty, write(frame))
    sizes = frame.segment.value_counts().to_dict()
    assert summary["past"] == [
        {"round": 0, "holdout": sizes.pop("No E-Mail"), "offers": sizes, "outcomes": ["visit", "spend"]}
    ]
    ledger = empty.ledger()
    assert list(ledger.offer.fillna("No E-Mail")) == list(frame.segment) and list(ledger.outcome) == list(frame.visit)
    assert np.allclose(ledger.chance, frame.segment.map(frame.segment.value_counts(normalize=True)))
    assert list(empty.audience.features) == ["age"] and empty.reach().left == len(frame)
    empty.configure(outcome="spend")
    assert list(empty.ledger().outcome) == list(frame.spend) and empty.status().design.kind == "money"


def test_hillstrom_as_it_is(empty, public_data):
    path = public_data / "hillstrom" / "hillstrom.csv"
    assert intake.load(empty, path)["past"][0]["outcomes"] == ["visit", "conversion", "spend"]
    means = empty.ledger().fillna({"offer": "none"}).groupby("offer").outcome.mean()
    assert (means - means["none"]).round(4).to_dict() == {"Mens E-Mail": 0.0766, "Womens E-Mail": 0.0452, "none": 0}


def test_a_declared_design_picks_the_offers_and_the_outcome(empty, write):
    frame = trial()
    empty.configure(offers=[Offer("Voucher"), Offer("Free delivery")], outcome=Outcome("revenue", "money"))
    with pytest.raises(InputError, match="this campaign's offers are 'Voucher', 'Free delivery'"):
        intake.load(empty, write(frame))
    empty.configure(offers=[Offer("Voucher"), Offer("womens e-mail", 0.1)])
    assert "'revenue' is read from 'spend'" in " ".join(intake.load(empty, write(frame))["notes"])
    kept = frame[frame.segment != "Mens E-Mail"]
    assert list(empty.ledger().outcome) == list(kept.spend)
    assert set(empty.ledger().offer.dropna()) == {"womens e-mail"}


@pytest.mark.parametrize("slot", ["customers", "past"])
def test_removing_and_reloading_one_without_ids_changes_nothing(empty, write, slot):
    path = write(trial())
    intake.load(empty, **{slot: path})
    ledger, rounds = empty.ledger(), empty.rounds().drop(columns="committed")
    assert "loaded before" in " ".join(intake.load(empty, **{slot: path})["notes"])
    empty.cancel(0)
    assert empty.status().design.outcome is None
    assert intake.load(empty, **{slot: path})["customers"] == 300
    assert empty.ledger().equals(ledger) and empty.rounds().drop(columns="committed").equals(rounds)


def test_customers_in_both_arms_are_left_out_and_that_is_said(listed, write):
    frame = labelled()[["customer_id", "age", "treated", "outcome"]]
    frame = pd.concat([frame, frame[:5].assign(treated=1 - frame.treated), frame[5:8]])
    with pytest.warns(UserWarning, match="more than one group"):
        listed.add_past_experiment(frame)
    other = Campaign.create(listed.workspace, "other")
    assert "5 customers are listed in more than one group" in " ".join(intake.load(other, write(frame))["notes"])
    for campaign in (listed, other):
        assert list(campaign.ledger().customer_id) == [f"c{row}" for row in range(5, 200)]


def test_a_result_that_is_blank_for_non_buyers_raises_a_question(listed, write):
    frame = labelled()[["customer_id", "treated", "outcome"]]
    blanked = frame.assign(outcome=frame.outcome.where(frame.outcome > 0))
    path = write(blanked.rename(columns={"outcome": "Revenue"}))
    for add in (lambda: listed.add_past_experiment(blanked), lambda: intake.load(listed, past=path)):
        with pytest.raises(InputError, match="whether a blank means zero"):
            add()
    intake.load(listed, past=File(path, blank_is_zero=True))
    assert list(listed.ledger().outcome) == list(frame.outcome)
    listed.cancel(0)
    with pytest.warns(UserWarning, match="no result"):
        listed.add_past_experiment(blanked, blank_is_zero=False)
    assert len(listed.ledger()) == blanked.outcome.count()


def test_running_totals_are_no_features_when_it_stands_in_the_customer_file(empty, write):
    frame = labelled()[["customer_id", "age", "treated", "outcome"]]
    frame.insert(1, "Total Spent", frame.outcome + frame.age * 20)
    intake.load(empty, write(frame))
    assert list(trial_of(snapshot_of(empty)).audience.features) == list(empty.audience.features) == ["age"]
    intake.load(other := Campaign.create(empty.workspace, "other"), write(frame), trust_totals=True)
    assert "Total Spent" in other.audience.features


@pytest.mark.parametrize("newcomers", [0, 10, 400])
def test_buyers_who_have_left_the_list_still_count(empty, write, newcomers):
    rng, ids = np.random.default_rng(0), [f"c{row}" for row in range(600)]
    treated = np.arange(600) % 2
    bought = (rng.random(600) < 0.05 + 0.2 * treated).astype(int)
    lapsed = [id for id, gone in zip(ids, bought, strict=True) if not gone] + [f"n{row}" for row in range(newcomers)]
    today = pd.DataFrame({"customer_id": lapsed, "age": rng.integers(18, 80, len(lapsed))})
    past = pd.DataFrame({"customer_id": ids, "round": 1, "treated": treated, "probability": 0.5, "outcome": bought})
    summary = intake.load(empty, write(today), past=write(past, "ledger.csv"))
    assert summary["customers"] == len(lapsed) and "not on your list" in " ".join(summary["notes"])
    found = trial_of(snapshot_of(empty))
    means = [np.average(bought[treated == arm], weights=found.weight[treated == arm]) for arm in (0, 1)]
    assert np.allclose(means, [bought[treated == arm].mean() for arm in (0, 1)])
    assert found.audience.features.empty  # a blank age would have stood for a purchase


def test_orders_describe_those_who_are_off_the_list_too(empty, write):
    lines = ["a,2026-01-05", "x,2026-01-06", "x,2026-01-20", "x,2026-02-03", "b,2026-02-25"]
    orders = write("\n".join(["customer_id,date", *lines]), "orders.csv")
    past = write("customer_id,treated\na,1\nb,0\nx,1\ny,0\n", "past.csv")
    intake.load(empty, write("customer_id\na\nb\n"), orders, past, past_date="2026-02-01", window=7)
    found = trial_of(snapshot_of(empty))
    assert list(found.audience.features[FREQUENCY][found.labels.rows]) == [1, 0, 2, 0]
    assert list(found.labels.outcome) == list(found.others["orders"]) == [0, 0, 1, 0]
    assert (outcome := empty.status().design.outcome) and (outcome.name, outcome.window) == ("bought", 7)


def test_a_ledger_with_several_offers_loads_as_it_was_written(empty, write):
    intake.load(empty, write(trial()))
    ledger = empty.ledger()
    for name in ("file", "frame"):
        other = Campaign.create(empty.workspace, name, empty.audience)
        intake.load(other, past=write(ledger)) if name == "file" else other.add_past_experiment(ledger)
        pd.testing.assert_frame_equal(other.ledger()[list(ledger)[:8]], ledger.iloc[:, :8])


def test_its_unsubscribes_are_a_guardrail_and_are_never_contacted(listed, write):
    listed.configure(guardrails=["unsubscribed"])
    frame = labelled()[["customer_id", "treated", "outcome"]].assign(Unsubscribed=[1] * 3 + [0] * 197)
    assert intake.load(listed, past=write(frame))["contactable"] == 197
    assert listed.ledger().unsubscribed.sum() == 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"customer_id": ["y", "z"]}, "matches a customer"),
        ({"customer_id": ["c0", "c0"], "treated": [1, 1]}, "hold-out"),
        ({"outcome": ["1", "maybe"]}, "'maybe' is not a number"),
        ({"outcome": [1, np.inf]}, "is not a number"),
        ({"treated": [1, 2]}, "must be 1"),
        ({"treated": [1, 1]}, "hold-out"),
        ({"probability": [0.5, 1]}, "above 0 and below 1"),
    ],
)
def test_bad_past_campaigns(listed, change, message):
    frame = pd.DataFrame({"customer_id": ["c0", "c1"], "treated": [1, 0], "outcome": [1, 0]} | change)
    with pytest.raises(InputError, match=message):
        listed.add_past_experiment(frame)


def test_one_customer_with_two_results_is_refused(listed):
    frame = pd.DataFrame({"customer_id": ["c0", "c1", "c0"], "treated": ["offer", "control", "offer"]})
    with pytest.raises(InputError, match="also in row 2"):
        listed.add_past_experiment(frame.assign(outcome=[1, 0, 0]))


def test_a_declared_outcome_in_the_customer_file_is_no_feature(empty, write):
    frame = labelled().assign(churned=lambda frame: frame.visit)[["customer_id", "age", "treated", "churned"]]
    empty.configure(outcome=Outcome("churned", better="lower"))
    intake.load(empty, write(frame))
    assert list(empty.audience.features) == ["age"] and list(empty.ledger().outcome) == list(frame.churned)


def test_a_ledger_may_hold_a_customer_out_in_one_round_and_treat_them_in_the_next(listed, write):
    first = labelled()[["customer_id", "treated", "outcome"]].assign(round=1)
    second = first[first.treated == 0].assign(round=2, treated=lambda frame: np.arange(len(frame)) % 2, outcome=5.5)
    path = write(ledger := pd.concat([first, second]))
    intake.load(listed, past=path)
    assert "loaded before" in intake.load(listed, past=path)["notes"][-1]
    assert list(listed.ledger().outcome) == list(ledger.outcome)


def test_a_group_spelled_in_two_ways_is_one_and_a_slip_is_no_offer(empty, write):
    frame = trial(groups=("Control", "CONTROL", "Gift", "gift", "10%\noff"))
    frame.loc[0, "segment"] = "Contrl"
    past = intake.load(empty, write(frame))["past"][0]
    assert [name.lower() for name in past["offers"]] == ["10% off", "gift"]
    assert past["holdout"] == frame.segment.str.lower().eq("control").sum() and len(empty.ledger()) == len(frame) - 1
