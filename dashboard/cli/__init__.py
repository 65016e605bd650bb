"""The `liftplan` command. Libraries load inside each command, so that help answers at once."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from dashboard.cli.output import print_json, run_as_json
from dashboard.cli.progress import show_progress
from dashboard.serving import workspace_path
from engine import __version__
from engine.errors import InputError

# Each is a module of dashboard.cli: its docstring is the help, with `add_arguments(parser)` and `run(args)`.
COMMANDS = (
    "new",
    "next",
    "record",
    "rank",
    "report",
    "run",
    "list",
    "plan",
    "scores",
    "ledger",
    "export",
    "restore",
    "bench",
)


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """The exit carries its reason, which a script gets as JSON."""
        try:
            super().error(message)
        except SystemExit as stop:
            raise stop from InputError(message)


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="liftplan",
        description="Test an offer on few customers and learn whom to send it to. Alone, it opens the dashboard.",
    )
    where = {"metavar": "DIR", "type": Path, "help": "where campaigns are kept (default: ~/.liftplan)"}
    parser.add_argument("--workspace", default=workspace_path(), **where)  # type: ignore[arg-type]
    as_json: dict[str, Any] = {"action": "store_true", "help": "print one JSON object in place of prose"}
    parser.add_argument("--json", **as_json)
    parser.add_argument("--port", type=int, metavar="N", help="the dashboard's port (default: 8501)")
    parser.add_argument("--address", help="listen here, not on 127.0.0.1; any other address needs a login")
    parser.add_argument("--demo", action="store_true", help="give each visitor a private, temporary workspace")
    parser.add_argument("--version", action="version", version=__version__)
    parser.set_defaults(run=serve)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"dashboard.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument("--workspace", default=argparse.SUPPRESS, **where)  # type: ignore[arg-type]
        command.add_argument("--json", default=argparse.SUPPRESS, **as_json)
        command.set_defaults(run=module.run)
    return parser


def serve(args: argparse.Namespace) -> None:
    if args.json:
        raise InputError("--json is for a command, as in: liftplan --json list")
    from streamlit.web.cli import main as streamlit

    os.environ["LIFTPLAN_WORKSPACE"] = str(args.workspace)
    if args.demo:
        os.environ["LIFTPLAN_DEMO"] = "1"
    options = {"server.port": args.port, "server.address": args.address}
    flags = [f"--{name}={value}" for name, value in options.items() if value is not None]
    streamlit(["run", str(Path(__file__).parents[1] / "app.py"), *flags])


def main(argv: Sequence[str] | None = None) -> int:
    try:
        args = build_parser().parse_args(argv)
    except SystemExit as stop:
        if stop.__cause__ and "--json" in (sys.argv if argv is None else argv):
            print_json({"error": str(stop.__cause__)})
        raise
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a scheduler's locale may be plain ASCII
    try:
        with show_progress():
            (run_as_json if args.json else args.run)(args)
    except (InputError, OSError) as error:
        reason = (
            f"'{error.filename}': {error.strerror}." if isinstance(error, OSError) and error.filename else str(error)
        )
        print(f"liftplan: {reason}", file=sys.stderr)
        if args.json:
            print_json({"error": reason})
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
