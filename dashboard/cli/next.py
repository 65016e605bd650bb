"""Show the next batch or, with --send, commit it and write its lists."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dashboard.cli import lists
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.campaign import Campaign, Status

Batch = tuple[int | None, tuple[int, ...], list[Any]]  # its round if committed, its arms' sizes, and any overlaps


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("campaign", help="its name")
    hint = "commit the batch and write who gets an offer (.csv or .xlsx); {offer} in the name gives a list for each"
    add("--send", type=Path, metavar="FILE", help=hint)
    add("--holdout", type=Path, metavar="FILE", help="commit the batch and write who is held out")
    add("--sent", metavar="DATE", help="when the batch goes out, if not now; with --again, when it went")
    lists.add_list_arguments(parser)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--another", action="store_true", help="go on although the last batch has no results yet")
    which.add_argument("--again", action="store_true", help="write the last batch's lists again")
    which.add_argument("--cancel", action="store_true", help="take back the last batch, which was not sent")


def run(args: argparse.Namespace) -> dict[str, Any]:
    from engine import Campaign

    campaign = Campaign.open(args.workspace, args.campaign)
    lists.check_files(campaign, args, args.send, args.holdout)
    now = campaign.status()
    if args.cancel:
        campaign.cancel(cancelled := now.round(None, "test").number)
        print("Cancelled the last batch. Its customers and budget are back.")
        return {"cancelled": cancelled}
    number, sizes, overlaps = (_last_batch if args.again else _next_batch)(campaign, now, args)
    return {
        "round": number,
        "offers": {offer.name: int(size) for offer, size in zip(now.design.offers, sizes[1:], strict=False)},
        "holdout": int(sizes[0]),
        "overlaps": [overlap._asdict() for overlap in overlaps],
        "written": lists.write_round(campaign, args, number, args.send, args.holdout) if number else {},
    }


def _last_batch(campaign: "Campaign", now: "Status", args: argparse.Namespace) -> Batch:
    last = now.round(None, "test")
    for note in campaign.mark_sent(last.number, args.sent) if args.sent else ():
        print(note)
    return last.number, last.sizes, []


def _next_batch(campaign: "Campaign", now: "Status", args: argparse.Namespace) -> Batch:
    from dashboard.wording import plans
    from engine import programme
    from engine.campaign import as_of

    if now.tests and now.tests[-1].waiting and not args.another:
        # A scheduled job that runs twice must neither spend two rounds nor send one list twice.
        last = now.tests[-1].number
        raise InputError(f"Round {last} has no results yet. Record them, or use --again, --another or --cancel.")
    batch, seen = campaign.propose(), campaign.inspect()
    sizes, overlaps = seen["sizes"], seen["overlaps"]
    print(f"The next batch: {plans.arms(now.design, sizes, now.design.holdout == 'everyone')}.")
    if overlaps:
        remedy = " `plan --avoid-overlap` leaves out those of a paired test." * any(o.paired for o in overlaps)
        print(plans.overlaps(overlaps) + remedy)
    if not (args.send or args.holdout):
        print("Nothing is committed. Add --send FILE to commit it.")
        return None, sizes, overlaps
    with campaign.workspace.write():
        number = as_of(campaign, now).commit(batch)
        programme.remember(campaign, send=args.send, holdout=args.holdout, column=args.column or "", header=args.header)
        if args.sent:
            campaign.mark_sent(number, args.sent)
    print(f"Committed round {number}.")
    return number, sizes, overlaps
