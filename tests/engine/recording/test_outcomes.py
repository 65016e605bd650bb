import numpy as np
import pandas as pd
import pytest

from engine import InputError, Offer, Outcome, intake
from engine.campaign import as_of
from engine.intake import File
from engine.tables.cells import Question

EVERY_FIFTH = (np.arange(200) % 5 == 0).astype(int)
AMOUNTS = EVERY_FIFTH * (12 + np.arange(200) % 19)


def results(campaign, round=1, **columns):
    return campaign.ledger(round)[["customer_id"]].assign(**columns)


@pytest.mark.parametrize(
    ("header", "values", "outcome"),
    [
        ("Converted", EVERY_FIFTH, Outcome("Converted", "yes/no", better="higher")),
        ("outcome", AMOUNTS, Outcome("outcome", "money", better="higher")),
        ("Orders", EVERY_FIFTH * (1 + np.arange(200) % 2), Outcome("Orders", "count", better="higher")),
        ("churned", EVERY_FIFTH, Outcome("churned", "yes/no", better="lower")),
        ("Revenue net of refunds", AMOUNTS, Outcome("Revenue net of refunds", "money", better="higher")),
        ("is_churn_30d", EVERY_FIFTH, Outcome("is_churn_30d", "yes/no", better="lower")),
        ("Not churned", EVERY_FIFTH, Outcome("Not churned", "yes/no", better="higher")),
    ],
)
def test_the_first_results_settle_the_outcome_and_say_so(sent, write, header, values, outcome):
    report = intake.record(sent, write(results(sent, **{header: values})))
    assert sent.status().design.outcome == outcome and report["column"] == header
    assert str(outcome) in report["measured"] and str(outcome) in sent.history().what[0]
    sent.undo()
    assert sent.status().design.outcome is None


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (EVERY_FIFTH, AMOUNTS),
        (AMOUNTS, EVERY_FIFTH),
        (AMOUNTS, 100 * AMOUNTS),
        (EVERY_FIFTH * (1 + (np.arange(200) < 20)), AMOUNTS),
        (AMOUNTS, AMOUNTS * 1e40),
        (0 * AMOUNTS, AMOUNTS * -1e40),
    ],
)
def test_results_that_do_not_fit_are_refused(sent, write, first, second):
    sent.record(results(sent, outcome=first))
    sent.commit()
    before, misfit = sent.status().state, results(sent, 2, outcome=second)
    for record in (lambda: sent.record(misfit), lambda: intake.record(sent, write(misfit))):
        with pytest.raises(InputError, match="Nothing was changed"):
            record()
    assert sent.status().state == before


def test_an_absurd_order_is_refused_whatever_is_measured(sent, write, orders):
    with pytest.raises(InputError, match="too large"):
        intake.record_orders(sent, write(orders.assign(total=1e40)))


def test_a_settled_outcome_can_be_corrected_and_undo_leaves_the_correction(sent):
    sent.record(results(sent, outcome=EVERY_FIFTH)[:100])
    sent.record(results(sent, outcome=EVERY_FIFTH))
    with pytest.raises(InputError, match="Undo those results"):
        sent.configure(outcome=Outcome("outcome", "money"))
    sent.configure(outcome=Outcome("left", better="lower"))
    assert list(sent.ledger().outcome) == list(EVERY_FIFTH)
    sent.undo()
    assert sent.status().results == 100 and sent.status().design.outcome == Outcome("left", "yes/no", better="lower")


def test_the_measure_can_change_among_those_that_orders_gave(start, write, orders):
    campaign = start(outcome=Outcome("spend", "money"))
    intake.record_orders(campaign, write(orders))
    first = campaign.ledger()
    assert list(first)[-3:] == ["outcome", "bought", "orders"]
    for outcome, expected in [
        (Outcome("buyers", "yes/no"), first.bought),
        (Outcome("churned", better="lower"), 1 - first.bought),
        (Outcome("orders"), first.orders),
        (Outcome("visited", "yes/no"), first.bought * np.nan),
        (Outcome("revenue"), first.outcome),
    ]:
        campaign.configure(outcome=outcome)
        np.testing.assert_array_equal(campaign.ledger().outcome, expected)
    assert list(campaign.ledger()) == list(first)


