"""Write the recommended list, or a top share, for the campaign's customers or newer ones."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dashboard.cli import costs, lists, mapping
from engine.errors import InputError

if TYPE_CHECKING:
    from engine import Audience, Campaign

FILES = ("customers", "orders")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("campaign", help="its name")
    hint = "the list (.csv or .xlsx); {offer} in the name gives a list for each offer"
    add("--out", type=Path, metavar="FILE", required=True, help=hint)
    add("--share", type=float, help="such as 0.2 for the fifth with the highest lift (default: the recommended list)")
    add("--offer", dest="only", metavar="NAME", help="with --share and several offers: the one to rank by")
    add("--include-offered", action="store_true", help="let in customers who have already had an offer")
    add("--roll-out", type=float, metavar="SHARE", help="write the list to the ledger, holding this share of it out")
    add("--holdout", type=Path, metavar="FILE", help="with --roll-out: write who is held out")
    add("--customers", type=Path, metavar="FILE", help="make the list for these newer customers")
    add("--orders", type=Path, metavar="FILE", help="and for their orders")
    lists.add_list_arguments(parser)
    costs.add_cost_arguments(parser)
    mapping.add_file_options(parser, *FILES, results=False)


def run(args: argparse.Namespace) -> dict[str, Any]:
    from dashboard.wording import course as words
    from engine import Campaign

    campaign = Campaign.open(args.workspace, args.campaign)
    _check_options(args)
    newer = _newer(campaign, args)
    lists.check_files(campaign, args, args.out, args.holdout, newer)
    # A share of one offer for the campaign's own customers is ranked by lift, and any other list by profit.
    by_lift = args.share is not None and newer is None and (args.only or len(campaign.status().design.offers) == 1)
    facts: dict[str, Any] = {}
    costs.keep_costs(campaign, args)
    if not by_lift:
        best = campaign.recommend(newer, args.include_offered)
        course = best.course if args.share is None else best.at(args.share)
        if best.obstacle or not course.size:
            remedy = " Give --share for a list anyway." * (args.share is None and not best.obstacle)
            raise InputError(f"The verdict is: {best.verdict}. {best.reason}{remedy}")
        print(*words.in_lines(best, course), sep="\n")
        facts = best.facts(course)
    if args.roll_out is None:
        sends = campaign.target_list(args.share, args.only) if by_lift else course.sends
        sends = sends.assign(offer=args.only) if args.only else sends
        return facts | {"round": None, "written": lists.write(campaign, args, args.out, sends, newer)}
    number = campaign.roll_out(args.share, args.roll_out, args.only, args.include_offered)
    print(f"Committed the roll-out as round {number}.")
    return facts | {"round": number, "written": lists.write_round(campaign, args, number, args.out, args.holdout)}


def _check_options(args: argparse.Namespace) -> None:
    newer = args.customers or args.orders
    if args.holdout and args.roll_out is None:
        raise InputError("Only a roll-out has a hold-out. Add --roll-out 0.1 to hold a tenth out.")
    if args.only and (args.share is None or newer):
        raise InputError("--offer goes with --share, for the campaign's own customers. Otherwise each gets their best.")
    if newer and args.roll_out is not None:
        raise InputError("A roll-out goes to the campaign's own customers. Load these first, with new --refresh.")


def _newer(campaign: "Campaign", args: argparse.Namespace) -> "Audience | None":
    from engine import intake

    given = tuple(kind for kind in FILES if getattr(args, kind))
    files = {kind: mapping.describe_file(args, getattr(args, kind), kind, (*given, *FILES)) for kind in given}
    with mapping.naming_options():
        return intake.read_audience(campaign, files.get("customers"), files.get("orders")) if files else None
