import numpy as np
import pandas as pd
import pytest

from engine import InputError, Outcome, intake
from engine.data.orders import order_keys
from engine.intake import File
from engine.tables.cells import Question


def days(orders, first, last):
    return orders[orders.date.between(f"2026-{first}", f"2026-{last} 23:59")]


def assert_ledger_has(campaign, orders, first="03-01", last="03-14", round=1):
    """All three outcomes, against plain pandas."""
    ledger, main = campaign.ledger(round).set_index("customer_id"), campaign.status().design.outcome.name
    each = days(orders, first, last).groupby("customer_id").total.agg(revenue="sum", orders="size")
    each = each.assign(bought=1).reindex(ledger.index, fill_value=0)
    for name, expected in each.items():
        np.testing.assert_allclose(ledger["outcome" if name == main else name], expected, err_msg=name)


def counted(campaign, orders):
    """The labels of the orders that count for round 1."""
    inside = days(orders, "03-01", "03-14")
    return inside.index[inside.customer_id.isin(campaign.ledger(1).customer_id)]


def restated(state):
    return state.design, state.rounds, state.orders, state.recordings, state.mappings


CORRECTIONS = {
    "an amount": lambda orders, one: orders.assign(total=orders.total.mask(orders.index == one, 1.0)),
    "every amount": lambda orders, one: orders.assign(total=orders.total + 1),
    "one dropped": lambda orders, one: orders.drop(one),
    "one moved to another customer": lambda orders, one: orders.assign(
        customer_id=orders.customer_id.mask(orders.index == one, orders.customer_id[one + 7])
    ),
    "one moved out of the window": lambda orders, one: orders.assign(
        date=orders.date.mask(orders.index == one, pd.Timestamp("2026-03-15 00:30"))
    ),
}


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize("fault", CORRECTIONS)
def test_a_later_export_corrects_the_earlier_even_if_it_ends_sooner(sent, write, orders, fault, numbered):
    orders = orders if numbered else orders.drop(columns="order_id")
    intake.record_orders(sent, write(days(orders, "03-01", "03-25")), outcome="revenue")
    corrected = CORRECTIONS[fault](orders, counted(sent, orders)[9])
    report = intake.record_orders(sent, write(days(corrected, "03-01", "03-16")))
    assert report["corrected"] > 0
    assert_ledger_has(sent, corrected)
    sent.undo()
    assert_ledger_has(sent, orders)


def test_an_export_may_drop_its_very_first_and_last_orders(sent, write, orders):
    orders = days(orders, "03-01", "03-14").assign(customer_id=sent.ledger().customer_id[:168].values)
    intake.record_orders(sent, write(orders), period=("2026-03-01", "2026-03-14"))
    intake.record_orders(sent, write(orders[1:]))
    assert_ledger_has(sent, orders[1:])
    intake.record_orders(sent, write(orders[1:-1]))
    assert_ledger_has(sent, orders[1:-1])


@pytest.mark.parametrize("seed", range(3))
def test_exports_cut_at_any_hour_and_given_in_any_order_count_each_order_once(sent, write, orders, seed):
    rng, march = np.random.default_rng(seed), days(orders, "02-28", "03-16")
    cuts = [0, *np.sort(rng.choice(np.arange(20, len(march) - 20, 25), 3, replace=False)), len(march)]
    for part in rng.permutation(4):
        intake.record_orders(sent, write(march.iloc[max(0, cuts[part] - rng.integers(3, 15)) : cuts[part + 1]]))
    assert_ledger_has(sent, orders)


@pytest.mark.parametrize("numbers", ["own", "the same", "none"])
def test_another_shops_export_is_added_and_each_corrects_only_itself(sent, write, orders, numbers):
    web, till = orders[::2], orders[1::2]
    till = till.assign(order_id=web.order_id.to_numpy()) if numbers == "the same" else till
    web, till = (shop.drop(columns=["order_id"] * (numbers == "none")) for shop in (web, till))
    intake.record_orders(sent, write(web), outcome="revenue")
    intake.record_orders(sent, write(till), overlap="add" if numbers == "the same" else None)
    assert_ledger_has(sent, orders)
    dropped = counted(sent, web)[3]
    intake.record_orders(sent, write(web.drop(dropped)))
    assert_ledger_has(sent, orders.drop(dropped))


@pytest.mark.parametrize("overlap", ["replace", "add"])
def test_an_export_that_shares_only_some_orders_needs_an_answer(sent, write, orders, overlap):
    march = days(orders, "03-01", "03-16")
    first, second = march[march.index % 5 < 3], march[march.index % 5 > 1]
    intake.record_orders(sent, write(first))
    before = sent.status().state
    with pytest.raises(Question, match="replaces the earlier orders") as asked:
        intake.record_orders(sent, write(second))
    assert asked.value.option == "overlap" and sent.status().state == before
    intake.record_orders(sent, write(second), overlap=overlap)
    assert_ledger_has(sent, second if overlap == "replace" else march)


