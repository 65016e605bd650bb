"""List the campaigns: offers sent, forecast and measured profit, and what is due next."""

import argparse
from typing import Any


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("campaign", nargs="?", help="only this one, with its rounds")


def run(args: argparse.Namespace) -> dict[str, Any]:
    from dashboard.wording import programme as wording
    from engine import Campaign, Workspace, programme

    one = Campaign.open(args.workspace, args.campaign) if args.campaign else None
    standings = [programme.standing(c) for c in ([one] if one else Campaign.all(Workspace(args.workspace)).values())]
    lines = []
    for standing in standings:
        now, currency = standing.status, standing.status.design.currency
        figures = wording.figures(standing.offers_sent, standing.forecast, standing.measured, currency)
        print(f"{now.name}: {'; '.join(figures)}. {wording.next_step(standing)}.")
        facts = {"name": now.name, "results": now.results, "pending": now.pending, "currency": currency}
        lines.append(facts | {part: value for part, value in vars(standing).items() if part != "status"})
    if one:
        print(one.rounds().to_string(index=False) if standings[0].status.rounds else "It has no rounds yet.")
        return {"campaigns": lines, "rounds": one.rounds()}
    totals = programme.totals(standings)
    for total in totals if len(standings) > 1 else ():
        print(
            f"In all: {'; '.join(wording.figures(total.offers_sent, total.forecast, total.measured, total.currency))}."
        )
    if not standings:
        print("There are no campaigns yet. Create one with: liftplan new")
    return {"campaigns": lines, "totals": totals}
