"""Consent, do-not-contact lists and refreshes, from files into a campaign."""

import pandas as pd
import pytest

from engine import Audience, Campaign, InputError, intake
from engine.campaign import snapshot_of
from engine.data.history import RECENCY
from engine.intake import File


def customers(ids="abcdef", inboxes=None, **columns):
    """One letter a customer, and one an inbox."""
    emails = [f"{inbox}@example.com" for inbox in inboxes or ids]
    return pd.DataFrame({"id": list(ids), "Email": emails} | {name: list(values) for name, values in columns.items()})


def reached(campaign):
    return "".join(sorted(campaign.audience.ids[snapshot_of(campaign).contactable]))


def beside(campaign, name, frame):
    return Campaign.create(campaign.workspace, name, Audience.from_frames(frame, "id"), strategy="random")


def test_the_summary_says_which_columns_decide_or_that_none_does(empty, write):
    summary = intake.load(empty, write(customers()))
    assert summary["consent"] == {} and "no column about consent" in summary["notes"][0]
    frame = customers(newsletter="ynyyyy", bounced="001000", Status=["gold", "silver"] * 3, sms_opt_out="111111")
    summary = intake.load(empty, write(frame))
    assert summary["consent"] == {"newsletter": 1, "bounced": 1} and summary["not_contacted"] == {"no consent": 2}
    assert reached(empty) == "adef" and "Status" in empty.audience.features and "sms_opt_out" in summary["notes"][0]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ({"consent": {"state": ["enabled"]}}, "ab"),
        ({"yes": ["disabled"]}, "cd"),
        ({"roles": {"state": "consent"}}, "ab"),
        ({"roles": {"state": "category"}}, "abcd"),
        ({"consent": {"state": None}}, "abcd"),
    ],
)
def test_a_question_stops_the_load_and_its_answer_is_remembered(empty, write, answer, expected):
    path = write(customers("abcd", newsletter="yyyy", state=["enabled", "enabled", "disabled", "disabled"]))
    with pytest.raises(InputError, match="column 'state', row 4: 'disabled' may mean"):
        intake.load(empty, path)
    assert not empty.status().has_audience
    intake.load(empty, File(path, **answer))
    intake.load(other := Campaign.create(empty.workspace, "other"), path)
    assert reached(empty) == reached(other) == expected


def test_a_role_remembered_while_a_column_was_harmless_hides_no_later_refusal(empty, write):
    intake.load(empty, File(write(customers("ab", Status=["gold", "gold"])), {"Status": "category"}))
    intake.load(empty, write(customers("abc", Status=["subscribed", "unsubscribed", "subscribed"])))
    assert reached(empty) == "ac"


def test_orders_give_consent_only_where_the_customers_have_none(empty, write):
    lines = ["a,yes,2026-01-01", "a,no,2026-01-20", "b,yes,2026-01-15"]
    orders = write("\n".join(["Customer ID,Accepts Marketing,Date", *lines]), "orders.csv")
    summary = intake.load(empty, write(customers("abc", consent="yyn")), orders)
    assert reached(empty) == "ab" and "not Accepts Marketing" in summary["notes"][0]
    intake.load(other := Campaign.create(empty.workspace, "other"), write(customers("abc")), orders)
    assert reached(other) == "bc"


def test_a_refresh_is_previewed_applied_and_undone(empty, write):
    intake.load(empty, write(customers(newsletter="nyyyyn")))
    empty.commit()
    before, sent = empty.status().state, empty.send_list()
    newer = write(customers("abcfg", "abxfg", newsletter="ynyny"), "newer.csv")
    changes = {"customers": 7, "contactable": 3, "joined": 1, "missing": 2, "refused": 1, "lifted": 1, "new_email": 1}
    assert intake.load(empty, newer, preview=True)["changes"] == changes and empty.status().state == before
    assert intake.load(empty, newer, adds=True, preview=True)["contactable"] == 5
    assert intake.load(empty, newer)["changes"] == changes and reached(empty) == "acg"
    assert set(empty.send_list().customer_id) <= {"c"} and len(empty.ledger()) == 4
    assert list(empty.audience.ids[snapshot_of(empty).opted_out]) == ["b", "f"]
    assert empty.undo_refresh() == "the refresh from newer.csv"
    assert reached(empty) == "bcde" and empty.send_list().equals(sent)
    with pytest.raises(InputError, match="no refresh"):
        empty.undo_refresh()


