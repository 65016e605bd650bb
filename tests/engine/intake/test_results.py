import pandas as pd
import pytest

from engine import InputError, intake
from engine.intake import File

SENT = {"sent": {1: "2026-03-01"}, "window": 10, "outcome": "revenue"}


@pytest.fixture
def sent(empty, write):
    """Forty of sixty customers, in one committed round."""
    intake.load(empty, write("id,email,age\n" + "".join(f"c{n},c{n}@example.com,{20 + n % 7}\n" for n in range(60))))
    empty.configure(budget=40)
    empty.commit()
    return empty


def outcomes(campaign):
    return campaign.ledger().set_index("customer_id").outcome


def orders(*lines):
    return "\n".join(["order_id,customer_id,date,total,refunded", *lines])


def test_results_in_parts_twice_corrected_and_undone(sent, write):
    a, b, c = outcomes(sent).index[:3]
    first = write(
        f"Email,Revenue\n{a.upper()}@EXAMPLE.COM,$10.00\n{b}@example.com,0\n{c}@example.com,\nx@example.com,4\n"
    )
    report = intake.record(sent, first)
    assert (report["new"], report["pending"], report["matches"][0]["on"]) == (2, 38, "email")
    assert {entry["reason"] for entry in report["left_out"]} == {"not in the customer list", "no result yet"}
    assert intake.record(sent, first)["unchanged"] == 2

    second = write(f"id,outcome\n{a},12\n{c},0\n")
    preview = intake.record(sent, second, preview=True)
    assert preview["changes"][0] == {"round": 1, "customer_id": a, "before": 10, "outcome": 12}
    assert outcomes(sent)[a] == 10
    intake.record(sent, second)
    assert outcomes(sent).dropna().to_dict() == {a: 12, b: 0, c: 0}
    intake.undo(sent)
    assert outcomes(sent).dropna().to_dict() == {a: 10, b: 0}


def test_a_list_of_buyers_needs_saying_that_it_is_complete(sent, write):
    buyers = [sent.send_list().customer_id[0], sent.holdout_list().customer_id[0]]
    path = write(pd.DataFrame({"customer_id": buyers}))
    with pytest.raises(InputError, match="which column"):
        intake.record(sent, path)
    intake.record(sent, path, absent_is_zero=True)
    assert outcomes(sent).to_dict() == {id: id in buyers for id in outcomes(sent).index}


def test_overlapping_exports_merge(sent, write):
    a, b = sent.send_list().customer_id[0], sent.holdout_list().customer_id[0]
    early = write(orders(f"1,{a},2026-03-01 08:00,10,0", f"2,{b},2026-03-05 08:00,30,0"), "early.csv")
    late = write(orders(f"2,{b},2026-03-05 08:00,30,5", f"3,{a},2026-03-10 23:59,7,0", f"4,{a},2026-03-11,99,0"))
    report = intake.record_orders(sent, late, **SENT)
    assert outcomes(sent).isna().all() and "stays pending" in report["notes"][0]  # buyers too, or they would be all
    intake.record_orders(sent, early)
    assert outcomes(sent).to_dict() == dict.fromkeys(outcomes(sent).index, 0) | {a: 17, b: 30}
    assert intake.record_orders(sent, early)["unchanged"] == 40  # and it is no step of its own

    sent.undo()  # the early export's orders go with its results
    assert intake.record_orders(sent, late, preview=True)["new"] == 0
    intake.undo(sent)
    assert not sent.status().undoable


def test_the_stated_period_covers_quiet_days(sent, write):
    b = sent.holdout_list().customer_id[0]
    path = write(orders(f"1,{b},2026-03-03 08:00,10,0"))
    assert intake.record_orders(sent, path, period=("2026-03-01", "2026-03-09"), preview=True, **SENT)["new"] == 0
    with pytest.raises(InputError, match="still to come"):
        intake.record_orders(sent, path, period=("2026-03-01", "2126-01-01"), **SENT)
    assert intake.record_orders(sent, path, period=("2026-03-01", "2026-03-10"), **SENT)["new"] == 40