def test_churn_from_orders_is_not_having_bought(start, write, orders):
    campaign = start(outcome=Outcome("churned", "yes/no", better="lower"))
    report = intake.record_orders(campaign, write(orders))
    ledger = campaign.ledger()
    assert (ledger.outcome == 1 - ledger.bought).all() and "who did not buy" in report["measured"]


@pytest.mark.parametrize("outcome", [Outcome("visited"), Outcome("gone", "yes/no", better="lower")])
def test_orders_fill_an_outcome_of_another_name_only_when_told(start, write, orders, outcome):
    campaign = start(outcome=outcome)
    report = intake.record_orders(campaign, write(orders))
    assert report["pending"] == 200 and "Orders do not show" in " ".join(report["notes"])
    intake.record_orders(campaign, write(orders), outcome="bought")
    ledger = campaign.ledger()
    assert campaign.status().design.outcome.name == outcome.name and ledger.outcome.mean() == pytest.approx(
        0.35 if outcome.sign > 0 else 0.65, abs=0.1
    )


def test_another_measure_cannot_drop_a_round_that_came_from_a_file(sent, write, orders):
    sent.record(results(sent, outcome=EVERY_FIFTH))
    sent.mark_sent(sent.commit(), "2026-04-01")
    with pytest.raises(InputError, match="cannot measure it as 'revenue'"):
        intake.record_orders(sent, write(orders[orders.date >= "2026-03-25"]), outcome="revenue")


def test_a_remembered_mapping_never_switches_the_column(start, write):
    def both(campaign, round=1, **more):
        return write(results(campaign, round, visit=1 - EVERY_FIFTH, conversion=EVERY_FIFTH, **more))

    ours, other = start(), start("other")
    intake.record(ours, File(both(ours), roles={"conversion": "outcome"}))
    intake.record(other, File(both(other, note="x"), roles={"visit": "outcome"}))
    ours.commit()
    assert intake.record(ours, both(ours, 2, note="x"))["column"] == "conversion"
    visits = write(results(ours, 2, visit=1 - EVERY_FIFTH))
    with pytest.raises(Question, match="would count as 'conversion'"):
        intake.record(ours, visits)
    assert "same thing" in intake.record(ours, File(visits, roles={"visit": "outcome"}))["notes"][-1]


def test_guardrails_come_in_the_same_upload_or_a_later_one(start, write):
    campaign = start(guardrails=[Outcome("complained", "yes/no"), Outcome("returns")])
    intake.record(campaign, write(results(campaign, Complained=np.where(EVERY_FIFTH, "yes", "no"), Takings=AMOUNTS)))
    assert campaign.status().design.outcome.name == "Takings"
    later = write(results(campaign, **{"Sent back": 2 * EVERY_FIFTH}))
    report = intake.record(campaign, later, guardrails={"returns": "Sent back"})
    ledger = campaign.ledger()
    assert (report["others"], report["new"], report["corrected"]) == ({"returns": 200}, 0, 0)
    assert [list(ledger[name]) for name in ("outcome", "complained", "returns")] == [
        list(values) for values in (AMOUNTS, EVERY_FIFTH, 2 * EVERY_FIFTH)
    ]
    assert not intake.record(campaign, later)["changed"]  # the column is known by now
    with pytest.raises(InputError, match="'complained' is measured as yes or no"):
        campaign.record(results(campaign, complained=AMOUNTS))
    assert "'returns'" in campaign.undo() and campaign.ledger().returns.isna().all()


def test_a_guardrail_named_as_an_order_measure_comes_from_the_orders_in_its_own_window(start, write, orders):
    campaign = start(guardrails=[Outcome("Revenue", "money", 30, "higher")])
    intake.record_orders(campaign, write(orders))
    month = orders[
        orders.date.between("2026-03-01", "2026-03-31") & orders.customer_id.isin(campaign.ledger().customer_id)
    ]
    assert campaign.ledger().Revenue.sum() == pytest.approx(month.total.sum())


