"""Lists of customers as a sending tool wants them: named by the right column, in one list or in one for each offer."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from engine.campaign import Campaign
from engine.data.audience import Audience
from engine.data.exports import file_labels, name_customers
from engine.errors import InputError
from engine.intake.lists import Destination, check_destinations

EACH = "{offer}"  # in a destination: a list for each offer


class LaidOut(NamedTuple):
    table: pd.DataFrame
    unnamed: int  # customers left out for a blank in the naming column


def check_lists(
    campaign: Campaign,
    send: Destination | None,
    holdout: Destination | None,
    column: str | None,
    header: str,
    newer: Audience | None = None,
) -> None:
    """Refuse now what would fail after a round has been committed."""
    names = campaign.status().columns("details") if newer is None else list(newer.details)
    if column and column.lower() not in map(str.lower, names):
        known = ", ".join(names) or "none"
        raise InputError(f"Customers cannot be named by '{column}'. The columns that can name them: {known}.")
    if holdout and EACH in str(holdout):
        raise InputError(f"All offers share one hold-out, so its name takes no {EACH}.")
    places = [*(_places(campaign, send).values() if send else ()), *filter(None, [holdout])]
    check_destinations(pd.DataFrame(columns=[header.strip() or column or "customer_id"]), *places)


def lay_out(
    campaign: Campaign,
    frame: pd.DataFrame,
    destination: Destination,
    column: str | None,
    header: str,
    newer: Audience | None = None,
) -> dict[Path, LaidOut]:
    """By file or table. With several offers a list has an offer column, unless each offer gets a list of its own.

    `newer` holds the customers, if they are not the campaign's own.
    """
    lists, several = {}, "offer" in frame and len(campaign.status().design.offers) > 1
    for offer, place in _places(campaign, destination).items():
        rows = frame[frame["offer"] == offer] if several and offer else frame
        table = name_customers(
            newer or campaign.audience, rows, column, header, ["offer"] if several and not offer else []
        )
        lists[place] = LaidOut(table, len(rows) - len(table))
    return lists


def _places(campaign: Campaign, destination: Destination) -> dict[str | None, Path]:
    if EACH not in str(destination):
        return {None: Path(destination)}
    labels = file_labels([offer.name for offer in campaign.status().design.offers])
    return {offer: Path(str(destination).replace(EACH, label)) for offer, label in labels.items()}