def test_the_same_orders_in_another_time_zone_are_not_added(sent, write, orders):
    path = write(orders.drop(columns="order_id"))
    intake.record_orders(sent, path)
    with pytest.raises(Question):
        intake.record_orders(sent, File(path, timezone="Asia/Tokyo"))
    intake.record_orders(sent, File(path, timezone="Asia/Tokyo"), overlap="replace")
    assert_ledger_has(sent, orders)


def test_the_same_export_again_changes_nothing(sent, write, orders):
    assert intake.record_orders(sent, write(orders))["changed"]
    before = sent.status().state
    assert not intake.record_orders(sent, write(orders.sample(frac=1, random_state=0)))["changed"]
    assert sent.status().state == before


def test_orders_that_are_not_due_need_not_be_kept(sent, write, orders):
    before = sent.status().state
    report = intake.record_orders(sent, write(days(orders, "03-01", "03-09")), only_if_due=True)
    assert not report["changed"] and sent.status().state == before
    assert intake.record_orders(sent, write(days(orders, "03-01", "03-15")), only_if_due=True)["new"] == 200


def test_a_correction_by_hand_outlives_later_exports_unless_told(sent, write, orders):
    intake.record_orders(sent, write(days(orders, "03-01", "03-16")), outcome="revenue")
    whole = sent.ledger()
    fixed, refunded = whole.customer_id[whole.outcome > 0][:2]
    sent.record(whole.assign(outcome=whole.outcome.mask(whole.customer_id == fixed, 7.0)))
    sent.mark_sent(sent.commit(), "2026-04-01")
    later = orders.assign(total=orders.total.mask(orders.customer_id == refunded, 0))
    report = intake.record_orders(sent, write(later))
    outcome = sent.ledger(1).set_index("customer_id").outcome
    assert (outcome[fixed], outcome[refunded], report["standing"], report["new"]) == (7, 0, 1, 200)
    intake.record_orders(sent, write(later), overwrite=True)
    assert sent.ledger(1).set_index("customer_id").outcome[fixed] == whole.set_index("customer_id").outcome[fixed]


def test_another_send_date_or_window_measures_again_or_waits(sent, write, orders):
    intake.record_orders(sent, write(days(orders, "02-20", "03-31")), outcome="revenue")
    assert "measured again" in sent.mark_sent(1, "2026-02-25")[0]
    assert_ledger_has(sent, orders, "02-25", "03-10")
    sent.configure(outcome=Outcome("revenue", window=30))
    assert_ledger_has(sent, orders, "02-25", "03-26")
    assert "pending again" in sent.mark_sent(1, "2026-03-20")[0]
    assert sent.status().pending == 200 and not sent.status().rounds[0].results
    assert sent.undo() == "the change of round 1's send date"
    assert_ledger_has(sent, orders, "02-25", "03-26")
    sent.undo(), sent.undo()
    assert_ledger_has(sent, orders)
    assert (sent.status().rounds[0].sent, sent.status().design.window) == ("2026-03-01", 14)


def test_a_send_date_given_after_the_orders_measures_them(sent, write, orders):
    sent.mark_sent(1, None)
    assert intake.record_orders(sent, write(orders))["pending"] == 200
    sent.mark_sent(1, "2026-03-01")
    assert_ledger_has(sent, orders)


def test_a_correction_stays_with_a_new_date_only_where_its_orders_do(sent, write, orders):
    intake.record_orders(sent, write(orders), outcome="revenue")
    ledger = sent.ledger().set_index("customer_id")
    edge = ledger.index.isin(pd.concat([days(orders, "03-01", "03-01"), days(orders, "03-15", "03-15")]).customer_id)
    stays, goes = ledger.index[~edge][0], ledger.index[edge][0]
    sent.record(pd.DataFrame({"customer_id": [stays, goes], "outcome": 777}))
    notes = " ".join(sent.mark_sent(1, "2026-03-02"))
    outcome = sent.ledger().set_index("customer_id").outcome
    assert outcome[stays] == 777 != outcome[goes] and "loses 1 " in notes and "keeps 1 " in notes
    sent.undo()
    assert (sent.ledger().outcome == 777).sum() == 2


def test_results_from_a_file_are_said_to_stand_when_their_window_moves(sent):
    sent.record(sent.ledger().assign(outcome=np.arange(200) % 2))
    assert "came from a file" in sent.mark_sent(1, "2026-03-05")[0]
    assert "came from a file" in sent.history().what[0] and sent.status().state.recordings[-1].notes
    assert sent.status().results == 200


def test_undo_restores_all_that_an_upload_changed(sent, write, orders):
    empty = sent.status().state
    intake.record_orders(sent, write(orders))
    sent.set_money(margin=20, discount=2)
    before = sent.status().state
    file = File(write(orders.assign(currency="EUR")), roles={"total": "amount"})
    report = intake.record_orders(sent, file, outcome="revenue", window=7, sent={1: "2026-03-10"})
    assert_ledger_has(sent, orders, "03-10", "03-16")
    design = sent.status().design
    assert (design.currency, design.margin) == ("EUR", None) and "Enter them again" in report["notes"][-1]
    assert "'revenue' from file.csv" in sent.undo()
    assert restated(sent.status().state) == restated(before)
    sent.undo()
    assert restated(sent.status().state)[1:] == restated(empty)[1:] and sent.status().design.outcome is None


