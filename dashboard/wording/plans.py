"""A plan and a batch in a manager's words. `who` and `summary` are Markdown, and hold none of users' text."""

from collections.abc import Sequence
from typing import Any

from dashboard.wording.formats import count, joined, listed, percent
from dashboard.wording.terms import Terms
from engine.campaign import Outlook, Reach, Status
from engine.design.declared import Design


def who(now: Status, reach: Reach) -> str:
    everyone = reach.contactable == reach.customers
    pool = f"{count(reach.contactable, 'customer')}{'' if everyone else ' who may be contacted'}"
    return joined(
        f"**{count(reach.eligible)}** of the {pool}." if now.design.who else f"All **{pool}**.",
        now.sends and f"{count(reach.left)} can still be drawn.",
        now.design.who and "Conditions are checked again for each round and list.",
    )


def summary(now: Status, outlook: Outlook) -> str:
    design, size = now.design, outlook.next_size
    if not outlook.customers:
        return "Nobody is eligible, so there is nothing to test. Change the conditions, or add customers."
    among = f"of {count(outlook.customers, 'eligible customer')}"
    if outlook.budget <= outlook.customers:
        among += f" ({percent(outlook.budget / outlook.customers)})"
    else:  # some who were tested are no longer eligible
        among = "customers"
    verb = "Send an offer to" if design.holdout == "everyone" else "Test"
    text = f"{verb} **{count(outlook.budget)}** {among} in **{count(design.settings.rounds, 'round')}**."
    if not now.next_size:
        return f"{text} The plan is used up: raise the budget and the rounds to test more."
    if not size:
        return f"{text} Nobody is left to test: widen the conditions, or add customers."
    if outlook.budget < design.settings.budget:
        text += f" There are not enough of them for your budget of {count(design.settings.budget)}."
    if design.holdout == "everyone":
        return f"{text} The next batch sends {count(size, 'offer')}; everyone else is its hold-out."
    split = "about half get the offer" if len(design.offers) == 1 else "they are split among the offers and a hold-out"
    return f"{text} The next batch has {count(size, 'customer')}; {split}."


def arms(design: Design, sizes: Sequence[int], everyone: bool = False) -> str:
    """`sizes` are customers by arm, the hold-out first."""
    names = Terms(design).offers.values()
    parts = [f"{count(size)} get {name}" for name, size in zip(names, sizes[1:], strict=False) if size]
    return listed([*parts, f"{'the other ' if everyone else ''}{count(sizes[0])} are held out"])


def overlaps(found: Sequence[Any]) -> str:
    """Of `inspect()["overlaps"]`."""
    parts = listed(f"{count(one.customers)} in ‘{one.campaign}’" for one in found)
    return f"Some of them are also awaiting a result elsewhere: {parts}. Two offers at once blur both results."
