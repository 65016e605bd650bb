"""Writing a list of customers from the command line."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dashboard.wording.formats import count

if TYPE_CHECKING:
    import pandas as pd

    from engine import Audience, Campaign


def add_list_arguments(parser: argparse._ActionsContainer) -> None:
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
    from engine.intake.layouts import check_lists

    check_lists(campaign, send, holdout, args.column, args.header, newer)


def write(
    campaign: "Campaign",
    args: argparse.Namespace,
    path: Path | None,
    frame: "pd.DataFrame",
    newer: "Audience | None" = None,
) -> dict[str, int]:
    """Gives how many customers were written to each place."""
    from engine import intake
    from engine.intake.layouts import lay_out

    lists = lay_out(campaign, frame, path, args.column, args.header, newer) if path else {}
    for place, (table, unnamed) in lists.items():
        intake.save_list(table, place)
        missing = f" ({count(unnamed)} more have no {args.column})" if unnamed else ""
        print(f"Wrote {count(len(table), 'customer')} to {place}{missing}.")
    return {str(place): len(table) for place, (table, _) in lists.items()}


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
