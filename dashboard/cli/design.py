"""The options that declare a campaign's design. `new` and `plan` share them."""

import argparse
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from dashboard.cli.costs import add_cost_arguments, amounts_of
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.design.declared import Design

PLAIN = ("budget", "rounds", "seed", "model", "strategy", "audit_share", "weights", "holdout", "avoid_overlap")
LISTS = {"where": "who", "rule": "rule", "learn_from": "learn_from"}
Fields = dict[str, Callable[[str], Any]]
OFFER: Fields = {"contact-cost": float, "discount": float, "voucher": float}
OUTCOME: Fields = {"kind": str, "window": int, "better": str}
GUARDRAIL: Fields = OUTCOME | {"cost": float}


def add_design_arguments(parser: argparse.ArgumentParser) -> None:
    about = "An option that may be repeated gives the whole list, and '' empties it."
    add = parser.add_argument_group("the design", about).add_argument
    named: dict[str, Any] = {"nargs": "+", "metavar": ("NAME", "FIELD=VALUE")}
    add("--where", action="append", metavar="CONDITION", help="who is eligible, such as 'Age >= 30'; may be repeated")
    add("--test-offer", action="append", help=f"an offer, with any of {', '.join(OFFER)}; may be repeated", **named)
    hint = "the main outcome, with any of kind (yes/no, count, money), window (days), better (higher, lower)"
    add("--measure", help=hint, **named)
    add("--guardrail", action="append", help="as --measure, and a cost for each one; may be repeated", **named)
    add("--holdout", choices=["paired", "everyone"], help="as many as get each offer (default), or everyone else")
    add("--budget", type=int, metavar="N", help="customers to test; with --holdout everyone, offers to send")
    add("--rounds", type=int, metavar="N", help="batches to spread them over")
    add("--learn-from", action="append", metavar="CAMPAIGN", help="start from its results; may be repeated")
    hint = "leave out whoever awaits a result in another campaign's paired round"
    add("--avoid-overlap", action=argparse.BooleanOptionalAction, help=hint)
    add("--rule", action="append", metavar="CONDITION", help="whom you would send to unaided, for comparison")
    add = parser.add_argument_group("the method").add_argument
    add("--model", metavar="NAME", help="default: bayes")
    add("--strategy", metavar="NAME", help="default: optimal; random makes it a plain A/B test")
    add("--weights", type=float, nargs=3, metavar="N", help="of uncertainty, degree and distance")
    add("--audit-share", type=float, metavar="SHARE", help="the part of each round to draw uniformly")
    add("--seed", type=int, metavar="N", help="fixes every random choice")
    add_cost_arguments(parser, which_offer=False)


def design_of(args: argparse.Namespace, current: "Design | None" = None) -> dict[str, Any]:
    """Keywords for `Campaign.create`, or for `configure` given the `current` design: what is not stated is kept."""
    from engine.design.declared import Design
    from engine.design.offers import COSTS, Offer
    from engine.design.outcomes import Outcome

    current = current or Design()
    design = {name: value for name in PLAIN if (value := getattr(args, name)) is not None}
    design |= {name: list(filter(None, given)) for flag, name in LISTS.items() if (given := getattr(args, flag))}
    if args.test_offer:
        design["offers"] = [_named(Offer, words, OFFER, current.offers) for words in args.test_offer if any(words)]
    if args.measure:
        design["outcome"] = _named(Outcome, args.measure, OUTCOME, filter(None, [current.outcome]))
    if args.guardrail:
        rails = (words for words in args.guardrail if any(words))
        design["guardrails"] = [_named(Outcome, words, GUARDRAIL, current.guardrails) for words in rails]
    amounts = amounts_of(args)
    if costs := {name: amounts.pop(name) for name in COSTS if name in amounts}:
        offers = design.get("offers", current.offers)
        if len(offers) != 1:
            raise InputError("With several offers, give each its own costs, as in: --test-offer NAME contact-cost=0.1")
        design["offers"] = [replace(offers[0], **costs)]
    return design | amounts


def _named(kind: Any, words: list[str], fields: Fields, known: Iterable[Any]) -> Any:
    """`NAME field=value ...` as an offer or an outcome. One that is known by that name keeps its other fields."""
    name, values = words[0].strip(), {}
    for word in words[1:]:
        field, _, text = word.partition("=")
        try:
            values[field.replace("-", "_")] = fields[field.replace("_", "-")](text)
        except (KeyError, ValueError):
            raise InputError(
                f"'{word}' cannot follow '{name}'. Put a name with spaces in quotes, then write FIELD=VALUE "
                f"with plain numbers, for any of: {', '.join(fields)}."
            ) from None
    return replace(next((one for one in known if one.name == name), None) or kind(name), **values)
