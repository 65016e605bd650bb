"""The options that say how to read a file, and printing what was found. `new` and `record` share them."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.errors import InputError

if TYPE_CHECKING:
    from engine.intake import File

SPELLING = ("day_first", "year_first", "decimal", "encoding", "timezone")
FIELDS = ("yes", "control", "offer", "blank_is_zero", "match_on", "keep_first", *SPELLING)
FLAGS = {
    "year_first": "--year-first or --no-year-first",
    "day_first": "--day-first or --no-day-first",
    "roles": "--role COLUMN=ROLE",
    "overlap": "--overlap replace or --overlap add",
    "offer": "--control and --offer",
    "consent": "--consent COLUMN=YES,YES or --role COLUMN=category",
    "everyone": "--everyone or --no-everyone",
    "blank_is_zero": "--blank-is-zero or --no-blank-is-zero",
}


def add_file_options(parser: argparse.ArgumentParser, *files: str, results: bool = True) -> None:
    add = parser.add_argument_group("reading the files").add_argument
    which = f"; with several files, start with {' or '.join(f'{file}:' for file in files)}" if files else ""
    add("--role", action="append", default=[], metavar="COLUMN=ROLE", help=f"correct a guessed role{which}")
    add("--sheet", action="append", default=[], metavar="NAME", help=f"a sheet, or a file in a zip{which}")
    add("--yes", nargs="+", metavar="VALUE", help="the consent column's values that mean yes")
    add("--consent", action="append", default=[], metavar="COLUMN=YES,YES", help=f"the same, for any column{which}")
    add("--match-on", metavar="COLUMN", help="the customers' column that the other files refer to")
    add("--day-first", action=argparse.BooleanOptionalAction, help="whether 03/04/2026 is 3 April")
    add("--year-first", action=argparse.BooleanOptionalAction, help="whether 26-03-31 is in 2026")
    add("--encoding", metavar="NAME", help="of any file that is not Unicode, such as cp1250 (default: cp1252)")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, where a file leaves it open")
    add("--timezone", metavar="ZONE", help="of send dates and of times that name none, such as Europe/Berlin")
    if results:
        own = ", or a past campaign's column" if files else ""
        add("--outcome", metavar="NAME", help=f"what to measure in orders: bought (default), orders or revenue{own}")
        add("--window", type=int, metavar="DAYS", help="how long after a send orders count (default: 14)")


def describe_file(args: argparse.Namespace, path: Path, kind: str = "", files: tuple[str, ...] = ()) -> "File":
    """An option with no prefix belongs to the first of `files`."""
    from engine.intake import File

    def mine(values: list[str]) -> list[str]:
        bare = [value for value in values if value.partition(":")[0] not in files]
        return (bare if kind in ("", *files[:1]) else []) + [
            value.removeprefix(f"{kind}:") for value in values if kind and value.startswith(f"{kind}:")
        ]

    if wrong := [value for value in (*args.role, *args.consent) if "=" not in value]:
        raise InputError(f"Write --role as COLUMN=ROLE and --consent as COLUMN=YES,YES, not '{wrong[0]}'.")
    roles = {column: role for column, _, role in (value.rpartition("=") for value in mine(args.role))}
    fields: dict[str, Any] = {name: getattr(args, name, None) for name in FIELDS}
    answers = (value.rpartition("=") for value in mine(args.consent))
    fields["consent"] = {column: values.split(",") for column, _, values in answers} or None
    return File(path, roles, next(iter(mine(args.sheet)), None), **fields)


@contextmanager
def naming_options() -> Iterator[None]:
    """Add to a question the option that answers it."""
    from engine.tables.cells import Question

    try:
        yield
    except Question as question:
        flag = FLAGS.get(question.option, "--" + question.option.replace("_", "-"))
        raise InputError(f"{question} Use {flag}.") from None


def print_findings(report: dict[str, Any]) -> None:
    for match in report["matches"]:
        print(f"{match['file']}: {match['matched']:,} of {match['rows']:,} rows match a customer, by {match['on']}.")
    for entry in report["left_out"]:
        print(f"{entry['file']}: {entry['rows']:,} left out, from row {entry['first_row']} ({entry['reason']}).")
    for note in report["notes"]:
        print(note)
