"""Show or change a campaign's design, and say what its budget can detect."""

import argparse
import math
from typing import Any

from dashboard.cli.design import add_design_arguments, design_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("campaign", help="its name")
    hint = "say what these budgets can detect too, changing nothing"
    parser.add_argument("--detect", type=int, nargs="+", default=[], metavar="BUDGET", help=hint)
    add_design_arguments(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    from dashboard.wording import plans
    from dashboard.wording.formats import count
    from dashboard.wording.terms import Terms
    from engine import Campaign, InputError

    if min(args.detect, default=2) < 2:
        raise InputError("A budget to try must be 2 or more.")
    campaign = Campaign.open(args.workspace, args.campaign)
    if changes := design_of(args, campaign.status().design):
        campaign.configure(**changes)
    now = campaign.status()
    design, terms = now.design, Terms(now.design)
    print("Offers:", ", ".join(offer.name for offer in design.offers))
    print("Outcome:", design.outcome or "settled by the first results")
    for title, parts in {"Guardrails": design.guardrails, "Who": design.who}.items():
        if parts:
            print(f"{title}:", "; ".join(map(str, parts)))
    if not now.has_audience:
        return {"design": design}
    outlook = campaign.outlook()
    print(plans.summary(now, outlook).replace("**", ""))
    powers = {budget: outlook.power(budget) for budget in dict.fromkeys([outlook.budget, *args.detect])}
    for budget, power in powers.items():
        cost = f", and costs {terms.total(power.cost)}" * (power.cost > 0)
        lift = f"a lift of {terms.lift(power.lift)} {terms.unit}" if math.isfinite(power.lift) else "no lift at all"
        print(f"A budget of {count(budget)} detects {lift}{cost}.")
    print(
        f"That is from a base of {outlook.mean:.3g} a customer. {outlook.expected.source.split('. ')[0].rstrip('.')}."
    )
    if outlook.suggested:
        print(f"A budget of {count(outlook.suggested.budget)} should earn the most over test and roll-out.")
    return {
        "design": design,
        "reach": campaign.reach(),
        "next_size": outlook.next_size,
        "expected": outlook.expected,
        "detects": [{"budget": budget, **power._asdict()} for budget, power in powers.items()],
        "suggested": outlook.suggested,
    }