@pytest.mark.parametrize(("zone", "revenue"), [("UTC", 2 + 4), ("America/New_York", 4 + 8), ("Asia/Tokyo", 1 + 2)])
def test_the_window_is_in_the_shops_time_zone(sent, write, zone, revenue):
    b = sent.holdout_list().customer_id[0]
    times = ["2026-02-28T20:00Z", "2026-03-01T02:00Z", "2026-03-10T20:00Z", "2026-03-11T03:30Z", "2026-03-11T04:30Z"]
    path = write(orders(*(f"{n},{b},{time},{2**n},0" for n, time in enumerate(times))))
    intake.record_orders(sent, File(path, timezone=zone), **SENT)
    assert outcomes(sent)[b] == revenue


def test_an_attribution_report_is_refused(sent, write):
    credited = sent.send_list().customer_id[:12] + "@example.com"
    report = pd.DataFrame({"Email": credited, "Date": "2026-03-02", "Value": 20})
    for verb in (intake.record, intake.record_orders):
        with pytest.raises(InputError, match="none from the hold-out"):
            verb(sent, write(report))
        with pytest.raises(InputError, match="attribution"):
            verb(sent, write(report[:2].assign(**{"Attributed Message": "Spring"})))
    assert outcomes(sent).isna().all() and not sent.status().undoable


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("customer_id,date,total,currency\nc1,2026-03-01,1,EUR\nc2,2026-03-02,1,USD", "'currency', row 3: 'USD'"),
        ("customer_id,date,total\nc1,2026-03-01,€1\nc2,2026-03-02,£1", "'total', row 3: '£1' is in another currency"),
        ("customer_id,date,total\nc1,2026-03-01,1\nc2,soon,1", "'date', row 3: 'soon' is not a date"),
        ("customer_id,date,total\nc1,2026-03-01,1\nc2,2026-03-01,lots", "'total', row 3: 'lots' is not a number"),
        ("customer_id,date,total\nx1,2026-03-01,1", "no value, such as 'x1', matches a customer"),
        ("customer_id,total\nc1,1", "holds the order's date"),
        ("customer_id,date,total\n", "no orders"),
    ],
)
def test_orders_that_cannot_be_used(sent, write, text, message):
    before = sent.status().state
    with pytest.raises(InputError, match=message):
        intake.record_orders(sent, write(text), **SENT)
    assert sent.status().state == before


def test_a_late_opt_out_leaves_the_list_but_not_the_arm(sent, write):
    leaver = sent.send_list().customer_id[0]
    report = intake.exclude(sent, write(f"{leaver.upper()}@example.com\n"))
    assert report["opted_out"] == {"offer": 1, "holdout": 0}
    assert leaver not in set(sent.send_list().customer_id)
    assert sent.ledger().set_index("customer_id").treated[leaver]


def test_a_stray_old_order_does_not_cover_a_window(sent, write):
    path = write(orders("1,c1,2025-01-01,10,0", "2,c2,2026-04-01,10,0", "3,c3,2026-04-02,10,0"))
    assert intake.record_orders(sent, path, **SENT)["new"] == 0


def test_returns_count_once_across_exports(sent, write):
    b = sent.holdout_list().customer_id[0]
    header, bought = "receipt,customer,date,item,line total\n", f"1,{b},2026-03-01,x,10\n1,{b},2026-03-01,y,10\n"
    returned = f"1,{b},2026-03-05,y,-10\n"
    intake.record_orders(sent, write(header + bought + returned), **SENT)
    intake.record_orders(sent, write(f"{header}{returned}2,{b},2026-03-12,x,5\n"))
    assert outcomes(sent)[b] == 10
    with pytest.raises(InputError, match="would count twice"):
        intake.record_orders(sent, write(f"customer,date,amount\n{b},2026-03-01,20\n"))
