"""Reading and writing tables, on SQLite and on a real PostgreSQL."""

import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa

from dashboard.cli import main
from engine import Campaign, InputError, intake, progress, read_table
from engine.tables.databases import connections
from engine.tables.databases.sessions import tables
from tests.postgres import INITDB, postgres
from tests.support import require

FILES = Path(__file__).parents[2] / "fixtures" / "files"
ODD = """it's "a" (%s) :b; DROP TABLE x--/ü"""
LIST = pd.DataFrame({"customer_id": ["007", "9007199254740993001", "'); --\n\\."], "profit": [1.5, None, -2]})


@pytest.fixture(scope="module")
def server():
    require(INITDB, "install PostgreSQL")
    with postgres() as url:
        yield url


class Database:
    def __init__(self, url):
        self.url, self.engine = sa.make_url(url), sa.create_engine(url, poolclass=sa.NullPool)

    def run(self, *statements):
        with self.engine.begin() as link:
            cursor = link.connection.cursor()
            for statement in statements:
                cursor.execute(statement)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else None


@pytest.fixture
def pg(server, monkeypatch):
    monkeypatch.setenv("LIFTPLAN_DB_SHOP", server)
    database = Database(server)
    database.run("DROP SCHEMA IF EXISTS public, sales CASCADE", "CREATE SCHEMA public")
    return database


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, tmp_path, monkeypatch):
    if request.param == "postgresql":
        return request.getfixturevalue("pg")
    monkeypatch.setenv("LIFTPLAN_DB_SHOP", url := f"sqlite:///{tmp_path / 'shop.db'}")
    (tmp_path / "shop.db").touch()
    return Database(url)


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def refusal(function, *arguments):
    """All that a log of the error would show."""
    with pytest.raises(InputError) as caught:
        function(*arguments)
    text = "".join(traceback.format_exception(caught.value))
    assert "secret" not in text and "127.0.0.1" not in text
    return str(caught.value)


def test_tables_give_the_same_campaign_as_files(db, tmp_path):
    for name in ("customers", "orders"):
        pd.read_csv(FILES / f"shopify_{name}.csv", dtype=str).to_sql(name, db.engine, index=False)
    db.run("CREATE VIEW recent AS SELECT * FROM orders", "CREATE TABLE stop AS SELECT 'A@example.com' AS email")
    (stop := tmp_path / "stop.csv").write_text("email\nA@example.com\n")
    sources = {
        "files": (FILES / "shopify_customers.csv", FILES / "shopify_orders.csv", stop),
        "tables": ("db:shop/customers", Path("db:SHOP/Recent"), intake.File("db:shop/stop")),
    }
    found = []
    for name, (customers, orders, opt_outs) in sources.items():
        campaign = Campaign.create(tmp_path / name, "spring", strategy="random", budget=5, rounds=1)
        intake.load(campaign, customers, orders, start="2025-10-01")
        intake.exclude(campaign, opt_outs)
        campaign.commit()
        intake.record_orders(campaign, orders, outcome="revenue", window=7, sent={1: "2025-10-01"})
        found.append((campaign.audience.features, campaign.ledger()))
    for from_file, from_table in zip(*found, strict=True):
        pd.testing.assert_frame_equal(from_file, from_table)
    assert found[1][1].outcome.sum() == 60


def test_values_stay_exact_and_names_stay_text(db):
    db.run(
        f"CREATE TABLE {quoted(ODD)} (id BIGINT, {quoted(ODD)} TEXT, spent DOUBLE PRECISION)",
        f"INSERT INTO {quoted(ODD)} VALUES (9007199254740993001, '007', 0.1), (NULL, NULL, NULL), (2, 'a,\"\nb', 3)",
    )
    assert tables("shop") == [ODD]
    assert read_table(f"db:shop/{ODD}").fillna("").to_dict("list") == {
        "id": ["9007199254740993001", "", "2"],
        ODD: ["007", "", 'a,"\nb'],
        "spent": ["0.1", "", "3"],
    }
    assert "no table or view called 'x; DROP TABLE y'" in refusal(read_table, "db:shop/x; DROP TABLE y")


