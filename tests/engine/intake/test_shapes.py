"""Each tool's export, from the file to a committed batch and back to results, with no mapping given."""

import numpy as np
import pandas as pd
import pytest

from engine import InputError, intake, read_table
from engine.data.exports import name_customers, write_list
from engine.data.history import FREQUENCY, RECENCY, SPEND

EXCEL = (["0001", "0002", "0003", "0004"], ["Stadt", "Umsatz", "Kunde seit", "Mitglied"])
SHAPES = {  # who may be contacted, and the features
    "shopify_customers.csv": (
        [f"721044830112{n}" for n in (1, 2, 5, 7, 8, 9)],
        ["Default Address Zip", "Accepts SMS Marketing", "Total Spent", "Total Orders", "Tags"],
    ),
    "klaviyo.csv": (
        ["01HZX0A1", "01HZX0B2", "01HZX0E5", "01HZX0F6"],
        ["Email Marketing Consent Timestamp", "Country", "Historic Number Of Orders"],
    ),
    "mailchimp.csv": (
        [f"{c}@example.com" for c in "abcde"],
        ["City", "City (2)", "MEMBER_RATING", "OPTIN_TIME", "TAGS"],
    ),
    "braze.csv": (["-u1", "NA", "7", "9007199254740993001"], ["country", "session_count"]),
    "hubspot.csv": (["101", "102", "104", "105"], ["Create Date", "Lifecycle Stage"]),
    "salesforce.csv": (
        ["003Ak000001aBcD", "003Ak000001abcd", "003Ak000001ABCD", "003Ak000001aBcE"],
        ["Region", "Annual Value", "Discount", "Last Activity"],
    ),
    "excel_cp1252.csv": EXCEL,
    "excel_utf16.txt": EXCEL,
}


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_export_goes_round_the_loop(empty, files, tmp_path, name, format):
    contactable, features = SHAPES[name]
    intake.load(empty, files / name)
    audience = empty.audience
    assert (list(audience.ids[audience.contactable]), list(audience.features)) == (contactable, features)

    empty.commit()
    ledger = empty.ledger()
    assert len(ledger) == 4 and set(ledger.customer_id) <= set(contactable)
    sent = name_customers(audience, ledger, header="external_id").assign(Bought=["yes", "no", "no", "yes"])
    (path := tmp_path / f"results.{format}").write_bytes(write_list(sent, format))
    assert list(read_table(path).external_id) == list(ledger.customer_id)
    intake.record(empty, path)
    assert list(empty.ledger().outcome) == [1, 0, 0, 1]


def test_report_values(empty, files):
    summary = intake.load(empty, files / "salesforce.csv")
    features = empty.audience.features
    assert list(features["Annual Value"]) == [1234.5, -250, 2000, 15]
    assert list(features.Discount[:3]) == [0.1, 0.025, 0]
    assert list(features.Region) == ["NA", "EMEA", "NA", "APAC"]
    assert features["Last Activity"][3] == pd.Timestamp("2026-03-04")
    assert "Grand Totals" in summary["notes"][0]


@pytest.mark.parametrize("name", ["excel_cp1252.csv", "excel_utf16.txt"])
def test_german_spreadsheet_values(empty, files, name):
    intake.load(empty, files / name)
    features = empty.audience.features
    assert list(features.Umsatz) == [1234.5, 20, -3.25, 1500]
    assert list(features.Stadt) == ["Köln", "München", "Köln", "Gießen"]
    assert (features["Kunde seit"][0], list(features.Mitglied)) == (pd.Timestamp("2024-04-03"), [1, 0, 1, 0])


def test_shop_orders_join_on_email(empty, files):
    summary = intake.load(empty, files / "shopify_customers.csv", files / "shopify_orders.csv", start="2025-10-01")
    audience = empty.audience
    assert list(audience.features[SPEND]) == [50, 30, 0, 0, 20, 0, 0, 0, 0]
    assert list(audience.features[FREQUENCY]) == [1, 1, 0, 0, 1, 0, 0, 0, 0]
    assert audience.features[RECENCY][1] == 9.5
    assert list(audience.products) == ["MUG", "POT", "TEA"]
    assert audience.graph.toarray()[[0, 1, 4]].tolist() == [[1, 0, 1], [0, 1, 0], [1, 0, 0]]
    assert summary["matches"] == [{"file": "shopify_orders.csv", "on": "Email", "rows": 13, "matched": 11}]
    reasons = {
        (row.row, row.reason)
        for row in intake.left_out_rows(empty, empty.status().state.loaded.left_out_table).itertuples()
    }
    assert {(6, "not in the customer list"), (7, "no customer"), (4, "not contacted: no consent")} <= reasons

    empty.configure(budget=6)
    empty.commit()
    for outcome, expected in {"revenue": [70, 0, 60], "orders": [1, 0, 2], "bought": [1, 0, 1]}.items():
        intake.record_orders(empty, files / "shopify_orders.csv", outcome=outcome, window=7, sent={1: "2025-10-01"})
        assert list(empty.ledger().outcome) == [*expected, 0, 0, 0]


def test_till_alone_makes_an_audience(empty, files):
    intake.load(empty, orders=files / "till.csv", start="2025-10-01")
    audience = empty.audience
    assert list(audience.ids) == ["0011", "0012", "0013", "0014"]
    assert list(audience.features[SPEND]) == [7.5, 1000, 2.1, 3]
    assert list(audience.features[FREQUENCY]) == [1, 1, 1, 1]
    assert np.array_equal(audience.degree, [2, 1, 1, 1])
    empty.configure(budget=4)
    empty.commit()
    intake.record_orders(empty, files / "till.csv", outcome="orders", window=7, sent={1: "2025-10-01"})
    assert list(empty.ledger().outcome) == [1, 0, 0, 0]  # 0013 brought it back


def test_unsubscribes_in_a_separate_file(empty, files):
    intake.load(empty, files / "mailchimp.csv")
    assert intake.exclude(empty, files / "mailchimp_unsubscribed.csv")["matched"] == 1
    assert "c@example.com" not in set(empty.propose().customer_id)


def test_a_full_export_is_not_taken_for_a_list_of_opt_outs(empty, files):
    intake.load(empty, files / "mailchimp.csv")
    with pytest.raises(InputError, match="may be contacted"):
        intake.exclude(empty, files / "klaviyo.csv")
    result = intake.exclude(empty, intake.File(files / "klaviyo.csv", {"Email Marketing Consent": "consent"}))
    assert (result["matched"], result["contactable"]) == (2, 3)
