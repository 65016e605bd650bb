"""The workspace's tables. A released migration is never edited: add another below it."""

from pathlib import Path

import msgspec
from sqlite_utils import Database, Migrations

migrations = Migrations("liftplan")
queue_migrations = Migrations("jobs")
CAMPAIGNS = "campaigns"  # the folder of their files
OWNER = "campaign INTEGER REFERENCES campaigns ON DELETE CASCADE"


@migrations()
def first_format(db: Database) -> None:
    statements = f"""
        CREATE TABLE campaigns (
            id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, folder TEXT NOT NULL UNIQUE,
            settings TEXT NOT NULL, tables TEXT NOT NULL, notes TEXT NOT NULL);
        CREATE TABLE rounds (
            {OWNER}, number INTEGER, kind TEXT NOT NULL, committed TEXT NOT NULL, sent TEXT,
            representative INTEGER NOT NULL, audience INTEGER NOT NULL,
            size INTEGER, treated INTEGER, pending INTEGER, arms_hash TEXT, labels_hash TEXT,
            PRIMARY KEY (campaign, number));
        CREATE TABLE ledger (
            campaign INTEGER, round INTEGER, row INTEGER, customer_id TEXT NOT NULL,
            treated INTEGER NOT NULL, probability REAL NOT NULL, audit INTEGER NOT NULL, outcome REAL,
            forecast REAL, uncertainty REAL, degree REAL, distance REAL,
            PRIMARY KEY (campaign, round, row),
            FOREIGN KEY (campaign, round) REFERENCES rounds ON DELETE CASCADE) WITHOUT ROWID;
        CREATE TABLE history (
            {OWNER}, id INTEGER, time TEXT NOT NULL, who TEXT NOT NULL, what TEXT NOT NULL, undo BLOB,
            PRIMARY KEY (campaign, id));
        CREATE TABLE cache (key TEXT PRIMARY KEY, {OWNER}, used REAL NOT NULL, size INTEGER NOT NULL, value BLOB)
    """
    for statement in statements.split(";"):
        db.execute(statement)


@migrations()
def declared_design(db: Database) -> None:
    """A campaign becomes one typed state, and its ledger moves to files, as a round may now hold everyone."""
    db.execute("ALTER TABLE campaigns ADD COLUMN state TEXT")
    db.execute("CREATE TABLE do_not_contact (key TEXT PRIMARY KEY, name TEXT NOT NULL, size INTEGER, addresses BLOB)")
    home = Path(db.execute("PRAGMA database_list").fetchone()[2]).parent / CAMPAIGNS
    for campaign in list(db["campaigns"].rows):
        from engine.store import do_not_contact, format_1

        state = format_1.upgrade(home / campaign["folder"], format_1.read(db, campaign))
        state = do_not_contact.with_shared_lists(db, home / campaign["folder"], state)
        db.execute("UPDATE campaigns SET state = ? WHERE id = ?", [msgspec.json.encode(state).decode(), campaign["id"]])
    statements = """
        DROP TABLE ledger; DROP TABLE rounds; DELETE FROM cache WHERE campaign IS NOT NULL;
        ALTER TABLE history DROP COLUMN undo; ALTER TABLE campaigns DROP COLUMN settings;
        ALTER TABLE campaigns DROP COLUMN tables; ALTER TABLE campaigns DROP COLUMN notes
    """
    for statement in statements.split(";"):
        db.execute(statement)


@queue_migrations()
def first_queue(db: Database) -> None:
    db.execute(
        """CREATE TABLE jobs (
            id INTEGER PRIMARY KEY AUTOINCREMENT, campaign INTEGER, key TEXT NOT NULL, title TEXT NOT NULL,
            who TEXT NOT NULL, target TEXT NOT NULL, arguments TEXT NOT NULL, state TEXT NOT NULL,
            progress REAL NOT NULL DEFAULT 0, message TEXT NOT NULL DEFAULT '', result TEXT NOT NULL DEFAULT 'null',
            heartbeat REAL NOT NULL)"""
    )
    db.table("jobs").create_index(["state"])