@pytest.mark.parametrize("header", ["Attributed Revenue", "Email revenue", "Coupon redemptions", "Last touch sales"])
@pytest.mark.parametrize("held", ["zeros", "blank", "a stray", "a later file"])
def test_a_measure_that_only_recipients_can_have_is_refused(sent, write, header, held):
    treated = sent.ledger().treated
    values = pd.Series(25.0 * (np.arange(200) % 3 == 0)).where(treated, np.nan if held == "blank" else 0)
    values[treated.argmin()] = 25 if held == "a stray" else values[treated.argmin()]
    frame = results(sent, **{header: values})
    with pytest.raises(InputError, match="attribution"):
        for part in [frame[treated], frame[~treated]] if held == "a later file" else [frame]:
            intake.record(sent, write(part), absent_is_zero=held == "blank", trust_holdout=True)
    assert not sent.status().rounds[0].counts


def test_a_silent_hold_out_under_a_plain_name_is_asked_about_once(sent, write, orders):
    treated = sent.ledger().treated
    frame = results(sent, Revenue=25.0 * treated * (treated.cumsum() <= 40))
    with pytest.raises(Question, match="truly did nothing"):
        intake.record(sent, write(frame))
    intake.record(sent, write(frame), trust_holdout=True)
    assert intake.record(sent, write(frame.assign(Revenue=frame.Revenue * 2)))["corrected"] == 40


def test_credited_amounts_in_an_order_export_are_refused(sent, write, orders):
    credited = orders.total.where(orders.customer_id.isin(sent.send_list().customer_id), 0)
    file = File(write(orders.assign(**{"Attributed Revenue": credited})), roles={"Attributed Revenue": "total"})
    with pytest.raises(InputError, match="attribution"):
        intake.record_orders(sent, file, outcome="revenue")


def test_a_past_campaign_with_a_credited_measure_is_refused(sent, write):
    past = sent.ledger().assign(**{"Attributed Revenue": lambda them: them.treated * AMOUNTS})
    file = File(write(past[["customer_id", "treated", "Attributed Revenue"]]), {"Attributed Revenue": "outcome"})
    with pytest.raises(InputError, match="attribution"):
        intake.load(sent, past=file)


def test_revenue_in_another_currency_than_the_costs_is_refused(start, write, orders):
    campaign, path = start(currency="eur"), write(orders.assign(currency="USD"))
    with pytest.raises(InputError, match="is in USD"):
        intake.record_orders(campaign, path, outcome="revenue")


def test_a_file_of_buyers_counts_only_once_the_round_is_closed(sent, write):
    frame = results(sent, bought=EVERY_FIFTH)
    assert "lists all buyers" in intake.record(sent, write(frame[frame.bought > 0]))["notes"][-1]
    assert not sent.status().rounds[0].counts
    with pytest.raises(InputError, match="would hide any effect"):
        sent.close(absent_is_zero=False)
    sent.close(absent_is_zero=True)
    assert sent.status().rounds[0].counts and list(sent.ledger().outcome) == list(EVERY_FIFTH)
    assert "closing round 1" in sent.undo() and sent.status().pending == 160


def test_a_round_closed_with_unknowns_counts_without_them(sent):
    sent.record(results(sent, outcome=EVERY_FIFTH)[:120])
    sent.close(absent_is_zero=False)
    now = sent.status()
    assert (now.rounds[0].counts, now.pending, now.results) == (True, 0, 120)
    sent.undo()
    assert sent.status().pending == 80


def test_closing_cannot_make_up_a_silent_hold_out(sent):
    ledger = sent.ledger()
    sent.record(ledger[ledger.treated].assign(outcome=[1] * 40 + [0] * 60))
    with pytest.raises(InputError, match="attribution"):
        sent.close(absent_is_zero=True)


def test_a_corrected_list_of_all_buyers_replaces_the_first(sent, write):
    buyers = results(sent)[EVERY_FIFTH > 0]
    intake.record(sent, write(buyers), absent_is_zero=True)
    assert intake.record(sent, write(buyers[3:]), absent_is_zero=True)["corrected"] == 3
    assert sent.ledger().outcome.sum() == 37


