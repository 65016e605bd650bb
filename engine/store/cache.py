"""Results that can be recomputed, kept under a hash of everything they depend on."""

import os
import time
from typing import Any

from engine import __version__
from engine.store.packing import digest, pack, unpack
from engine.store.workspace import Workspace

DEFAULT_MEGABYTES = 2000
TOUCH_AFTER = 600  # seconds; noting every use would make each page view a write


def key(*inputs: Any) -> str:
    return digest(__version__, *inputs)


def get(workspace: Workspace, key: str) -> Any:
    """The value, or None if it is missing or damaged."""
    with workspace.read() as db:
        row = db.execute("SELECT used, value FROM cache WHERE key = ?", [key]).fetchone()
    if row is None:
        return None
    try:
        value = unpack(row[1])
    except Exception:  # whatever is wrong with it, the remedy is to compute it again
        return None
    if time.time() - row[0] > TOUCH_AFTER:
        with workspace.write() as db:
            db.execute("UPDATE cache SET used = ? WHERE key = ?", [time.time(), key])
    return value


def put(workspace: Workspace, key: str, value: Any, campaign: int | None = None) -> None:
    """Keep a value, which goes when its `campaign` does. Large, long-unused entries make room first."""
    data, now = pack(value), time.time()
    room = float(os.environ.get("LIFTPLAN_CACHE_MB", DEFAULT_MEGABYTES)) * 1e6 - len(data)
    with workspace.write() as db:
        db.execute(
            """DELETE FROM cache WHERE key = :key OR key IN (
                SELECT key FROM (SELECT key, sum(size) OVER (ORDER BY size * (:now - used), key) AS total FROM cache)
                WHERE total > :room)""",
            {"key": key, "now": now, "room": room},
        )
        if campaign is None or db["campaigns"].count_where("id = ?", [campaign]):
            db.execute("INSERT INTO cache VALUES (?, ?, ?, ?, ?)", [key, campaign, now, len(data), data])
