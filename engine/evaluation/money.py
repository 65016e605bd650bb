"""What an offer earns and costs."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import TypeVar

import numpy as np

from engine.errors import InputError

Amount = TypeVar("Amount", float, np.ndarray)


@dataclass(frozen=True)
class Money:
    """`margin` and `discount` are per unit of outcome: money an order, or a share of revenue (0.3 for 30%).

    The defaults count the outcome itself, with an offer that is free.
    """

    margin: float = 1.0  # before the discount
    contact_cost: float = 0.0
    discount: float = 0.0  # paid to everyone who buys with the offer, even if they would have bought anyway
    voucher: float = 0.0  # likewise, but a fixed sum for each buyer however much they spend
    cap: float | None = None  # the most that contacts, discounts and vouchers may cost together

    def __post_init__(self) -> None:
        for name, amount in vars(self).items():
            if (name, amount) != ("cap", None) and not (isinstance(amount, Real) and 0 <= float(amount) < math.inf):
                raise InputError(f"The {name.replace('_', ' ')} must be a number that is zero or more.")
        if self.margin == 0:
            raise InputError("The margin must be above zero, or no offer could ever pay.")

    @property
    def entered(self) -> bool:
        return self != Money()

    def spending(self, outcome: Amount, buyers: Amount) -> Amount:
        """The cost of one contact, given the mean outcome and the share of buyers among those who get the offer."""
        return self.contact_cost + self.discount * outcome + self.voucher * buyers
