"""Record a batch's results from a results file or an order export, or take in opt-outs."""

import argparse
from pathlib import Path

from dashboard.commands.mapping import add_file_options, describe_file, naming_options, print_findings
from engine.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("campaign", help="its name")
    one = parser.add_mutually_exclusive_group(required=True).add_argument
    one("--results", type=Path, metavar="FILE", help="one row a customer, with their result")
    one("--orders", type=Path, metavar="FILE", help="all orders since the send")
    one("--opt-outs", type=Path, metavar="FILE", help="customers who must not be contacted again")
    one("--undo", action="store_true", help="take back the latest results or orders")
    add = parser.add_argument
    add("--preview", action="store_true", help="say what results or orders would change, and change nothing")
    add("--round", type=int, metavar="N", help="the round that the results, or --sent, are for")
    add("--absent-is-zero", action="store_true", help="the results list every buyer of the round")
    add("--sent", metavar="DATE", help="when the round, by default the latest, went out")
    add("--from", dest="first", metavar="DATE", help="the first day that the order export covers")
    add("--to", dest="last", metavar="DATE", help="the last day that it covers in full")
    add_file_options(parser)


def run(args: argparse.Namespace) -> None:
    from engine import Campaign, intake

    campaign = Campaign.open(args.workspace, args.campaign)
    if args.preview and not (args.results or args.orders):
        raise InputError("--preview is for --results and --orders.")
    if args.undo:
        intake.undo(campaign)
        print("The latest upload is undone.")
        return
    file = describe_file(args, args.results or args.orders or args.opt_outs)
    with naming_options():
        if args.opt_outs:
            report = intake.exclude(campaign, file)
            print(f"{report['listed']:,} on the list, of whom {report['matched']:,} are customers here.")
            print(
                "Opted out after assignment: {offer:,} with the offer, {holdout:,} held out.".format(
                    **report["opted_out"]
                )
            )
            return
        if args.results:
            report = intake.record(
                campaign, file, round=args.round, absent_is_zero=args.absent_is_zero, preview=args.preview
            )
        else:
            sent = {campaign.now().round(args.round, "test", "rollout").number: args.sent} if args.sent else None
            options = {"outcome": args.outcome, "window": args.window, "period": (args.first, args.last)}
            report = intake.record_orders(campaign, file, sent=sent, preview=args.preview, **options)
    verb = "Would record" if args.preview else "Recorded"
    print(
        f"{verb} {report['new']:,} new results and {report['corrected']:,} corrections; {report['pending']:,} pending."
    )
    for change in report["changes"] if args.preview else ():
        if change["before"] is not None:
            print(f"  {change['customer_id']}: {change['before']:g} -> {change['outcome']:g}")
    print_findings(report)
