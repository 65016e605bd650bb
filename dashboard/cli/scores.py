"""Write every customer's forecast lift, for each offer."""

import argparse
from pathlib import Path
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("campaign", help="its name")
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help=".csv, .xlsx or a table")


def run(args: argparse.Namespace) -> dict[str, Any]:
    import pandas as pd

    from dashboard.cli.lists import write_table
    from engine import Campaign
    from engine.campaign import sendable

    campaign = Campaign.open(args.workspace, args.campaign)
    offers = [offer.name for offer in campaign.status().design.offers]
    table = pd.concat([campaign.scores(offer).assign(offer=offer) for offer in offers], ignore_index=True)
    table["sendable"] = table.index.isin(sendable(campaign, table).index)  # someone will make a list of this
    return write_table(table if len(offers) > 1 else table.drop(columns="offer"), args.out)
