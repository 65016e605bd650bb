"""The ledger: who was in which round and arm, with what probability, and what they did."""

from collections.abc import Iterable

import pandas as pd

from engine.errors import InputError
from engine.store import campaigns
from engine.store.packing import digest, pack, unpack
from engine.store.workspace import Workspace

COLUMNS = {
    "round": int,
    "row": int,
    "customer_id": str,
    "treated": bool,
    "probability": float,
    "audit": bool,
    "outcome": float,
    "forecast": float,  # the model's uplift when the customer was chosen
    "uncertainty": float,
    "degree": float,
    "distance": float,
}


def read(workspace: Workspace, campaign: int, rounds: Iterable[int]) -> pd.DataFrame:
    query = f"SELECT {', '.join(COLUMNS)} FROM ledger WHERE campaign = ? AND round = ? ORDER BY row"
    with workspace.read() as db:
        rows = [row for number in rounds for row in db.execute(query, [campaign, number])]
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def add_round(
    workspace: Workspace,
    campaign: int,
    number: int,
    kind: str,
    rows: pd.DataFrame,
    audience: int,
    representative: bool = False,
    sent: str | None = None,
    committed: str | None = None,
) -> None:
    rows = rows.assign(round=number).reindex(columns=list(COLUMNS)).astype(COLUMNS).sort_values("row")
    header = [campaign, number, kind, committed or campaigns.now(), sent, representative, audience]
    with workspace.write() as db:
        db.execute("INSERT INTO rounds VALUES (?, ?, ?, ?, ?, ?, ?, NULL, NULL, NULL, NULL, NULL)", header)
        db.conn.executemany(  # SQLite stores NaN as NULL
            f"INSERT INTO ledger VALUES ({campaign:d}{', ?' * len(COLUMNS)})",
            zip(*(rows[name].tolist() for name in COLUMNS), strict=True),
        )
        _sum_up(workspace, campaign, number, rows)


def remove_round(workspace: Workspace, campaign: int, number: int) -> None:
    with workspace.write() as db:
        db.execute("DELETE FROM rounds WHERE campaign = ? AND number = ?", [campaign, number])
        # The round's number may be used again, and an undo must not reach into its successor.
        for entry, data in undoable(workspace, campaign):
            before = unpack(data)
            kept = before[before["round"] != number]
            db.table("history").update((campaign, entry), {"undo": pack(kept) if len(kept) else None})


def set_sent(workspace: Workspace, campaign: int, number: int, sent: str | None) -> None:
    with workspace.write() as db:
        db.table("rounds").update((campaign, number), {"sent": sent})


def set_representative(workspace: Workspace, campaign: int, number: int, representative: bool) -> None:
    with workspace.write() as db:
        db.table("rounds").update((campaign, number), {"representative": representative})


def set_outcomes(workspace: Workspace, campaign: int, changes: pd.DataFrame) -> None:
    """`changes` holds round, row and outcome."""
    with workspace.write() as db:
        db.conn.executemany(
            f"UPDATE ledger SET outcome = ? WHERE campaign = {campaign:d} AND round = ? AND row = ?",
            zip(*(changes[name].tolist() for name in ("outcome", "round", "row")), strict=True),
        )
        for number in changes["round"].unique().tolist():
            _sum_up(workspace, campaign, number, read(workspace, campaign, [number]))


def can_undo(workspace: Workspace, campaign: int) -> bool:
    with workspace.read() as db:
        return db["history"].count_where("campaign = ? AND undo IS NOT NULL", [campaign]) > 0


def undo(workspace: Workspace, campaign: int) -> int:
    """Put back the outcomes that the latest upload replaced, and say how many."""
    with workspace.write() as db:
        entries = undoable(workspace, campaign)
        if not entries:
            raise InputError("There are no recorded results to undo.")
        before = unpack(entries[-1][1])
        set_outcomes(workspace, campaign, before)
        db.table("history").update((campaign, entries[-1][0]), {"undo": None})
    return len(before)


def undoable(workspace: Workspace, campaign: int) -> list[tuple[int, bytes]]:
    query = "SELECT id, undo FROM history WHERE campaign = ? AND undo IS NOT NULL ORDER BY id"
    return workspace.db.execute(query, [campaign]).fetchall()


def _sum_up(workspace: Workspace, campaign: int, number: int, rows: pd.DataFrame) -> None:
    known = rows.dropna(subset="outcome")
    summary = {
        "size": len(rows),
        "treated": int(rows["treated"].sum()),
        "pending": len(rows) - len(known),
        "arms_hash": digest(rows[["row", "treated", "probability", "audit"]].to_numpy(float)),
        "labels_hash": digest(known[["row", "treated", "probability", "outcome"]].to_numpy(float)),
    }
    workspace.db.table("rounds").update((campaign, number), summary)