class TestEveryoneAsTheHoldOut:
    @pytest.fixture
    def twice(self, start, write, orders):
        """Two offers. Round 1 is recorded; then some opt out, newcomers join and round 2 goes out."""
        campaign = start(holdout="everyone", budget=120, offers=[Offer("Mug"), Offer("Pen")])
        intake.record_orders(campaign, write(orders[orders.date < "2026-03-20"]), outcome="revenue")
        campaign.exclude([*campaign.send_list().customer_id[:3], *campaign.holdout_list().customer_id[:5]])
        intake.load(campaign, write(pd.DataFrame({"id": [f"c{n}" for n in range(420)], "age": 30})))
        campaign.mark_sent(campaign.commit(), "2026-04-01")
        assert list(campaign.rounds()["size"]) == [400, 355]
        return campaign

    def everyone(self, seed):
        values = np.random.default_rng(seed).integers(10, 90, 420) * (np.random.default_rng(seed).random(420) < 0.3)
        return pd.DataFrame({"customer_id": [f"c{n}" for n in range(420)], "revenue": values})

    def test_one_export_measures_each_round_in_its_own_window(self, twice, write, orders):
        newcomer = orders[-400:-399].assign(order_id=1, customer_id="c410", date=pd.Timestamp("2026-04-02"))
        orders = pd.concat([orders, newcomer])
        report = intake.record_orders(twice, write(orders))
        assert (report["new"], report["corrected"], report["rounds"], len(report["changes"])) == (355, 0, [2], 200)
        for round, window in ((1, ("2026-03-01", "2026-03-15")), (2, ("2026-04-01", "2026-04-15"))):
            ledger = twice.ledger(round).set_index("customer_id")
            spent = orders[orders.date.between(*window, "left")].groupby("customer_id").total.sum()
            np.testing.assert_allclose(ledger.outcome, spent.reindex(ledger.index, fill_value=0))
        assert twice.ledger(1).treated.sum() == 60  # those who opted out stay in their arm

    def test_a_file_of_everyone_goes_to_the_waiting_round_once(self, twice, write):
        first, path = twice.ledger(1), write(self.everyone(0))
        assert intake.record(twice, path)["new"] == 355 and twice.ledger(1).equals(first)
        twice.configure(budget=150, rounds=3)
        twice.commit()
        for buyers_only in (False, True):
            again = write(self.everyone(0).query("revenue > 0") if buyers_only else self.everyone(0))
            assert not intake.record(twice, again, absent_is_zero=buyers_only)["changed"]

    def test_a_correction_must_name_its_round(self, twice, write):
        one = self.everyone(0)[lambda them: them.customer_id == twice.holdout_list(2).customer_id[0]].assign(revenue=5)
        with pytest.raises(Question, match="which round"):
            twice.record(one)
        twice.record(self.everyone(0), skip_untested=True)
        with pytest.raises(Question, match="which round"):
            intake.record(twice, write(self.everyone(1)))
        assert intake.record(twice, write(one), round=2)["corrected"] == 1

    def test_a_file_of_buyers_completes_the_round(self, twice, write):
        buyers = self.everyone(0).query("revenue > 0")
        intake.record(twice, write(buyers), absent_is_zero=True)
        ledger = twice.ledger(2)
        assert ledger.outcome.sum() == buyers.revenue[buyers.customer_id.isin(ledger.customer_id)].sum()
        assert twice.status().pending == 0
        twice.undo()
        assert twice.status().pending == 355

    def test_overlapping_windows_are_pointed_out(self, twice, write, orders):
        notes = intake.record_orders(twice, write(orders), window=40, preview=True)["notes"]
        assert any("before that round's window had closed" in note for note in notes)


def test_a_guardrail_that_marks_only_its_cases_is_zero_for_the_rest(start, write):
    campaign = start(guardrails=["complained"])
    frame = results(campaign, outcome=AMOUNTS, complained=np.where(EVERY_FIFTH, "yes", None))
    intake.record(campaign, write(frame[:150]))
    np.testing.assert_array_equal(campaign.ledger().complained, [*EVERY_FIFTH[:150], *[np.nan] * 50])
    intake.record(campaign, write(frame[EVERY_FIFTH > 0]), absent_is_zero=True)
    assert list(campaign.ledger().complained) == list(EVERY_FIFTH)


