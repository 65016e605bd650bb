"""What a campaign sends."""

from dataclasses import dataclass

from engine.design.checks import check_amount, check_name

MAX_OFFERS = 8
COSTS = ("contact_cost", "discount", "voucher")


@dataclass(frozen=True)
class Offer:
    """A discount or voucher goes to everyone who buys with the offer, even if they would have bought anyway."""

    name: str
    contact_cost: float = 0.0
    discount: float = 0.0  # per unit of outcome: money an order, or a share of revenue (0.1 for 10%)
    voucher: float = 0.0  # a fixed sum for each buyer, however much they spend

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", check_name(self.name, "offer"))
        for cost in COSTS:
            object.__setattr__(self, cost, check_amount(getattr(self, cost), cost))

    @property
    def free(self) -> bool:
        return not any(getattr(self, cost) for cost in COSTS)


SOLE_OFFER = Offer("Offer")  # of a campaign that names none
