"""What a test of a given size can detect, and what it costs, before it is run."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from engine.design.money import Money
from engine.errors import InputError
from engine.models.base import Labels

REACH = float(ndtri(0.975) + ndtri(0.8))  # standard errors that a 95% interval detects four times in five
TESTED = 0.75  # the share of rows that come after a first model, and so can test its ranking


@dataclass(frozen=True)
class Power:
    """Lifts are per customer, in the outcome's units, and endless where nothing can be detected."""

    lift: float  # the smallest overall lift that the audit sample detects
    plain_lift: float  # the same if the whole budget were a plain A/B test
    gap: float  # the smallest difference in lift between two halves of the audience
    cost: float  # of the contacts and discounts in the test
    break_even: float  # the lift at which sending to everyone starts to pay


def power(budget: int, audit_share: float, mean: float, spread: float | None, money: Money) -> Power:
    """`mean` is the outcome without the offer. `spread` is its standard deviation, or None for yes/no outcomes."""
    if not (0 < mean < 1 if spread is None else spread > 0):
        raise InputError("Give a base rate between 0 and 100%, or a spread above zero.")
    # Without zeros to count, an amount's share of buyers is at least this, and near it if buyers spend alike.
    buyers = mean if spread is None else mean**2 / (mean**2 + spread**2)
    each = money.spending(mean, buyers)
    kept = money.margin - money.discount - (money.voucher * buyers / mean if mean > 0 else 0)
    return Power(
        lift=_smallest_lift(budget * audit_share, mean, spread),
        plain_lift=_smallest_lift(budget, mean, spread),
        gap=_smallest_lift(budget * TESTED / 4, mean, spread, moved=0.5),
        cost=budget / 2 * each,
        break_even=each / kept if kept > 0 else np.inf,
    )


def typical_outcome(labels: Labels) -> tuple[float, float | None]:
    """The `mean` and `spread` to plan with, from the hold-out's results, kept within what `power` takes."""
    held = labels.outcome[~labels.treated] if not labels.treated.all() else labels.outcome
    if labels.binary:
        return float(np.clip(held.mean(), 0.001, 0.999)), None
    return max(0.001, float(held.mean())), max(0.001, float(held.std() or labels.outcome.std()))


def budget_for(lift: float, audit_share: float, mean: float, spread: float | None) -> float:
    """The budget at which an overall `lift` is detected."""
    if lift <= 0 or audit_share == 0 or (spread is None and mean + lift > 1):
        return np.inf
    variances = mean * (1 - mean) + (mean + lift) * (1 - mean - lift) if spread is None else 2 * spread**2
    return float(np.ceil(2 * REACH**2 * variances / lift**2 / audit_share))


def _smallest_lift(rows: float, mean: float, spread: float | None, moved: float = 1) -> float:
    """Solve lift = REACH x its standard error. A yes/no outcome's variance changes in the share `moved`."""
    if rows < 2:
        return np.inf
    unit = 2 * REACH**2 / rows
    if spread is not None:
        return float(np.sqrt(2 * unit) * spread)
    lift = float(np.roots([1 + unit * moved, -unit * moved * (1 - 2 * mean), -2 * unit * mean * (1 - mean)]).max())
    return lift if mean + lift <= 1 else np.inf
