"""What to expect of a campaign before it is run, from its results so far, its orders or the user's own figures."""

from dataclasses import dataclass, replace

import numpy as np

from engine.acquisition.rounds import CEILING
from engine.campaign.answers import Answers
from engine.campaign.snapshot import Snapshot
from engine.campaign.trials import learnt_from
from engine.data import history
from engine.data.measures import OF_KIND
from engine.evaluation.power import Prospect
from engine.store.preferences import Expectation

EXAMPLES = "These are examples until there are results: enter your own."
FROM_RESULTS = "Filled in from the hold-out's results so far. Change it as you like."
FROM_HISTORY = "Filled in from the orders of the customers who are eligible. Change it as you like."
TYPICAL = {"bought": (0.05, None), "orders": (0.1, 0.4), "revenue": (5.0, 20.0)}  # mean and spread
BASKETS = 1.3  # a customer's mean squared spend per order, over the square of their mean

SMALLEST = 0.001  # a mean or spread, and how near a rate may come to 1: at either end a test's power is undefined

Figures = tuple[float, float | None]


@dataclass(frozen=True)
class Outlook(Prospect):
    expected: Expectation  # the figures behind it, and where they come from
    budget: int  # the plan's, or as much of it as there are customers for
    next_size: int  # likewise


def outlook(now: Snapshot) -> Outlook:
    """The user's own figures stand until there is a better source, or the outcome changes."""
    own = now.preferences.expected
    outcome = OF_KIND.get(now.design.kind, own.outcome)
    figures, source = TYPICAL[outcome], EXAMPLES
    if now.results and learnt_from(now):
        (mean, spread), source = Answers(now).typical_outcome(), FROM_RESULTS
        # An amount whose results are all 0 or 1 so far is still an amount.
        figures = mean, None if outcome == "bought" else spread or (mean * (1 - mean)) ** 0.5
    elif now.design.money().sign > 0 and (found := _from_orders(now, outcome)):
        figures, source = found, FROM_HISTORY
    expected = own
    if own.mean is None or (own.source or EXAMPLES, own.outcome) != (source, outcome):
        mean = _short(figures[0]) if figures[1] else min(1 - SMALLEST, _short(figures[0]))
        expected = replace(own, outcome=outcome, mean=mean, spread=figures[1] and _short(figures[1]), source=source)
    mean, spread = expected.mean or 0, None if outcome == "bought" else expected.spread or TYPICAL[outcome][1]
    room = int((now.population & ~now.used).sum() * (CEILING if now.design.holdout == "everyone" else 1))
    sizes = now.design.settings.budget - max(0, now.budget_left - room), min(now.next_size, room)
    return Outlook(now.design, int(now.population.sum()), mean, spread, mean * expected.rise / 100, expected, *sizes)


def _from_orders(now: Snapshot, outcome: str) -> Figures | None:
    """Orders are taken to arrive at each customer's own steady rate, which their chance of ordering soon gives."""
    columns = now.columns("features")
    if history.RECENCY not in columns or (outcome == "revenue" and history.BASKET not in columns):
        return None

    def column(name: str) -> np.ndarray:
        return np.nan_to_num(now.column(name).to_numpy(float))[now.population]

    chance = column(history.SOON) if history.SOON in columns else np.zeros(1)
    if not chance.any():  # too short a history to learn from
        recent = now.column(history.RECENCY).le(history.WINDOW).to_numpy()[now.population]
        chance = np.full(len(recent), recent.sum() / max(1, len(recent)))
    if not chance.any():
        return None
    orders = -np.log1p(-chance.clip(max=1 - SMALLEST)) * now.design.window / history.WINDOW
    if outcome == "bought":
        return float(np.mean(-np.expm1(-orders))), None
    size, square = (column(history.BASKET), BASKETS) if outcome == "revenue" else (1.0, 1.0)
    return float(np.mean(orders * size)), float(np.sqrt(np.mean(orders * size**2 * square) + np.var(orders * size)))


def _short(value: float) -> float:
    return max(SMALLEST, float(f"{value:.3g}"))