def test_a_job_is_refused_if_the_campaign_moved_on_while_it_waited(sent, write, orders):
    seen, path = sent.status().state.version, write(orders)
    sent.mark_sent(1, "2026-03-02")
    with pytest.raises(InputError, match="has changed"):
        intake.record_as_shown(sent, "orders", seen, False, file=path)
    assert intake.record_as_shown(sent, "orders", seen + 1, False, file=path)["new"] == 200


def test_only_orders_that_can_matter_are_kept(sent, write, orders):
    buyer = sent.ledger().customer_id[0]
    old = orders.assign(order_id=orders.order_id + 5000, date=orders.date - pd.Timedelta(days=365), customer_id=buyer)
    back = old[:1].assign(date=pd.Timestamp("2026-03-03"), total=-old.total[0])
    intake.record_orders(sent, write(pd.concat([old, orders, back])), outcome="revenue")
    assert_ledger_has(sent, orders)
    assert len(pd.read_parquet(intake.staged(sent, sent.status().state.orders.table))) == len(orders) + 2


def test_an_orders_key_never_changes():
    """Stored exports are recognised by it."""
    table = pd.DataFrame({"row": 0, "time": pd.to_datetime(["2026-03-01"] * 2), "value": 1.0})
    assert order_keys(table, pd.Series(["1001", None])).tolist() == [10680432367620614028, 1630166776552347215]


@pytest.mark.parametrize("seed", range(3))
def test_any_run_of_changes_is_undone_step_by_step(sent, write, orders, seed):
    rng = np.random.default_rng(seed)

    def export():
        part = days(orders, f"02-{rng.integers(10, 28)}", f"03-{rng.integers(12, 31)}")
        part = part.drop(rng.choice(part.index, 5)).assign(total=lambda them: them.total + rng.integers(2))
        intake.record_orders(sent, write(part), outcome=rng.choice(["revenue", "orders"]), window=rng.integers(7, 15))

    def by_hand():
        sent.record(sent.ledger().sample(2, random_state=rng).assign(outcome=rng.integers(2, 9)))

    def redate():
        if sent.status().rounds[0].results:
            sent.mark_sent(1, f"2026-03-0{rng.integers(1, 10)}")

    export()
    states = []
    for step in rng.choice([export, export, by_hand, redate], 8):
        before = sent.status().state
        try:
            step()
        except InputError:  # as when another measure would lose a round
            assert sent.status().state == before
        states += [before] * (len(sent.status().state.recordings) - len(before.recordings))
    assert len(states) > 3
    for before in reversed(states):
        sent.undo()
        assert restated(sent.status().state) == restated(before)


@pytest.mark.parametrize("days", [30, 20_000])
def test_a_stray_order_in_the_future_does_not_complete_a_window(sent, write, orders, days):
    stray = orders[-1:].assign(date=pd.Timestamp.now().floor("s") + pd.Timedelta(days=days))
    assert intake.record_orders(sent, write(pd.concat([orders[orders.date < "2026-03-08"], stray])))["pending"] == 200


def test_a_stray_order_in_the_future_does_not_make_every_customer_lapsed(sent, write, orders):
    stray = orders[-1:].assign(order_id=1, date=pd.Timestamp("2099-01-01"))
    summary = intake.load(sent, orders=write(pd.concat([orders, stray])))
    assert (
        summary["orders_until"].startswith("2026-05-01") and sent.audience.features["Days since last order"].min() < 1
    )


def test_orders_that_run_on_into_the_future_at_the_usual_rate_are_believed(sent, write, orders):
    today = pd.Timestamp.now().normalize()
    ahead = orders.assign(date=orders.date + (today - pd.Timestamp("2026-03-01")))
    assert intake.record_orders(sent, write(ahead), sent={1: str(today.date())})["new"] == 200


@pytest.mark.parametrize("blank", ["1970-01-01", "1899-12-30"])
def test_a_date_that_stands_for_a_blank_does_not_stretch_an_export_back(sent, write, orders, blank):
    late = pd.concat([orders[:1].assign(date=pd.Timestamp(blank)), orders[orders.date > "2026-03-08"]])
    report = intake.record_orders(sent, write(late))
    assert report["pending"] == 200 and [one["reason"] for one in report["left_out"]] == ["no date"]


@pytest.mark.parametrize(("number", "day", "revenue"), [("1", 20, 30), (None, 20, 50), (None, 10, 30)])
def test_a_return_counts_with_its_order_or_else_on_its_own_day(sent, write, number, day, revenue):
    buyer = sent.ledger().customer_id[0]
    lines = {"order_id": ["1", number], "date": ["2026-03-03", f"2026-03-{day}"], "total": [50, -20]}
    file = write(pd.DataFrame(lines).assign(customer_id=buyer))
    intake.record_orders(sent, file, outcome="revenue", period=("2026-03-01", "2026-03-31"))
    assert sent.ledger().outcome[0] == revenue
