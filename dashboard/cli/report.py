"""Print the recommendation and, with --out, write the HTML report."""

import argparse
import json
from pathlib import Path
from typing import Any

from dashboard.cli import costs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("campaign", help="its name")
    parser.add_argument("--out", type=Path, metavar="FILE", help="a self-contained page with no customer ids")
    costs.add_cost_arguments(parser)


def run(args: argparse.Namespace) -> dict[str, Any]:
    from dashboard.wording import course
    from dashboard.wording.formats import between
    from dashboard.wording.report import Report
    from dashboard.wording.terms import Terms
    from engine import Campaign

    campaign = Campaign.open(args.workspace, args.campaign)
    costs.keep_costs(campaign, args)
    report = Report.of(campaign)
    if args.out:
        args.out.write_text(report.html(), encoding="utf-8")
    best, terms = report.best, Terms(report.now.design)
    print(*course.in_lines(best), sep="\n")
    for evaluation in report.evaluations:
        offer = f", with '{evaluation.offer}'" * (len(report.evaluations) > 1)
        for name, lift in {"Everyone": evaluation.effect, "The top 20%": evaluation.top(0.2)}.items():
            print(f"{name}{offer}: {terms.lift(lift.value)} {terms.unit} (95% range {between(lift, terms.lift)})")
    if args.out:
        print(f"Wrote {args.out}.")
    tables = {name: getattr(best, name) for name in ("arms", "lifts", "guardrails", "alternatives", "checks")}
    facts = {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}  # NaN becomes null
    return best.facts() | facts | {"report": args.out and str(args.out)}
