"""Import a campaign that `export` wrote."""

import argparse
from pathlib import Path
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="the exported campaign")
    parser.add_argument("--name", help="default: the name that it had")


def run(args: argparse.Namespace) -> dict[str, Any]:
    from engine import Campaign

    name = Campaign.restore(args.workspace, args.file.read_bytes(), args.name).name
    print(f"Imported the campaign '{name}'.")
    return {"campaign": name}
