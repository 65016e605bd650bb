"""What the offer earns and costs, from the command line."""

import argparse
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engine.campaign import Campaign

COSTS = {
    "margin": "what a buyer or order earns; for revenue, a share such as 0.3",
    "contact_cost": "the cost of sending one customer the offer",
    "discount": "what the offer gives away, in the margin's units",
    "voucher": "a fixed sum paid to each buyer with the offer",
    "cap": "the most that contacts and discounts may cost together",
}


def add_cost_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("money, kept with the campaign")
    for name, meaning in COSTS.items():
        group.add_argument(f"--{name.replace('_', '-')}", type=float, metavar="N", help=meaning)


def keep_costs(campaign: "Campaign", args: argparse.Namespace) -> None:
    if given := {name: value for name in COSTS if (value := getattr(args, name)) is not None}:
        campaign.set_money(None, **given)