def test_a_message_names_table_column_and_row(db, tmp_path):
    db.run("CREATE TABLE orders (customer TEXT, date TEXT)", "CREATE TABLE none (id TEXT)")
    db.run("INSERT INTO orders VALUES ('a', '2026-01-13'), ('b', 'soon')")
    campaign = Campaign.create(tmp_path / "workspace", "spring")
    assert "db:shop/orders, column 'date', row 2: 'soon'" in refusal(intake.load, campaign, None, "db:shop/orders")
    assert "db:shop/none has no customers" in refusal(intake.load, campaign, "db:shop/none")


@pytest.mark.parametrize("name", ["send", ODD, "a.b"])
def test_a_list_replaces_itself(db, name):
    for frame in (LIST, LIST, LIST[:0], LIST.set_axis([ODD, "n"], axis=1).assign(n=[1, 2, 3]), LIST[::-1]):
        intake.check_destinations(frame, f"db:shop/{name}")
        intake.save_list(frame, f"db:shop/{name}")
        expected = frame.astype(object).where(frame.notna(), None).itertuples(index=False, name=None)
        assert db.run(f"SELECT * FROM {quoted(name)}") == list(expected)
        assert list(read_table(f"db:shop/{name}")) == list(frame)
    assert tables("shop") == [name]


def test_only_tables_that_liftplan_made_are_touched(db):
    for name in ("dropped", "renamed"):
        intake.save_list(LIST, f"db:shop/{name}")
    db.run("DROP TABLE dropped", "CREATE TABLE dropped AS SELECT * FROM renamed", "ALTER TABLE renamed RENAME TO kept")
    db.run("CREATE VIEW seen AS SELECT * FROM kept")
    for name in ("dropped", "kept", "seen"):
        for function in (intake.check_destinations, intake.save_list):
            assert "was not made by Liftplan" in refusal(function, LIST[:1], f"db:shop/{name}")
        assert len(db.run(f"SELECT * FROM {name}")) == 3
    intake.check_destinations(LIST, "db:shop/new")
    assert "cannot name a table" in refusal(intake.save_list, LIST, f"db:shop/{'ü' * 32}")
    assert tables("shop") == ["dropped", "kept", "seen"]


def test_a_write_that_fails_changes_nothing(db, monkeypatch):
    intake.save_list(LIST, "db:shop/send")

    def fail(_):
        raise sa.exc.OperationalError("", {}, Exception("secret"))

    monkeypatch.setattr(sa.Connection, "commit", fail)
    for frame, name in ((LIST[:1], "send"), (LIST[["profit"]], "send"), (LIST, "new")):
        assert "Nothing was changed" in refusal(intake.save_list, frame, f"db:shop/{name}")
    assert tables("shop") == ["send"] and read_table("db:shop/send").shape == LIST.shape


def test_writers_at_once_leave_one_list(db):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(intake.save_list, [LIST] * 8, ["db:shop/send"] * 8))
    assert len(db.run("SELECT * FROM send")) == 3


def test_types_and_schemas_of_postgresql(pg):
    pg.run(
        "CREATE SCHEMA sales",
        "ALTER DATABASE postgres SET DateStyle = 'SQL, DMY'",
        "ALTER DATABASE postgres SET TimeZone = 'Europe/Berlin'",
        "CREATE MATERIALIZED VIEW sales.o AS SELECT 123456789012345678901234::numeric AS id, true AS ok, "
        "'2026-03-04 10:00Z'::timestamptz AS at, '2026-03-04'::date AS day",
    )
    row = ["123456789012345678901234", "true", "2026-03-04 11:00:00+01", "2026-03-04"]
    assert read_table("db:shop/sales.o").values.tolist() == [row]
    intake.save_list(LIST, "db:shop/sales.send")
    pg.run("CREATE VIEW due AS SELECT * FROM sales.send")
    intake.save_list(LIST[:1], "db:shop/sales.send")
    assert pg.run("SELECT customer_id FROM due") == [("007",)]


