"""Do whatever is due: refresh customers and opt-outs, record closed windows, and write the next batch."""

import argparse
from typing import Any

from dashboard.cli import lists
from dashboard.wording.formats import count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("campaign", help="its name")
    hint = "once the test is over, send to the recommended list, holding this share of it out"
    parser.add_argument("--roll-out", type=float, metavar="SHARE", help=hint)
    group = parser.add_argument_group("remembered for later runs; '' forgets one")
    add = group.add_argument
    add("--send", metavar="FILE", help="where send lists go; {round} and {offer} in the name are filled in")
    add("--holdout", metavar="FILE", help="where hold-outs go")
    add("--orders", metavar="FILE", help="the orders that results come from (default: the order history)")
    add("--results", metavar="FILE", help="or else one row a customer, with their result")
    add("--opt-outs", metavar="FILE", action="append", help="repeat for all that are read (default: those loaded)")
    lists.add_list_arguments(group)
    parser.set_defaults(header=None)


def run(args: argparse.Namespace) -> dict[str, Any]:
    from dashboard.wording.programme import next_step
    from engine import Campaign, programme

    campaign = Campaign.open(args.workspace, args.campaign)
    routine = {name: getattr(args, name) for name in ("send", "holdout", "orders", "results", "column", "header")}
    done = programme.run(campaign, args.roll_out, args.opt_outs, **routine)
    if done.busy:
        print("Another run is at work on this campaign, so this one did nothing.")
        return vars(done)
    lines = [f"Refreshed: {count(done.refreshed['customers'], 'customer')}."] if done.refreshed else []
    lines += [f"{count(done.opted_out, 'more customer')} will not be contacted."] * (done.opted_out > 0)
    lines += [f"Recorded {count(done.recorded, 'result')}."] * (done.recorded > 0)
    lines += [f"Corrected {count(done.corrected, 'result')}."] * (done.corrected > 0)
    lines += [
        f"Round {done.round}: wrote {count(size, 'customer')} to {place}." for place, size in done.written.items()
    ]
    print(*(lines + done.notes or ["Nothing was due."]), sep="\n")
    print(f"Next: {next_step(programme.standing(campaign))}.")
    return vars(done)