def test_undoing_a_refresh_lifts_no_list_and_strands_no_round(empty, write):
    intake.load(empty, write(customers()))
    intake.load(empty, write(customers(inboxes="xbcdef")))
    empty.exclude(["x@example.com"])
    empty.commit()
    with pytest.raises(InputError, match="Round 1 rests on"):
        empty.undo_refresh()
    empty.cancel()
    empty.undo_refresh()
    assert reached(empty) == "bcdef"
    empty.undo_exclusion()
    assert reached(empty) == "abcdef"


def test_the_customer_export_joins_an_audience_made_from_orders(empty, write):
    orders = "Email,Date\n" + "".join(f"{inbox}@example.com,2026-01-15\n" for inbox in "abcd")
    intake.load(empty, orders=write(orders))
    empty.commit()
    ledger = empty.ledger()
    summary = intake.load(empty, write(customers("123456", "DCBAef", age=range(6))))
    assert (summary["customers"], summary["changes"]["joined"]) == (6, 2) and empty.ledger().equals(ledger)
    assert list(empty.audience.features.age) == [3, 2, 1, 0, 4, 5] and empty.reach().left == 2
    assert empty.exclude(["4"]) == 1 and not snapshot_of(empty).contactable[0]


def test_newer_orders_bring_everyone_s_recency_up_to_date(empty, write):
    orders = "id,Date\n" + "".join(f"{id},2026-01-15\n" for id in "abcdef") + "z,2026-03-31\n"
    intake.load(empty, write(customers()), write(orders, "orders.csv"))
    empty.configure(who=[(RECENCY, ">=", 60)])
    empty.commit()
    back = empty.ledger().customer_id[0]
    intake.load(empty, orders=write(f"{orders}{back},2026-04-20\n", "orders.csv"))
    assert empty.reach().eligible == 5 and sorted(empty.audience.features[RECENCY]) == [1] + [96] * 5


def test_sources_are_remembered_and_reading_them_again_changes_nothing(empty, write):
    path, leavers = write(customers(tier="xyXzyz", newsletter="yyyyyn")), write("Email\na@example.com\n", "out.csv")
    orders = write("id,Date,Product,Country\n" + "".join(f"{id},2026-01-15,tea,UK\n" for id in "abc"), "orders.csv")
    for step in range(3):
        before = empty.status().state
        intake.load(empty, path, orders)
        intake.exclude(empty, leavers)
        assert step == 0 or (empty.status().state.version, empty.status().state.replaced) == (before.version, None)
        if step == 1:
            empty.commit()
    sources = empty.status().state.sources
    assert [one.path for one in (sources.customers, sources.orders, *sources.opt_outs)] == [
        str(one) for one in (path, orders, leavers)
    ]
    assert str(path.parent).encode() not in (data := empty.export())
    assert Campaign.restore(empty.workspace, data, "copy").status().state.sources.customers is None
    intake.load(empty, {"upload": intake.stage(empty, path.read_bytes())})
    assert empty.status().state.sources.customers is None


def test_newer_customers_are_read_as_the_campaign_s_were_and_change_nothing(empty, write):
    frame = customers("abcd", ok="jxjj", tier="1212")
    intake.load(empty, File(write(frame), {"tier": "category"}, consent={"ok": ["j"]}))
    empty.exclude(["c@example.com", "z@example.com"])
    before = empty.status().state
    newer = intake.read_audience(empty, write(customers("acyzw", "aqyzw", ok="jjxjj", tier="12121")))
    assert list(newer.ids[newer.contactable]) == ["a", "w"] and newer.features.tier.dtype == "category"
    assert list(intake.read_audience(empty, write(customers("ab"))).contactable) == [True, False]
    assert empty.status().state == before


