"""A campaign's own words and units: what it counts, in which currency, and what its rounds are called."""

from collections.abc import Callable
from dataclasses import dataclass

from dashboard.wording import formats
from engine.campaign import Status
from engine.design.declared import Design
from engine.design.outcomes import FROM_ORDERS, UNNAMED

NOUNS = {"yes/no": "buyers", "count": "orders", "money": "revenue"}
PER = {"buyers": "per buyer", "orders": "per order", "revenue": "% of revenue"}
MEASURES = {"bought": "Who buys", "orders": "Number of orders", "revenue": "Revenue"}  # what orders can give
KINDS = {"yes/no": "Yes or no", "count": "A count", "money": "Money"}


@dataclass(frozen=True)
class Terms:
    """All of it is plain text, and may hold users' own."""

    design: Design

    @property
    def offers(self) -> dict[str, str]:
        """Each offer as a sentence calls it, by name. A sole one needs no name."""
        offers = self.design.offers
        return {offer.name: f"‘{offer.name}’" if len(offers) > 1 else "the offer" for offer in offers}

    @property
    def kind(self) -> str:
        return self.design.kind or "yes/no"

    @property
    def binary(self) -> bool:
        return self.kind == "yes/no"

    @property
    def sales(self) -> bool:
        """Whether the outcome is buyers, orders or revenue, rather than something with a name of its own."""
        outcome = self.design.outcome
        return outcome is None or (outcome.sign > 0 and outcome.name.casefold() in (*FROM_ORDERS, UNNAMED))

    @property
    def noun(self) -> str:
        return NOUNS[self.kind] if self.sales or not self.design.outcome else f"‘{self.design.outcome.name}’"

    @property
    def extra(self) -> str:
        """What the offer adds in all, such as "extra buyers"."""
        return f"extra {self.noun}" if self.sales else f"change in {self.noun}"

    @property
    def unit(self) -> str:
        """Of a lift."""
        return f"{self.extra if self.sales else self.noun} per {'100 customers' if self.binary else 'customer'}"

    @property
    def per(self) -> str:
        """The unit of the margin and of a discount. A share is typed in percent."""
        return PER.get(self.noun) or (f"% of {self.noun}" if self.kind == "money" else f"per {self.noun}")

    @property
    def priced(self) -> bool:
        """Until a margin is entered, a "profit" is simply the improvement in the outcome."""
        return self.design.margin is not None

    @property
    def profit_name(self) -> str:
        if self.priced:
            return "Extra profit"
        return f"{'Extra' if self.design.money().sign > 0 else 'Fall in'} {self.noun}"

    def in_currency(self, label: str, escape: Callable[[str], str] = str) -> str:
        """The label of a field or an axis that holds money. The currency is users' text."""
        return f"{label} ({escape(formats.symbol(self.design.currency))})" if self.design.currency else label

    def lift(self, value: float) -> str:
        return self.money(value, signed=True) if self.kind == "money" else formats.lift(value, self.binary)

    def money(self, value: float, signed: bool = False, decimals: int | None = None) -> str:
        return formats.money(value, self.design.currency, signed, decimals)

    def total(self, value: float) -> str:
        """A sum of money, such as a list's spend."""
        return self.money(value, decimals=0)

    def profit(self, value: float, signed: bool = True) -> str:
        currency = self.design.currency if self.priced or self.kind == "money" else None
        return formats.money(value, currency, signed, decimals=0)


def round_name(now: Status, number: int, of: bool = False) -> str:
    """A round has one number everywhere: the ledger's, which counts roll-outs too.

    A roll-out, or a batch after one, is also given its place among its own kind. `of` adds how many the plan has.
    """
    if number <= 0:
        return f"Past campaign {1 - number}" if len(now.past) > 1 else "Past campaign"
    rolled = [r.number for r in now.rollouts]
    if number in rolled:
        return f"Roll-out {rolled.index(number) + 1} (round {number})"
    place = 1 + sum(r.number < number for r in now.tests)
    planned = f" of {now.design.settings.rounds}" if of else ""
    return f"Round {number}{planned}" if place == number else f"Batch {place}{planned} (round {number})"
