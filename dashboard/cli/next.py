"""Show the next batch or, with --send, commit it and write its lists."""

import argparse
from pathlib import Path

from dashboard.cli import lists
from dashboard.wording.formats import count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("campaign", help="its name")
    add("--send", type=Path, metavar="FILE", help="commit the batch and write who gets the offer (.csv or .xlsx)")
    add("--holdout", type=Path, metavar="FILE", help="commit the batch and write who is held out")
    add("--sent", metavar="DATE", help="when the batch goes out, if not now; with --again, when it went")
    lists.add_list_arguments(parser)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--another", action="store_true", help="go on although the last batch has no results yet")
    which.add_argument("--again", action="store_true", help="write the last batch's lists again")
    which.add_argument("--cancel", action="store_true", help="take back the last batch, which was not sent")


def run(args: argparse.Namespace) -> None:
    from engine import Campaign, InputError

    campaign = Campaign.open(args.workspace, args.campaign)
    lists.check_files(campaign, args, args.send, args.holdout)
    last = next((r for r in reversed(campaign.status().rounds) if r.kind == "test"), None)
    if args.cancel:
        campaign.cancel(campaign.status().round(None, "test").number)
        return print("Cancelled the last batch. Its customers and budget are back.")
    if args.again:
        number = campaign.status().round(None, "test").number
        if args.sent:
            campaign.mark_sent(number, args.sent)
    elif last and last.pending == last.size and not args.another:
        # A scheduled job that runs twice must neither spend two rounds nor send one list twice.
        raise InputError(f"Round {last.number} has no results yet. Record them, or use --again, --another or --cancel.")
    else:
        batch = campaign.propose()
        offered = batch["treated"].sum()
        print(f"The next batch: {count(offered)} get the offer and {count(len(batch) - offered)} are held out.")
        if not (args.send or args.holdout):
            return print("Nothing is committed. Add --send FILE to commit it.")
        with campaign.workspace.write():
            number = campaign.commit(batch)
            if args.sent:
                campaign.mark_sent(number, args.sent)
        print(f"Committed round {number}.")
    lists.write(campaign, args, args.send, campaign.send_list(number))
    lists.write(campaign, args, args.holdout, campaign.holdout_list(number))
    return None