def test_a_list_s_addresses_hold_across_the_workspace_until_it_is_undone(empty, write):
    intake.load(empty, write(customers()))
    older = beside(empty, "older", customers("123", "abc"))
    assert reached(older) == "123"
    report = intake.exclude(empty, write('id,Email\nb,\n,"Ann A <A@example.com>"\n,z@example.com\n', "out.csv"))
    assert (report["listed"], report["matched"], reached(empty)) == (3, 2, "cdef")
    later = beside(empty, "later", customers("bcd", "bzd"))
    assert (reached(older), reached(later)) == ("23", "bd")
    with pytest.raises(InputError, match="no such"):
        later.undo_exclusion()
    assert empty.undo_exclusion() == "the do-not-contact list of 3 from out.csv"
    assert (reached(empty), reached(older), reached(later)) == ("abcdef", "123", "bcd")


def test_a_list_outlives_its_campaign_and_travels_with_an_export(empty, write, tmp_path):
    intake.load(empty, write(customers()))
    other = beside(empty, "other", customers("123", "abc"))
    empty.exclude(["a@example.com; f@example.com"])
    empty.delete()
    moved = Campaign.restore(tmp_path / "elsewhere", other.export())
    assert reached(other) == reached(moved) == "23"
    assert reached(beside(moved, "next", customers("af"))) == "f"  # the export holds no stranger's address
    copy = Campaign.restore(other.workspace, other.export(), "copy")
    other.undo_exclusion(other.status().do_not_contact[0].key)
    assert reached(other) == reached(copy) == "123"


def test_a_list_follows_a_customer_whose_details_change(empty, write):
    intake.load(empty, write(customers(Phone=[f"+451234567{n}" for n in range(6)])))
    empty.exclude(["a@example.com"])
    empty.exclude(["+4512345671"], "Phone")
    empty.record(empty.propose().assign(outcome=[0, 1, 0, 1]).iloc[: empty.commit() * 4])
    newer = customers(inboxes="uvwxyz", Phone=[f"+459999999{n}" for n in range(6)])
    follower = Campaign.create(empty.workspace, "next", Audience.from_frames(newer, "id"), learn_from="files")
    intake.load(empty, write(newer))
    assert reached(empty) == reached(follower) == "cdef"


def test_a_list_that_marks_people_as_subscribed_is_never_passed_over(empty, write):
    intake.load(empty, write(customers()))
    old = write("Email,Double opt-in\na@example.com,yes\nDee <d@example.com>,yes\n", "old.csv")
    with pytest.raises(InputError, match="everyone in the file, or only"):
        intake.exclude(empty, old)
    with pytest.raises(InputError, match="Nobody in old.csv"):
        intake.exclude(empty, File(old, {"Double opt-in": "consent"}))
    seen = intake.exclude(empty, old, everyone=True, preview=True)
    assert (seen["new"], seen["agreeing"], seen["contactable"], reached(empty)) == (2, 2, 4, "abcdef")
    bounces = "Email,Consent,Bounce reason\nb@example.com,SUBSCRIBED,mailbox full\nc@example.com,UNSUBSCRIBED,\n"
    intake.exclude(empty, write(bounces))
    assert reached(empty) == "adef"


def test_a_bare_list_of_addresses_loses_nobody(empty, write):
    intake.load(empty, write(customers()))
    assert intake.exclude(empty, write("Z <z@example.com>\nA <a@example.com>\nmailto:b@example.com\n"))["listed"] == 3
    assert reached(empty) == "cdef" and reached(beside(empty, "other", customers("yz"))) == "y"
    intake.exclude(empty, write("Doe, Cy <c@example.com>\nRoe, Di <D@example.com>\n", "names.csv"))
    assert reached(empty) == "ef"


def test_refusals_carry_over_to_a_campaign_that_learns_from_theirs(empty, write):
    second = Campaign.create(empty.workspace, "second", strategy="random", budget=4, rounds=1)
    for campaign, ids in ((empty, "abcde"), (second, "fghij")):
        intake.load(campaign, write(customers(ids, newsletter="nyyyy")))
        campaign.commit()
        campaign.record(campaign.ledger().assign(outcome=[0, 1, 0, 1]))
    earlier, fresh = ["files", "second"], customers("abfg")
    intake.load(later := Campaign.create(empty.workspace, "later", learn_from=earlier), write(fresh))
    at_once = Campaign.create(empty.workspace, "at once", Audience.from_frames(fresh, "id"), learn_from=earlier)
    assert reached(later) == reached(at_once) == "bg"
    intake.load(later, write(customers("abfg", newsletter="yyny")))
    assert reached(later) == "abg"
