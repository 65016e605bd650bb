"""The order exports that a campaign's results rest on, kept so that the next one can be merged with them."""

from typing import Any

import pandas as pd

from engine.campaign import Campaign
from engine.store import ledger


def undoable(campaign: Campaign) -> list[int]:
    """The history entries of the recordings that still stand, oldest first."""
    with campaign.workspace.read():
        return [entry for entry, _ in ledger._undoable(campaign.workspace, campaign.id)]


def standing(campaign: Campaign) -> list[dict[str, Any]]:
    """Undoing what an export recorded withdraws its orders too."""
    entries = set(undoable(campaign))
    return [upload for upload in campaign.notes.get("order_uploads", []) if entries.issuperset(upload["entries"])]


def merge(orders: pd.DataFrame, uploads: list[dict[str, Any]]) -> pd.DataFrame:
    """Each order once, as the export that reaches furthest has it: that one knows of the latest refunds."""
    newest_last = sorted(uploads, key=lambda upload: (upload["period"][1], upload["number"]))
    rank = orders.upload.map({upload["number"]: rank for rank, upload in enumerate(newest_last)})
    return orders.assign(rank=rank).sort_values("rank", kind="stable").drop_duplicates(["row", "key"], keep="last")


def can_undo(campaign: Campaign) -> bool:
    return campaign.can_undo() or bool(standing(campaign))


def undo(campaign: Campaign) -> None:
    """Take back the latest upload of results or orders, even one that only waited for the rest of its window."""
    with campaign.workspace.write():
        uploads = standing(campaign)
        if not uploads or uploads[-1]["after"] < max(undoable(campaign), default=0):
            campaign.undo()
            return
        for _ in uploads[-1]["entries"]:
            campaign.undo()
        campaign.keep(order_uploads=uploads[:-1])
