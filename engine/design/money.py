"""What one offer earns and costs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np

Amount = TypeVar("Amount", float, "np.ndarray")


@dataclass(frozen=True)
class Money:
    """`Design.money` gives it for each offer. The defaults count the outcome itself, with an offer that is free.

    `margin` and `discount` are per unit of outcome: money an order, or a share of revenue (0.3 for 30%).
    """

    margin: float = 1.0  # before the discount
    contact_cost: float = 0.0
    discount: float = 0.0
    voucher: float = 0.0
    cap: float | None = None  # the most that a list's contacts, discounts and vouchers may cost together
    sign: int = 1  # -1 where less of the outcome is better: the margin is then what one less is worth

    @property
    def entered(self) -> bool:
        return self != Money(sign=self.sign)

    def spending(self, offered: Amount, buyers: Amount) -> Amount:
        """The cost of one contact, given the mean outcome with the offer and the chance that it is above zero."""
        if self.sign < 0:  # as with churn, the incentive goes to those to whom it did not happen
            return self.contact_cost + (self.discount + self.voucher) * (1 - buyers)
        return self.contact_cost + self.discount * offered + self.voucher * buyers

    def profit(self, uplift: Amount, offered: Amount, buyers: Amount) -> Amount:
        """What one contact earns over sending nothing, before guardrails."""
        return self.sign * self.margin * uplift - self.spending(offered, buyers)