def test_reading_changes_nothing(pg, tmp_path, monkeypatch):
    pg.run("CREATE SEQUENCE counter", "CREATE VIEW counting AS SELECT nextval('counter')")
    assert "not permitted" in refusal(read_table, "db:shop/counting")
    monkeypatch.setenv("LIFTPLAN_DB_SHOP", f"sqlite:///{tmp_path / 'absent.db'}")
    assert "cannot be reached" in refusal(read_table, "db:shop/customers") and not list(tmp_path.iterdir())


def test_a_user_who_may_only_read_is_told_so_before_anything_is_written(pg, monkeypatch):
    pg.run("CREATE USER reader PASSWORD 'secret'", "CREATE TABLE a AS SELECT 1 AS id", "CREATE TABLE b (id TEXT)")
    pg.run("GRANT USAGE ON SCHEMA public TO reader", "GRANT SELECT ON a TO reader")
    monkeypatch.setenv("LIFTPLAN_DB_SHOP", f"postgres://reader:secret@127.0.0.1:{pg.url.port}/postgres")
    assert list(read_table("db:shop/a").id) == ["1"]
    assert "not permitted" in refusal(read_table, "db:shop/b")
    assert "not permitted" in refusal(intake.check_destinations, LIST, "db:shop/send")


def test_the_commands_read_and_write_tables(db, tmp_path):
    pd.DataFrame({"id": [f"00{n}" for n in range(20)], "age": range(20)}).to_sql("people", db.engine, index=False)
    run = ["--workspace", str(tmp_path / "workspace")]
    assert main([*run, "new", "spring", "--customers", "db:shop/people", "--budget", "8", "--rounds", "1"]) == 0
    campaign = Campaign.open(tmp_path / "workspace", "spring")
    assert main([*run, "next", "spring", "--send", "db:shop/people"]) == 1 and campaign.ledger().empty
    assert main([*run, "next", "spring", "--send", "db:shop/send", "--holdout", "db:shop/held"]) == 0
    db.run("CREATE VIEW results AS SELECT *, 1 AS outcome FROM send UNION SELECT *, 0 FROM held")
    assert main([*run, "record", "spring", "--results", "db:shop/results"]) == 0
    ledger = campaign.ledger()
    assert len(ledger) == 8 and list(ledger.outcome) == list(ledger.treated)


def test_a_read_streams_and_a_dropped_connection_changes_nothing(pg, tmp_path):
    pg.run("CREATE VIEW big AS SELECT generate_series(1, 2000000) AS id, repeat('x', 99) AS city")
    campaign = Campaign.create(tmp_path / "workspace", "spring")
    before = campaign.status().state

    def drop(_, text):
        if text.endswith(" rows"):
            pg.run("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'COPY%'")

    with progress.listen(drop):
        assert "connection to the database was lost" in refusal(intake.inspect, campaign, "db:shop/big", "customers")
    assert campaign.status().state == before


def test_a_view_that_fails_midway_gives_no_rows(pg):
    pg.run("CREATE VIEW broken AS SELECT 1 / (50000 - n) FROM generate_series(1, 60000) AS n")
    assert "DivisionByZero" in refusal(read_table, "db:shop/broken")


def test_no_secret_reaches_a_message(pg, monkeypatch):
    wrong = pg.url.set(password="secret-but-wrong").render_as_string(hide_password=False)
    for url, message in {wrong: "refused the login", "secret:@@": "LIFTPLAN_DB_SHOP"}.items():
        monkeypatch.setenv("LIFTPLAN_DB_SHOP", url)
        assert message in refusal(read_table, "db:shop/customers")
    for source in (f"db:{wrong}", wrong):
        assert "LIFTPLAN_DB_" in refusal(read_table, source)
        assert "LIFTPLAN_DB_" in refusal(intake.save_list, LIST, source)


def test_a_demo_has_no_connections(db, monkeypatch):
    assert connections() == ["shop"]
    monkeypatch.setenv("LIFTPLAN_DEMO", "1")
    assert not connections() and "None is set up" in refusal(read_table, "db:shop/customers")
