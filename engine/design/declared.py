"""Everything that a campaign declares, as one value."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, get_args

from engine.design.checks import check_amount, check_name
from engine.design.money import Money
from engine.design.offers import COSTS, MAX_OFFERS, SOLE_OFFER, Offer
from engine.design.outcomes import OPTED_OUT, WINDOW, Kind, Outcome
from engine.design.settings import Settings
from engine.design.who import Condition, conditions
from engine.errors import InputError

Holdout = Literal["paired", "everyone"]
MAX_GUARDRAILS = 12
# A results table names its columns after the outcomes, and the ledger adds its own.
RESERVED = {"customer_id", "round", "row", "arm", "treated", "offer", "probability", "chance", "audit", "outcome"}


@dataclass(frozen=True)
class Design:
    offers: tuple[Offer, ...] = (SOLE_OFFER,)
    outcome: Outcome | None = None  # None until it is declared, or settled by the first results
    guardrails: tuple[Outcome, ...] = ()
    who: tuple[Condition, ...] = ()  # all must hold
    holdout: Holdout = "paired"  # or "everyone" who could have been drawn and was not
    margin: float | None = None  # per unit of the outcome
    cap: float | None = None  # on the recommended list's expected spend
    currency: str | None = None
    rule: tuple[Condition, ...] = ()  # whom the manager would send to unaided
    settings: Settings = Settings()
    priced_for: Kind | None = None  # while the kind is open again after an undo: the one that the prices were for

    def changed(self, **changes: Any) -> "Design":
        """This design with checked changes to any of its parts or settings."""
        own = {part.name for part in fields(self)} - {"settings", "priced_for"}
        settings = self.settings.changed(**{name: value for name, value in changes.items() if name not in own})
        parts = {name: _checked(name, value) for name, value in changes.items() if name in own}
        new = replace(self, **parts, settings=settings)
        if "outcome" in parts and self._changes_unit(new.outcome):
            new = replace(new, **self._without_unit_prices() | parts)  # prices that come with it are in its unit
        reopened = new.kind is None and new.margin is not None and "margin" not in parts
        new = replace(new, priced_for=self._unit if reopened else None)
        names = [outcome.name.casefold() for outcome in (new.outcome, *new.guardrails) if outcome]
        if len(set(names)) < len(names):
            raise InputError("The main outcome and each guardrail need names of their own.")
        if settings.budget < (least := (len(new.offers) + 1) * settings.rounds):
            raise InputError(
                f"Each round needs a customer for every offer and the hold-out, so {settings.rounds} rounds take a "
                f"budget of at least {least}. Raise the budget or use fewer rounds."
            )
        return new

    @property
    def keywords(self) -> dict[str, Any]:
        """What `changed` takes to make this design."""
        parts = {name: part for name, part in vars(self).items() if name not in ("settings", "priced_for")}
        return parts | vars(self.settings)

    def priced(self, offer: str | None = None, **amounts: Any) -> "Design":
        """This design with another margin, cap or currency, or other costs for one offer."""
        if unknown := amounts.keys() - (known := ("margin", *COSTS, "cap", "currency")):
            raise InputError(f"There is no amount called '{unknown.pop()}'. Choose from: {', '.join(known)}.")
        offers, costs = list(self.offers), {name: amounts.pop(name) for name in COSTS if name in amounts}
        if costs or offer is not None:
            offers[self.place(offer)] = replace(offers[self.place(offer)], **costs)
        return self.changed(offers=offers, **amounts)

    def place(self, offer: str | None) -> int:
        """An offer's position. A sole offer need not be named."""
        names = [known.name for known in self.offers]
        if offer in names or (offer is None and len(names) == 1):
            return names.index(offer or names[0])
        problem = "Say which offer is meant" if offer is None else f"There is no offer called '{offer}'"
        raise InputError(f"{problem}. This campaign has: {', '.join(names)}.")

    def money(self, place: int = 0) -> Money:
        costs = (getattr(self.offers[place], cost) for cost in COSTS)
        return Money(self.margin or 1.0, *costs, cap=self.cap, sign=self.outcome.sign if self.outcome else 1)  # type: ignore[misc]

    @property
    def main(self) -> str | None:
        """The main outcome's name."""
        return self.outcome.name if self.outcome else None

    @property
    def kind(self) -> str | None:
        return self.outcome.kind if self.outcome else None

    @property
    def window(self) -> int:
        return self.outcome.window if self.outcome else WINDOW

    @property
    def needs_margin(self) -> bool:
        """Whether there are costs but nothing to weigh them against."""
        costly = not all(offer.free for offer in self.offers) or any(rail.cost for rail in self.guardrails)
        return costly and self.margin is None

    @property
    def opt_outs(self) -> Outcome | None:
        """The guardrail that opt-outs fill, however they come in: a declared one that means them, or one of its own."""
        if declared := [rail for rail in self.guardrails if rail.is_opt_out or rail.name == OPTED_OUT]:
            rail = max(declared, key=lambda rail: rail.cost)
            return replace(rail, kind=rail.kind or "yes/no")
        taken = self.outcome and self.outcome.name == OPTED_OUT
        return None if taken else Outcome(OPTED_OUT, "yes/no", self.window, "lower")

    @property
    def watched(self) -> tuple[Outcome, ...]:
        """The guardrails, with opt-outs among them."""
        return tuple({rail.name: rail for rail in (*self.guardrails, self.opt_outs) if rail}.values())

    @property
    def _unit(self) -> Kind | None:
        return self.outcome and self.outcome.kind or self.priced_for

    def _changes_unit(self, outcome: Outcome | None) -> bool:
        """A margin of 20 a buyer is not 2,000% of revenue, nor the other way round."""
        if outcome is None or outcome.kind is None:
            return False
        if self._unit is None:
            return outcome.kind == "money" and (self.margin or 0) > 1
        return (self._unit == "money") != (outcome.kind == "money")

    def _without_unit_prices(self) -> dict[str, Any]:
        """The margin and offers that still hold in another unit. A discount for each buyer becomes a voucher."""
        per_buyer = self._unit == "yes/no"
        offers = (replace(o, discount=0.0, voucher=o.voucher + per_buyer * o.discount) for o in self.offers)
        return {"margin": None, "offers": tuple(offers)}


