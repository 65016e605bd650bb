"""The workspace's tables. A released migration is never edited: add another below it."""

from sqlite_utils import Database, Migrations

migrations = Migrations("liftplan")
queue_migrations = Migrations("jobs")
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
