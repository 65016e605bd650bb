"""Write the ledger: who was in which round and arm, with what chance, and what they did."""

import argparse
from pathlib import Path
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("campaign", help="its name")
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help=".csv, .xlsx or a table")
    parser.add_argument("--round", type=int, metavar="N", help="only this round, with why each customer was chosen")


def run(args: argparse.Namespace) -> dict[str, Any]:
    from dashboard.cli.lists import write_table
    from engine import Campaign

    return write_table(Campaign.open(args.workspace, args.campaign).ledger(args.round), args.out)