def _checked(name: str, value: Any) -> Any:
    if name in ("who", "rule"):
        return conditions(value)
    if name == "offers":
        return _offers(value)
    if name == "guardrails":
        rails = tuple(_outcome(rail, "lower") for rail in _several(value, Outcome))
        if len(rails) > MAX_GUARDRAILS or RESERVED & {rail.name for rail in rails}:
            raise InputError(f"Give at most {MAX_GUARDRAILS} guardrails, none called {', '.join(sorted(RESERVED))}.")
        return rails
    if name == "holdout":
        if value not in get_args(Holdout):
            raise InputError(f"The hold-out is 'paired' or 'everyone', not {value!r}.")
        return value
    if value is None:
        return None
    if name == "outcome":
        return _outcome(_several([value], Outcome)[0], "higher")
    if name == "currency":
        return check_name(value, "currency")
    if name == "margin" and value == 0:
        raise InputError("The margin must be above zero, or no offer could ever pay.")
    return check_amount(value, name)


def _offers(given: Any) -> tuple[Offer, ...]:
    offers = tuple(_several(given, Offer))
    if not 1 <= len(offers) <= MAX_OFFERS:
        raise InputError(f"A campaign has 1 to {MAX_OFFERS} offers, not {len(offers)}.")
    if len({offer.name.casefold() for offer in offers}) < len(offers):
        raise InputError("Each offer needs a name of its own.")
    return offers


def _outcome(outcome: Outcome, better: Any) -> Outcome:
    return replace(outcome, better=outcome.better or better)


def _several(given: Any, kind: type) -> list[Any]:
    """A bare name will do for each."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given] * (given is not None)
    if wrong := [item for item in items if not isinstance(item, kind | str)]:
        raise InputError(f"{wrong[0]!r} is not an {kind.__name__}. Write it like {kind.__name__}('name').")
    return [kind(item) if isinstance(item, str) else item for item in items]
