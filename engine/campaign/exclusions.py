"""Do-not-contact lists."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from engine.campaign.snapshot import Snapshot, excluded
from engine.errors import InputError
from engine.store.files import save_table
from engine.store.state import ExclusionList


def exclude(before: Snapshot, values: Iterable[Any], column: str | None) -> int:
    if isinstance(values, pd.DataFrame):
        raise InputError("Give one column of ids or e-mails to exclude, not a whole table.")
    texts = pd.Series([values] if isinstance(values, str) else list(values)).dropna().convert_dtypes().astype(str)
    entries = pd.DataFrame({"column": column or "", "value": texts}).drop_duplicates()
    matches = int(excluded(before.audience, [entries]).sum())
    added = ExclusionList(save_table(before.folder, entries), len(entries))
    with before.locked() as now:
        entry = f"Added {len(entries):,} entries to the do-not-contact list, matching {matches:,} customers"
        now.save(entry, exclusions=(*now.state.exclusions, added))
    return matches


def undo(before: Snapshot) -> None:
    with before.locked() as now:
        if not now.state.exclusions:
            raise InputError("There is no do-not-contact list to take back.")
        *kept, last = now.state.exclusions
        now.save(f"Took the latest {last.size:,} entries off the do-not-contact list", exclusions=tuple(kept))
