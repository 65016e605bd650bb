"""Writing a list of customers from the command line."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from dashboard.wording.formats import count
from engine.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from engine.campaign import Campaign


def add_list_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--column", help="name customers by this column, such as their e-mail, not by their id")
    parser.add_argument("--header", default="", help="the header that your sending tool expects")


def check_files(campaign: "Campaign", args: argparse.Namespace, *paths: Path | None) -> None:
    """Refuse now what would fail after a round has been committed. A path may be a table, as in db:shop/send."""
    import pandas as pd

    from engine import intake

    if args.column:
        names = {name.lower(): name for name in campaign.audience.details}
        if args.column.lower() not in names:
            known = ", ".join(names.values()) or "none"
            raise InputError(f"Customers cannot be named by '{args.column}'. The columns that can name them: {known}.")
    columns = pd.DataFrame(columns=[args.header.strip() or args.column or "customer_id"])
    intake.check_destinations(columns, *filter(None, paths))


def write(campaign: "Campaign", args: argparse.Namespace, path: Path | None, frame: "pd.DataFrame") -> None:
    from engine import intake
    from engine.data.exports import name_customers

    if path:
        table = name_customers(campaign.audience, frame, args.column, args.header)
        intake.save_list(table, path)
        missing = f" ({count(len(frame) - len(table))} more have no {args.column})" if len(table) < len(frame) else ""
        print(f"Wrote {count(len(table), 'customer')} to {path}{missing}.")
