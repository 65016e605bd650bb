"""The order exports that a campaign's results rest on, kept so that the next one can be merged with them."""

from typing import Any

import numpy as np
import pandas as pd

from engine.campaign import Campaign
from engine.campaign.snapshot import Snapshot
from engine.data.orders import Orders
from engine.data.windows import Period
from engine.errors import InputError
from engine.store import ledger
from engine.store.campaigns import Round
from engine.tables.cells import file_name

Upload = dict[str, Any]


def undoable(campaign: Campaign) -> list[int]:
    """The history entries of the recordings that still stand, oldest first."""
    with campaign.workspace.read():
        return [entry for entry, _ in ledger.undoable(campaign.workspace, campaign.id)]


def standing(campaign: Campaign) -> list[Upload]:
    """Undoing what an export recorded withdraws its orders too."""
    entries = set(undoable(campaign))
    return [upload for upload in campaign.notes.get("order_uploads", []) if entries.issuperset(upload["entries"])]


def describe(earlier: list[Upload], orders: Orders, period: Period, sends: list[Round]) -> Upload:
    """The note kept for an export, which is refused if it cannot be merged with the earlier ones."""
    name, numbered = file_name(orders.customers), orders.numbers is not None
    for upload in earlier:
        if orders.currency and upload["currency"] not in (None, orders.currency):
            raise InputError(
                f"{name} is in {orders.currency} and earlier orders in {upload['currency']}. Use one currency."
            )
        if upload["numbered"] != numbered:
            raise InputError(
                f"{name} has {'order numbers' if numbered else 'no order numbers'}, unlike the earlier exports, so an "
                "order in both would count twice. Export it as they were, or undo them."
            )
    return {
        "number": max([0, *(upload["number"] for upload in earlier)]) + 1,
        "period": [str(time) for time in period],
        "batches": [send.arms_hash for send in sends],  # only their customers' orders are kept
        "currency": orders.currency,
        "priced": orders.priced,
        "numbered": numbered,
        "reused": orders.reused,
    }


def add(now: Snapshot, earlier: list[Upload], upload: Upload, new: pd.DataFrame) -> pd.DataFrame:
    """The orders kept from earlier exports, and this one's."""
    new = new.assign(upload=upload["number"])
    if not earlier or (old := now.table("orders")) is None:
        return new
    return pd.concat([old[old.upload.isin([upload["number"] for upload in earlier])], new], ignore_index=True)


def periods(uploads: list[Upload], send: Round) -> list[Period]:
    texts = [upload["period"] for upload in uploads if send.arms_hash in upload["batches"]]
    return [(np.datetime64(first), np.datetime64(last)) for first, last in texts]


def merge(orders: pd.DataFrame, uploads: list[Upload]) -> pd.DataFrame:
    """Each order once, as the export that reaches furthest has it: that one knows of the latest refunds."""
    newest_last = sorted(uploads, key=lambda upload: (upload["period"][1], upload["number"]))
    rank = orders.upload.map({upload["number"]: rank for rank, upload in enumerate(newest_last)})
    # The number alone does not tell returns apart, nor the receipts of a till that uses its numbers again.
    when = orders.time.where((orders.value < 0) | any(upload["reused"] for upload in uploads))
    ranked = orders.assign(rank=rank, when=when)[rank.notna()].sort_values("rank", kind="stable")
    return ranked.drop_duplicates(["row", "key", "when"], keep="last")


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
