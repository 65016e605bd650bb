"""What offers earn and cost, from the command line."""

import argparse
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.campaign import Campaign

AMOUNTS = {
    "margin": "what a buyer or order earns; for revenue, a share such as 0.3",
    "contact_cost": "the cost of sending one customer the offer",
    "discount": "what the offer gives away, in the margin's units",
    "voucher": "a fixed sum paid to each buyer with the offer",
    "cap": "the most that the recommended list may cost; 'none' lifts it",
    "currency": "such as EUR or £",
}


def amount(text: str) -> float | None:
    return None if text.lower() == "none" else float(text)


def add_cost_arguments(parser: argparse.ArgumentParser, which_offer: bool = True) -> None:
    add = parser.add_argument_group("money, kept with the campaign").add_argument
    for name, meaning in AMOUNTS.items():
        read: Any = {"currency": str, "cap": amount}.get(name, float)
        metavar = "TEXT" if read is str else "N"
        add(f"--{name.replace('_', '-')}", type=read, default=argparse.SUPPRESS, metavar=metavar, help=meaning)
    if which_offer:
        add("--costs-of", metavar="OFFER", help="with several offers: the one that these costs belong to")


def amounts_of(args: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(args, name) for name in AMOUNTS if name in args}


def keep_costs(campaign: "Campaign", args: argparse.Namespace) -> None:
    if amounts := amounts_of(args):
        campaign.set_money(args.costs_of, **amounts)
