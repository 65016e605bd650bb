"""Record a batch's results from a results file or an order export, or take in opt-outs."""

import argparse
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from dashboard.cli import opt_outs
from dashboard.cli.mapping import add_file_options, describe_file, naming_options, print_findings
from dashboard.wording.recording import upload_lines
from engine.errors import InputError

# An option that would be passed over is refused, since the user expects something of it.
USED_WITH = {
    ("preview",): ("results", "orders", "opt_outs"),
    ("sent", "from", "to", "outcome", "window", "overlap", "overwrite"): ("orders",),
    ("absent_is_zero", "guardrail"): ("results",),
    ("trust_holdout",): ("results", "orders"),
    ("round",): ("results", "sent", "close"),
    ("everyone",): ("opt_outs",),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("campaign", help="its name")
    one = parser.add_mutually_exclusive_group(required=True).add_argument
    one("--results", type=Path, metavar="FILE", help="one row a customer, with their result")
    one("--orders", type=Path, metavar="FILE", help="all orders since the send")
    one("--opt-outs", type=Path, metavar="FILE", help="customers who must not be contacted again")
    one("--close", choices=["zero", "unknown"], help="stop waiting for a round, counting the absent as this")
    one("--undo", action="store_true", help="take back the latest change to the results")
    one("--undo-opt-outs", action="store_true", help="take back the latest do-not-contact list")
    add = parser.add_argument
    add("--preview", action="store_true", help="say what the file would change, and change nothing")
    add("--everyone", action=argparse.BooleanOptionalAction, help="whether opt-outs marked as subscribed count too")
    add("--round", type=int, metavar="N", help="the round that --results, --sent or --close is for")
    add("--absent-is-zero", action="store_true", help="the results list every buyer of the round")
    add("--guardrail", action="append", default=[], metavar="NAME=COLUMN", help="a guardrail's column in the results")
    add("--sent", metavar="DATE", help="when the round, by default the latest, went out")
    add("--from", metavar="DATE", help="the first day that the order export covers")
    add("--to", metavar="DATE", help="the last day that it covers in full")
    add("--overlap", choices=["replace", "add"], help="for an export that shares only some orders with an earlier one")
    add("--overwrite", action="store_true", help="let the orders replace results that came from a file")
    add("--trust-holdout", action="store_true", help="the hold-out truly did nothing at all")
    add_file_options(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    from engine import Campaign, intake

    campaign = Campaign.open(args.workspace, args.campaign)
    _check_options(vars(args))
    if args.undo:
        print(f"Took back {(what := campaign.undo())}.")
        return {"undone": what}
    if args.undo_opt_outs:
        return opt_outs.undo(campaign)
    if args.close:
        print(f"Closed {(what := campaign.close(args.round, absent_is_zero=args.close == 'zero'))}.")
        return {"closed": what}
    file = describe_file(args, args.results or args.orders or args.opt_outs)
    with naming_options():
        if args.opt_outs:
            return opt_outs.run(campaign, file, args.preview, args.everyone)
        options = {"preview": args.preview, "trust_holdout": args.trust_holdout}
        if args.results:
            options |= {"round": args.round, "absent_is_zero": args.absent_is_zero, "guardrails": _guardrails(args)}
            report = intake.record(campaign, file, **options)
        else:
            sent = {campaign.status().round(args.round, "test", "rollout").number: args.sent} if args.sent else None
            options |= {name: getattr(args, name) for name in ("outcome", "window", "overlap", "overwrite")}
            report = intake.record_orders(campaign, file, period=(getattr(args, "from"), args.to), sent=sent, **options)
    _print(report, args.preview)
    return report


def _check_options(args: dict[str, Any]) -> None:
    def flags(names: Iterable[str], joiner: str) -> str:
        return joiner.join("--" + name.replace("_", "-") for name in names)

    given = {name for name, value in args.items() if value is not None and value is not False and value != []}
    for options, uses in USED_WITH.items():
        if (idle := [name for name in options if name in given]) and given.isdisjoint(uses):
            raise InputError(f"{flags(idle, ' and ')} {'is' if len(idle) == 1 else 'are'} for {flags(uses, ' or ')}.")


def _guardrails(args: argparse.Namespace) -> dict[str, str]:
    if wrong := [value for value in args.guardrail if "=" not in value]:
        raise InputError(f"Write --guardrail as NAME=COLUMN, not '{wrong[0]}'.")
    return dict(value.split("=", 1) for value in args.guardrail)


def _print(report: dict[str, Any], preview: bool) -> None:
    counts = f"{report['new']:,} new results and {report['corrected']:,} corrections; {report['pending']:,} pending."
    print("Would record" if preview else "Recorded", counts)
    for change in report["changes"] if preview else ():
        if change["before"] is not None:
            after = "pending" if change["outcome"] is None else f"{change['outcome']:g}"
            print(f"  {change['customer_id']}: {change['before']:g} -> {after}")
    for line in upload_lines(report):
        print(line)
    print_findings(report)
