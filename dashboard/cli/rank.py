"""Write the target list: the best share of the audience, with or without a hold-out."""

import argparse
from pathlib import Path

from dashboard.cli import costs, lists
from dashboard.wording.formats import percent


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("campaign", help="its name")
    add("--out", type=Path, metavar="FILE", required=True, help="the list (.csv or .xlsx)")
    add("--share", type=float, help="such as 0.2 for the top fifth (default: what the verdict advises)")
    add("--roll-out", type=float, metavar="SHARE", help="write the list to the ledger, holding this share of it out")
    add("--holdout", type=Path, metavar="FILE", help="with --roll-out: write who is held out")
    lists.add_list_arguments(parser)
    costs.add_cost_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from engine import Campaign, InputError

    campaign = Campaign.open(args.workspace, args.campaign)
    lists.check_files(campaign, args, args.out, args.holdout)
    if args.holdout and args.roll_out is None:
        raise InputError("Only a roll-out has a hold-out. Add --roll-out 0.1 to hold a tenth out.")
    costs.keep_costs(campaign, args)
    share = args.share
    if share is None:
        decision = campaign.evaluate().decision
        if not (share := decision.share):
            raise InputError(f"The verdict is: {decision.verdict}. {decision.reason} Give --share for a list anyway.")
        print(f"The verdict is: {decision.verdict}, the top {percent(share)}.")
    if args.roll_out is None:
        return lists.write(campaign, args, args.out, campaign.target_list(share))
    number = campaign.roll_out(share, args.roll_out)
    print(f"Committed the roll-out as round {number}.")
    lists.write(campaign, args, args.out, campaign.send_list(number))
    return lists.write(campaign, args, args.holdout, campaign.holdout_list(number))
