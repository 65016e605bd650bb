"""Create a campaign from a customer file, an order export or a past campaign, or refresh its customers."""

import argparse
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dashboard.cli.design import add_design_arguments, design_of
from dashboard.cli.mapping import add_file_options, describe_file, naming_options, print_findings
from engine.errors import InputError

if TYPE_CHECKING:
    from engine import Campaign

FILES = ("customers", "orders", "past")
OPTIONS = ("start", "adds", "preview", "past_date", "representative", "trust_totals", "outcome", "window")
ABOUT_CUSTOMERS = ("who", "rule", "budget")  # checked against the customers, so set once they are loaded


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("campaign", help="its name")
    add("--customers", type=Path, metavar="FILE", help="one row a customer")
    add("--orders", type=Path, metavar="FILE", help="one row an order or an order line")
    add("--exclude", type=Path, action="append", default=[], metavar="FILE", help="a do-not-contact list")
    add("--everyone", action=argparse.BooleanOptionalAction, help="whether it also excludes those marked as subscribed")
    add("--start", metavar="DATE", help="only earlier orders describe the customers (default: all in the file)")
    add("--keep-first", action="store_true", default=None, help="where an id repeats, keep its first row")
    add = parser.add_argument_group("newer files").add_argument
    add("--refresh", action="store_true", help="load the files into a campaign that exists")
    add("--adds", action="store_true", help="go on contacting customers whom the newer file lacks")
    add("--preview", action="store_true", help="say what the refresh would change, and change nothing")
    add("--undo-refresh", action="store_true", help="take back the latest refresh")
    add = parser.add_argument_group("a past campaign").add_argument
    add("--past", type=Path, metavar="FILE", help="an earlier randomised campaign")
    add("--past-date", metavar="DATE", help="when it was sent")
    add("--control", metavar="VALUE", help="its hold-out group")
    add("--offer", metavar="VALUE", help="study only this group; by default every other group is an offer")
    add("--blank-is-zero", action=argparse.BooleanOptionalAction, help="whether a blank result means none or unknown")
    add("--representative", action="store_true", help="it went to a random sample of these customers")
    add("--trust-totals", action="store_true", help="the customer file is older than it")
    add_design_arguments(parser)
    add_file_options(parser, *FILES)


def run(args: argparse.Namespace) -> dict[str, Any]:
    from engine import Campaign

    _check_options(args)
    if args.undo_refresh:
        print(f"Undid {(what := Campaign.open(args.workspace, args.campaign).undo_refresh())}.")
        return {"undone": what}
    if args.refresh:
        campaign = Campaign.open(args.workspace, args.campaign)
        design = design_of(args, campaign.status().design)
        # A refusal of the design or a list must not leave the customers refreshed.
        with campaign.workspace.write() if design or args.exclude else nullcontext():
            report = _load(
                campaign, args, design, {name: design[name] for name in design if name not in ABOUT_CUSTOMERS}
            )
    else:
        campaign = Campaign.create(args.workspace, args.campaign, **(design := design_of(args)))
        try:
            report = _load(campaign, args, design, {})
        except BaseException:
            campaign.delete()
            raise
    _print(campaign, report, args)
    return {"campaign": campaign.name, **report}


def _check_options(args: argparse.Namespace) -> None:
    """An option that would be passed over is refused, since the user expects something of it."""
    more = args.exclude or design_of(args) if args.preview or args.undo_refresh else None
    if (args.adds or args.preview) and not args.refresh:
        raise InputError("--adds and --preview are for --refresh.")
    if args.preview and more:
        raise InputError("--preview is for the files alone. Preview a do-not-contact list with `record --opt-outs`.")
    if args.undo_refresh and (more or any(getattr(args, kind) for kind in FILES)):
        raise InputError("Give --undo-refresh by itself.")


def _load(
    campaign: "Campaign", args: argparse.Namespace, design: dict[str, Any], first: dict[str, Any]
) -> dict[str, Any]:
    from engine import intake

    given = tuple(kind for kind in FILES if getattr(args, kind))
    files: dict = {kind: describe_file(args, getattr(args, kind), kind, (*given, *FILES)) for kind in given}
    options = {name: getattr(args, name) for name in OPTIONS}
    with naming_options():
        if first:
            campaign.configure(**first)
        report = intake.load(campaign, **files, **options)
        if args.preview:
            return report
        campaign.configure(**{name: design[name] for name in ABOUT_CUSTOMERS if name in design})
        for path in args.exclude:
            intake.exclude(campaign, path, args.everyone)
    return report | intake.summarise(campaign) | {"eligible": campaign.reach().eligible}


def _print(campaign: "Campaign", report: dict[str, Any], args: argparse.Namespace) -> None:
    from dashboard.wording.customers import change_lines, consent_lines, past_line

    lead = f"{campaign.name} would have" if args.preview else f"{campaign.name}:"
    print(f"{lead} {report['customers']:,} customers, of whom {report['contactable']:,} may be contacted.")
    if args.refresh:
        print(*change_lines(report["changes"]))
    if not args.preview:
        print(*consent_lines(report))
        if who := campaign.status().design.who:
            print(f"Eligible: {report['eligible']:,} ({' and '.join(map(str, who))}).")
        print("Features:", ", ".join(f"{f['name']} ({f['kind']})" for f in report["features"]) or "none")
        if report["details"]:
            print("For lists only:", ", ".join(report["details"]))
        if report["products"]:
            print(f"Purchases: {report['products']:,} products, bought by {report['buyers']:,} customers.")
        for past in report["past"]:
            print("Past campaign:", past_line(past))
    print_findings(report)
