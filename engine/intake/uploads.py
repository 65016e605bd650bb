"""The order exports that a campaign's results rest on, kept so that the next one can be merged with them."""

import numpy as np
import pandas as pd

from engine.campaign import Campaign
from engine.campaign.snapshot import Snapshot
from engine.data.orders import Orders
from engine.data.windows import Period
from engine.errors import InputError
from engine.store.state import OrderUpload, Round
from engine.tables.cells import file_name


def describe(now: Snapshot, orders: Orders, period: Period) -> OrderUpload:
    """What is kept of an export, which is refused if it cannot be merged with the earlier ones."""
    name, numbered, earlier = file_name(orders.customers), orders.numbers is not None, now.state.orders.uploads
    for upload in earlier:
        if orders.currency and upload.currency not in (None, orders.currency):
            raise InputError(
                f"{name} is in {orders.currency} and earlier orders in {upload.currency}. Use one currency."
            )
        if upload.numbered != numbered:
            raise InputError(
                f"{name} has {'order numbers' if numbered else 'no order numbers'}, unlike the earlier exports, so an "
                "order in both would count twice. Export it as they were, or undo them."
            )
    return OrderUpload(
        number=max([0, *(upload.number for upload in earlier)]) + 1,
        period=(str(period[0]), str(period[1])),
        rounds=tuple(send.id for send in now.sends),
        currency=orders.currency,
        priced=orders.priced,
        numbered=numbered,
        reused=bool(orders.reused),
    )


def add(now: Snapshot, upload: OrderUpload, new: pd.DataFrame) -> pd.DataFrame:
    """The orders kept from earlier exports, and this one's."""
    new, log = new.assign(upload=upload.number), now.state.orders
    if log.table is None:
        return new
    old = now.table(log.table)
    return pd.concat([old[old.upload.isin([upload.number for upload in log.uploads])], new], ignore_index=True)


def periods(uploads: list[OrderUpload], send: Round) -> list[Period]:
    texts = [upload.period for upload in uploads if send.id in upload.rounds]
    return [(np.datetime64(first), np.datetime64(last)) for first, last in texts]


def merge(orders: pd.DataFrame, uploads: list[OrderUpload]) -> pd.DataFrame:
    """Each order once, as the export that reaches furthest has it: that one knows of the latest refunds."""
    newest_last = sorted(uploads, key=lambda upload: (upload.period[1], upload.number))
    rank = orders.upload.map({upload.number: rank for rank, upload in enumerate(newest_last)})
    # The number alone does not tell returns apart, nor the receipts of a till that uses its numbers again.
    when = orders.time.where((orders.value < 0) | any(upload.reused for upload in uploads))
    ranked = orders.assign(rank=rank, when=when)[rank.notna()].sort_values("rank", kind="stable")
    return ranked.drop_duplicates(["row", "key", "when"], keep="last")


def undo(campaign: Campaign) -> str:
    """Take back the latest upload of results or orders, even one that only waited for the rest of its window."""
    return campaign.undo()
