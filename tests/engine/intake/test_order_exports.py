"""The order exports of real tools, with no mapping given."""

import json

import numpy as np
import pandas as pd
import pytest

from engine import Campaign, InputError, intake, read_table
from engine.data import history
from engine.data.roles import guess_roles, is_order_export

# In each, two customers have one order that stands. The first is of 13 January at 09:15, for 40; the second is for 20.
EMAILS = ["a@example.com", "b@example.com"]
EXPORTS = {  # the customers, the first one's discount, and who bought how many products
    "shopify": (EMAILS, 10, [2, 1]),
    "woocommerce_lines": (EMAILS, 10, [2, 1]),
    "woocommerce_orders": (EMAILS, 10, [0, 0]),
    "stripe": (["cus_a", "cus_b"], None, [0, 0]),
    "square_transactions": (["CA", "CB"], 10, [0, 0]),
    "square_items": (["CA", "CB"], 10, [2, 1]),
    "klaviyo_events": (EMAILS, 10, [0, 0]),
    "hubspot_deals": (["101", "102"], None, [0, 0]),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_export(empty, files, name):
    ids, discount, products = EXPORTS[name]
    intake.load(empty, orders=files / "orders" / f"{name}.csv", start="2026-02-01")
    audience = empty.audience
    assert list(audience.ids) == ids and list(audience.degree) == products
    assert audience.features[[history.FREQUENCY, history.SPEND]].values.tolist() == [[1, 40], [1, 20]]
    assert audience.features[history.RECENCY][0] == pytest.approx(19 - 9.25 / 24)
    assert audience.features.get(history.DISCOUNT, [None])[0] == discount


@pytest.mark.parametrize("name", EXPORTS)
def test_an_order_export_is_no_customer_file(empty, files, name):
    with pytest.raises(InputError, match=f"{name}.csv lists orders, not customers"):
        intake.load(empty, files / "orders" / f"{name}.csv")


def test_the_orders_give_a_campaign_its_currency(empty, files):
    intake.load(empty, orders=files / "orders" / "shopify.csv")
    assert empty.status().design.currency == "EUR"


def test_customer_files_are_no_order_exports(files):
    tables = {path.name: read_table(path, encoding="cp1252") for path in files.glob("*.*")}
    tables["dated"] = read_table(b"id,Email,Created at,Total Spend,Status\n1,a@example.com,2026-01-05,9,gold\n")
    tables["repeats"] = read_table(b"customer,date,total\na,2026-01-05,9\na,2026-01-06,9\n")
    found = json.loads(
        json.dumps({name: is_order_export(table) for name, table in tables.items()})
    )  # as a page gets it
    assert {name for name in found if found[name]} == {"till.csv", "shopify_orders.csv", "repeats"}


def test_what_orders_say_of_the_customer_is_a_feature_as_of_the_start(empty, write):
    def load(rows, **files):
        text = "\n".join(["customer_id,date,Country,Tier", *rows.split()])
        intake.load(empty, orders=write(text, "orders.csv"), start="2026-03-01", **files)
        return empty.audience.features[["Country", "Tier"]].astype(object).fillna("").values.tolist()

    rows = "a,2026-02-01,UK, a,2026-01-01,DE,gold a,2026-03-01,FR,lost b,2026-01-05,DE,"
    assert load(rows) == [["UK", "gold"], ["DE", ""]]
    rows += " b,2026-02-05,UK,new c,2026-02-06,UK,new"
    assert load(rows) == [["UK", "gold"], ["UK", "new"], ["UK", "new"]]
    customers = write("customer_id,Tier\na,own\nb,own\nc,other\n")
    assert load(rows, customers=customers) == [["UK", "own"], ["UK", "own"], ["UK", "other"]]
    assert load(rows + " c,2026-02-07,DE,new") == [["UK", "own"], ["UK", "own"], ["DE", "other"]]
    intake.load(empty, customers)
    assert list(empty.audience.features.Country) == ["UK", "UK", "DE"]


def test_an_encoding_is_assumed_aloud_then_chosen_and_remembered(empty, tmp_path):
    (path := tmp_path / "polish.csv").write_bytes("id,age\nŁukasz1,30\nMałgorzata2,40\n".encode("cp1250"))
    assert "polish.csv is not Unicode, and was read as Western European" in intake.load(empty, path)["notes"][0]
    for source in (intake.File(path, encoding="cp1250"), path):
        assert not any("Unicode" in note for note in intake.load(empty, source)["notes"])
        assert {"Łukasz1", "Małgorzata2"} <= set(empty.audience.ids)


@pytest.mark.parametrize(
    ("header", "row", "roles"),
    [
        ("Card ID,Customer ID,Date", "p,a,2026-01-13", "unused id time"),
        ("Customer ID,Email,Date", ",a@example.com,2026-01-13", "unused id time"),
        ("User ID,Customer ID,Date", "3,a,2026-01-13", "unused id time"),
        ("Staff Email,Email,Date", "s@example.com,a@example.com,2026-01-13", "unused id time"),
        ("customer,Created Date,Close Date", "a,2025-01-13,2026-01-13", "id unused time"),
        ("customer,date,state", "a,2026-01-13,pending", "id time status"),
        ("customer,date,state", "a,2026-01-13,Ohio", "id time category"),
        ("customer,Order date,Date", "a,,2026-01-13", "id unused time"),
        ("customer,Order Time,Order Date", "a,09:15,2026-01-13", "id time_of_day time"),
        ("customer,Date,Time", "a,2026-01-13,2026-01-13 09:15", "id unused time"),
        ("customer,Date,Time", "a,2026-01-13 09:15,09:15", "id time unused"),
        ("customer,Order Total,Amount", "a,,5", "id unused amount"),
        ("customer,Gross order value,Net amount", "a,6,5", "id unused amount"),
        ("customer,Total (gross),Total (net)", "a,6,5", "id unused amount"),
        ("customer,Gross revenue,Net revenue", "a,6,", "id amount unused"),
        ("customer,Refunds,Net sales", "a,1,5", "id unused amount"),
        ("customer,StockCode,Description,Country", "a,22960,Jam set,France", "id product description category"),
    ],
)
def test_roles(header, row, roles):
    guessed = guess_roles(read_table(f"{header}\n{row}\n{row}\n".encode()), "orders")
    assert [role.replace(" ", "_") for role in guessed.values()] == roles.split()


def test_a_customer_s_own_id_wins_over_their_card_s():
    assert guess_roles(read_table(b"Card ID,id\npm_1,cus_1\npm_2,cus_2\n"), "customers")["id"] == "id"


def test_a_column_that_stays_with_the_customer_describes_them():
    rng = np.random.default_rng(0)
    who = rng.integers(100, size=600)
    frame = pd.DataFrame({"customer_id": who, "order_id": range(600), "Club": np.array(list("xyz"))[who % 3]})
    frame = frame.assign(Channel=rng.choice(["web", "app"], 600), Gift=np.where(rng.random(600) < 0.01, "yes", "no"))
    roles = guess_roles(frame.assign(Lifetime=who * 1.5).astype("str"), "orders")
    assert [name for name, role in roles.items() if role == "unused"] == ["Channel", "Gift", "Lifetime"]


@pytest.mark.parametrize(
    ("rows", "orders"),
    [
        ("customer,date,order_total a,2026-01-15,75 a,2026-01-15,25", 2),
        ("customer,date,amount a,2026-01-15,50 a,2026-01-15,50", 2),
        ("customer,date,item,order_total a,2026-01-15,x,75 a,2026-01-15,y,75 a,2026-01-15,x,25", 2),
        ("customer,date,item,amount a,2026-01-15,x,75 a,2026-01-15,y,25", 1),
        ("customer,date,amount a,2026-01-15T09:15,75 a,2026-01-15T09:15,25", 1),
        ("customer,date,time,item,amount a,2026-01-15,9:15,x,75 a,2026-01-15,18:00,y,25", 2),
    ],
)
def test_orders_of_one_day_without_numbers(empty, write, rows, orders):
    path = write(rows.replace(" ", "\n"), "orders.csv")
    intake.load(empty, write("id,age\na,1\nb,2\nc,3\nd,4\n"), path)
    assert empty.audience.features.loc[0, [history.FREQUENCY, history.SPEND]].tolist() == [orders, 100]
    empty.commit()
    intake.record_orders(empty, path, outcome="revenue", sent={1: "2026-01-10"}, period=("2026-01-01", "2026-02-01"))
    assert empty.ledger().set_index("customer_id").outcome["a"] == 100


def test_times_are_in_the_shop_s_zone_unless_the_header_says_utc(empty, write):
    for header, hours in {"Date,Time": 13, "Date (UTC),Time": 12}.items():
        orders = intake.File(write(f"customer,{header}\na,2026-01-15,12:00\n"), timezone="Europe/Berlin")
        intake.load(empty, orders=orders, start="2026-01-16T00:00Z")
        assert empty.audience.features[history.RECENCY][0] == pytest.approx(hours / 24)


def test_products_go_by_their_description(tmp_path, write):
    rng = np.random.default_rng(0)
    code = rng.integers(4, size=1200)
    names = np.where(rng.random(1200) < 0.1, "damaged?", np.array(["Jam set", "Bunting", "Lantern", ""])[code])
    orders = pd.DataFrame({"customer_id": range(1200), "StockCode": 22960 + code, "Description": names})
    past = pd.DataFrame({"customer_id": range(1200), "treated": np.arange(1200) % 2})
    campaign = Campaign.create(tmp_path / "workspace", "jam")
    past = write(past.assign(outcome=past.treated * (code == 0)), "past.csv")
    intake.load(campaign, orders=write(orders[(code < 3) | (names == "")]), past=past)
    assert campaign.audience.product_labels(np.arange(4)) == ["Jam set", "Bunting", "Lantern", "22963"]
    segments = " ".join(campaign.evaluate().segments.segment)
    assert "Jam set" in segments and "22960" not in segments


def test_ids_that_passed_through_floats_match_either_way(empty, write):
    intake.load(empty, orders=write("customer,date,category\n17.0,2026-01-13,Tea\n18.0,2026-01-13,Jam\n"))
    assert list(empty.audience.products) == ["Jam", "Tea"]
    assert intake.exclude(empty, write("customer\n17\n"))["contactable"] == 1
