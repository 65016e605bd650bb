"""Write a whole campaign to one file, as a backup or to move it."""

import argparse
from pathlib import Path
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("campaign", help="its name")
    parser.add_argument("--out", type=Path, metavar="FILE", required=True, help="such as spring.liftplan")


def run(args: argparse.Namespace) -> dict[str, Any]:
    from engine import Campaign
    from engine.intake.lists import save_file

    data = Campaign.open(args.workspace, args.campaign).export()
    save_file(data, args.out, private=True)
    print(f"Wrote {args.out}. It holds your customers' data.")
    return {"written": str(args.out), "bytes": len(data)}
