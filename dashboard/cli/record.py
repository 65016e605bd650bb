"""Record a batch's results from a results file or an order export, or take in opt-outs."""

import argparse
from pathlib import Path
from typing import Any

from dashboard.cli import opt_outs
from dashboard.cli.mapping import add_file_options, describe_file, naming_options, print_findings
from engine.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("campaign", help="its name")
    one = parser.add_mutually_exclusive_group(required=True).add_argument
    one("--results", type=Path, metavar="FILE", help="one row a customer, with their result")
    one("--orders", type=Path, metavar="FILE", help="all orders since the send")
    one("--opt-outs", type=Path, metavar="FILE", help="customers who must not be contacted again")
    one("--undo", action="store_true", help="take back the latest results or orders")
    one("--undo-opt-outs", action="store_true", help="take back the latest do-not-contact list")
    add = parser.add_argument
    add("--preview", action="store_true", help="say what the file would change, and change nothing")
    add("--everyone", action=argparse.BooleanOptionalAction, help="whether opt-outs marked as subscribed count too")
    add("--round", type=int, metavar="N", help="the round that the results, or --sent, are for")
    add("--absent-is-zero", action="store_true", help="the results list every buyer of the round")
    add("--sent", metavar="DATE", help="when the round, by default the latest, went out")
    add("--from", dest="first", metavar="DATE", help="the first day that the order export covers")
    add("--to", dest="last", metavar="DATE", help="the last day that it covers in full")
    add_file_options(parser)


def run(args: argparse.Namespace) -> dict[str, Any] | None:
    from engine import Campaign, intake

    campaign = Campaign.open(args.workspace, args.campaign)
    _check_options(args)
    if args.undo:
        intake.undo(campaign)
        return print("The latest upload is undone.")
    if args.undo_opt_outs:
        return opt_outs.undo(campaign)
    file = describe_file(args, args.results or args.orders or args.opt_outs)
    with naming_options():
        if args.opt_outs:
            return opt_outs.run(campaign, file, args.preview, args.everyone)
        if args.results:
            options = {"round": args.round, "absent_is_zero": args.absent_is_zero}
            return _print_changes(intake.record(campaign, file, preview=args.preview, **options), args.preview)
        sent = {campaign.status().round(args.round, "test", "rollout").number: args.sent} if args.sent else None
        options = {"outcome": args.outcome, "window": args.window, "period": (args.first, args.last), "sent": sent}
        return _print_changes(intake.record_orders(campaign, file, preview=args.preview, **options), args.preview)


def _check_options(args: argparse.Namespace) -> None:
    """An option that would be passed over is refused, since the user expects something of it."""
    if args.preview and not (args.results or args.orders or args.opt_outs):
        raise InputError("--preview is for --results, --orders and --opt-outs.")
    if not args.orders and any((args.sent, args.first, args.last, args.outcome, args.window)):
        raise InputError("--sent, --from, --to, --outcome and --window are for --orders.")
    if args.absent_is_zero and not args.results:
        raise InputError("--absent-is-zero is for --results. For orders, state the export's days with --from and --to.")
    if args.round is not None and not (args.results or args.sent):
        raise InputError("--round is for --results and --sent. Orders are used for every round that they cover.")


def _print_changes(report: dict[str, Any], preview: bool) -> None:
    counts = f"{report['new']:,} new results and {report['corrected']:,} corrections; {report['pending']:,} pending."
    print("Would record" if preview else "Recorded", counts)
    for change in report["changes"] if preview else ():
        if change["before"] is not None:
            print(f"  {change['customer_id']}: {change['before']:g} -> {change['outcome']:g}")
    print_findings(report)
