"""Create a campaign from a customer file, an order export or a past campaign, or refresh its customers."""

import argparse
from contextlib import nullcontext
from pathlib import Path

from dashboard.cli.mapping import add_file_options, describe_file, naming_options, print_findings

FILES = ("customers", "orders", "past")
SETTINGS = ("budget", "rounds", "seed", "model", "strategy")
OPTIONS = ("start", "past_date", "representative", "trust_totals", "outcome", "window")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("campaign", help="its name")
    add("--customers", type=Path, metavar="FILE", help="one row a customer")
    add("--orders", type=Path, metavar="FILE", help="one row an order or an order line")
    add("--past", type=Path, metavar="FILE", help="an earlier randomised campaign")
    add("--exclude", type=Path, action="append", default=[], metavar="FILE", help="a do-not-contact list")
    add("--refresh", action="store_true", help="load the files into a campaign that exists")
    add("--budget", type=int, metavar="N", help="customers to test, hold-out included")
    add("--rounds", type=int, metavar="N", help="batches to spread them over")
    add("--seed", type=int, metavar="N", help="fixes every random choice")
    add("--model", metavar="NAME", help="default: bayes")
    add("--strategy", metavar="NAME", help="default: optimal")
    add("--start", metavar="DATE", help="only earlier orders describe the customers (default: all in the file)")
    add("--past-date", metavar="DATE", help="when the past campaign was sent")
    add("--control", metavar="VALUE", help="the past campaign's hold-out group")
    add("--offer", metavar="VALUE", help="the one offer to study; other groups are left out")
    add("--representative", action="store_true", help="the past campaign went to a random sample of these customers")
    add("--trust-totals", action="store_true", help="the customer file is older than the past campaign")
    add("--keep-first", action="store_true", default=None, help="where an id repeats, keep its first row")
    add_file_options(parser, *FILES)


def run(args: argparse.Namespace) -> None:
    from engine import Campaign, intake

    given = tuple(kind for kind in FILES if getattr(args, kind))
    files: dict = {kind: describe_file(args, getattr(args, kind), kind, (*given, *FILES)) for kind in given}
    settings, options = ({n: v for n in names if (v := getattr(args, n)) is not None} for names in (SETTINGS, OPTIONS))
    if args.refresh:
        campaign = Campaign.open(args.workspace, args.campaign)
        campaign.settings.changed(**settings)
    else:
        campaign = Campaign.create(args.workspace, args.campaign, **settings)
    # A refusal of the settings or lists must not leave the customers refreshed; a new campaign is simply deleted.
    together = campaign.workspace.write() if args.refresh and (settings or args.exclude) else nullcontext()
    try:
        with naming_options(), together:
            report = intake.load(campaign, **files, **options)
            campaign.configure(**settings)  # loading cuts a budget to fit; one that was asked for is refused instead
            for path in args.exclude:
                report |= intake.exclude(campaign, path)
    except BaseException:
        if not args.refresh:
            campaign.delete()
        raise
    print(f"{campaign.name}: {report['customers']:,} customers, of whom {report['contactable']:,} may be contacted.")
    print("Features:", ", ".join(f"{f['name']} ({f['kind']})" for f in report["features"]) or "none")
    if report["details"]:
        print("For lists only:", ", ".join(report["details"]))
    if report["products"]:
        print(f"Purchases: {report['products']:,} products, bought by {report['buyers']:,} customers.")
    for past in campaign.rounds().query("kind == 'past'").itertuples():
        print(f"Past campaign: {past.treated:,} got the offer and {past.size - past.treated:,} were held out.")
    print_findings(report)