def test_whoever_a_result_shows_to_have_unsubscribed_is_not_contacted_again(start):
    campaign = start(guardrails=["Unsubscribed", "returned"])
    frame, as_shown = results(campaign, outcome=AMOUNTS, unsubscribed=EVERY_FIFTH), as_of(campaign, campaign.status())
    as_shown.record(frame.assign(returned=1 - EVERY_FIFTH))
    assert campaign.reach().contactable == 360
    before = campaign.status().state
    campaign.record(frame)
    assert campaign.status().state == before
    campaign.undo()
    assert campaign.reach().contactable == 400


def test_a_guardrail_alone_leaves_the_main_outcome_whatever_stands_beside_it(start, write):
    campaign = start(guardrails=["complained"])
    assert intake.record(campaign, write(results(campaign, complained=EVERY_FIFTH, name="Ann")))["column"] is None
    campaign.record(campaign.ledger().assign(complained=0))  # its outcomes are all blank
    assert campaign.ledger().complained.sum() == 0
    campaign.record(results(campaign, outcome=AMOUNTS))
    intake.record(campaign, write(results(campaign, complained=EVERY_FIFTH, age=30)))
    assert (list(campaign.ledger().outcome), campaign.ledger().complained.sum()) == (list(AMOUNTS), 40)


@pytest.mark.parametrize(
    ("header", "yes", "no", "left"),
    [
        ("Unsubscribed", "yes", "no", 40),
        ("Bounced", 1, None, 40),
        ("Email status", "unsubscribed", "subscribed", 40),
        ("Accepts Marketing", "no", "yes", 40),
        ("Newsletter signup", "yes", "no", 0),
        ("Tier", "gold", "silver", 0),
    ],
)
def test_a_no_beside_the_results_holds_though_nobody_declared_it(sent, write, header, yes, no, left):
    frame = results(sent, outcome=AMOUNTS, **{header: np.where(EVERY_FIFTH, yes, no)})
    sent.record(frame[["customer_id", "outcome"]])
    for record in (lambda: sent.record(frame), lambda: intake.record(sent, write(frame))):
        record()
        assert sent.reach().contactable == 400 - left
        if left:
            sent.undo()
    assert (sent.reach().contactable, sent.status().results) == (400, 200)


@pytest.mark.parametrize("name", ["unsubscribed", "Opt-outs"])
def test_a_guardrail_that_means_opt_outs_is_charged_for_those_on_a_list(start, name):
    campaign = start(guardrails=[Outcome(name, cost=40)], margin=20, model="t-learner")
    campaign.record(results(campaign, outcome=EVERY_FIFTH))
    campaign.exclude(campaign.send_list().customer_id[:30])
    evaluation = campaign.evaluate()
    [line] = evaluation.guardrails.to_dict("records")
    assert (line["outcome"], line["worsened"]) == (name, True) and line["value"] == pytest.approx(0.3, abs=0.03)
    assert evaluation.mean_charges[0] == pytest.approx(40 * line["value"], rel=0.01)


def test_a_frame_with_a_silent_hold_out_is_refused_like_a_file(sent):
    treated = sent.ledger().treated
    frame = results(sent, outcome=25.0 * treated * (treated.cumsum() <= 40))
    with pytest.raises(InputError, match="truly did nothing"):
        sent.record(frame)
    assert sent.record(frame, trust_holdout=True).new == 200


@pytest.mark.parametrize(("rail", "left"), [("newsletter signup", 400), ("still accepts marketing", 360)])
def test_not_signing_up_withdraws_no_consent(start, rail, left):
    campaign = start(guardrails=[Outcome(rail, better="higher")])
    campaign.record(results(campaign, outcome=AMOUNTS, **{rail: 1.0 - EVERY_FIFTH}))
    assert campaign.reach().contactable == left


def test_a_past_campaigns_guardrails_are_results_and_bar_only_those_who_left(start, write):
    rails = [Outcome("Complaints"), Outcome("newsletter signup", better="higher"), Outcome("unsubscribed")]
    campaign, number = start(guardrails=rails), np.arange(400)
    past = pd.DataFrame({"customer_id": campaign.audience.ids, "treated": number % 2, "outcome": number % 3 // 2})
    cases = {"Complaints": number % 7 // 6, "newsletter signup": number % 11 // 3 > 0, "unsubscribed": number < 10}
    summary = intake.load(campaign, past=write(past.assign(**cases)))
    assert summary["contactable"] == 390 and set(summary["past"][0]["outcomes"]) == {"outcome", *cases}
