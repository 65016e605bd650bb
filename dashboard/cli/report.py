"""Print the verdict and, with --out, write the HTML report."""

import argparse
from pathlib import Path

from dashboard.cli import costs
from dashboard.wording.formats import lift, lift_unit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("campaign", help="its name")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a self-contained page with no customer ids")
    costs.add_cost_arguments(parser)


def run(args: argparse.Namespace) -> None:
    from dashboard.wording import answers
    from dashboard.wording.report import render
    from engine import Campaign

    campaign = Campaign.open(args.workspace, args.campaign)
    costs.keep_costs(campaign, args)
    evaluation = campaign.evaluate()
    print(*answers.verdict(evaluation), sep="\n")
    for name, estimate in {"Everyone": evaluation.effect, "The top 20%": evaluation.top(0.2)}.items():
        value, low, high = (lift(part, evaluation.binary) for part in (estimate.value, estimate.low, estimate.high))
        print(f"{name}: {value} {lift_unit(evaluation.binary)} (95% range {low} to {high})")
    print(evaluation.advice.reason)
    if args.out:
        args.out.write_text(render(campaign), encoding="utf-8")
        print(f"Wrote {args.out}.")
