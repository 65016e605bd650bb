"""Writing a list of customers from the command line."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dashboard.wording.formats import count
from engine.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from engine import Audience, Campaign

EACH = "{offer}"  # in a path: a list for each offer


def add_list_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--column", help="name customers by this column, such as their e-mail, not by their id")
    parser.add_argument("--header", default="", help="the header that your sending tool expects")


def check_files(
    campaign: "Campaign",
    args: argparse.Namespace,
    send: Path | None,
    holdout: Path | None = None,
    newer: "Audience | None" = None,
) -> None:
    """Refuse now what would fail after a round has been committed. A path may be a table, as in db:shop/send."""
    import pandas as pd

    from engine import intake

    if args.column:
        names = {name.lower(): name for name in (newer or campaign.audience).details}
        if args.column.lower() not in names:
            known = ", ".join(names.values()) or "none"
            raise InputError(f"Customers cannot be named by '{args.column}'. The columns that can name them: {known}.")
    first = args.header.strip() or args.column or "customer_id"
    places = _places(campaign, send) if send else {}
    if holdout and EACH in str(holdout):
        raise InputError(f"All offers share one hold-out, so its name takes no {EACH}.")
    intake.check_destinations(pd.DataFrame(columns=[first]), *places.values(), *filter(None, [holdout]))


def write(
    campaign: "Campaign",
    args: argparse.Namespace,
    path: Path | None,
    frame: "pd.DataFrame",
    newer: "Audience | None" = None,
) -> dict[str, int]:
    """With several offers, the list has an offer column, unless the path asks for a list for each.

    Gives how many customers were written to each place.
    """
    from engine import intake
    from engine.data.exports import name_customers

    written, several = {}, "offer" in frame and len(campaign.status().design.offers) > 1
    for offer, place in _places(campaign, path).items() if path else ():
        rows = frame[frame["offer"] == offer] if several and offer else frame
        extra = ["offer"] if several and not offer else []
        table = name_customers(newer or campaign.audience, rows, args.column, args.header, extra)
        intake.save_list(table, place)
        missing = f" ({count(len(rows) - len(table))} more have no {args.column})" if len(table) < len(rows) else ""
        print(f"Wrote {count(len(table), 'customer')} to {place}{missing}.")
        written[str(place)] = len(table)
    return written


def write_table(table: "pd.DataFrame", place: Path) -> dict[str, Any]:
    from engine import intake

    intake.save_list(table, place)
    print(f"Wrote {count(len(table), 'row')} to {place}.")
    return {"written": {str(place): len(table)}, "columns": list(table)}


def write_round(
    campaign: "Campaign", args: argparse.Namespace, number: int, send: Path | None, holdout: Path | None
) -> dict[str, int]:
    written = write(campaign, args, send, campaign.send_list(number))
    return written | (write(campaign, args, holdout, campaign.holdout_list(number)) if holdout else {})


def _places(campaign: "Campaign", path: Path) -> dict[str | None, Path]:
    from engine.data.exports import file_labels

    if EACH not in str(path):
        return {None: path}
    labels = file_labels([offer.name for offer in campaign.status().design.offers])
    return {offer: Path(str(path).replace(EACH, label)) for offer, label in labels.items()}
