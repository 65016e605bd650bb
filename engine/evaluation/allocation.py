"""Who gets which offer: the most profit, within a cap on spending (a multiple-choice knapsack).

Without a cap each customer gets their most profitable offer, or none. With one, each customer's offers are reduced to
the steps along their upper convex hull of profit against spend, and steps are taken best ratio first until the money
runs out (Sverdrup, Wu, Athey and Wager's multi-armed Qini). No list within the cap earns more than this one plus one
customer's profit. Arrays are offers x customers, and ties go to the customer who comes first.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

SAMPLE = 20_000  # customers from whom the cap's price is first guessed, so that only those near it need sorting
GUESS_ERRORS = 6  # standard errors allowed for that guess
PIECE = 65_536  # customers worked on at once, which keeps them in the processor's cache
ROUNDING = 1e-4  # of a ratio in single precision, with room to spare


class Allocation(NamedTuple):
    arm: np.ndarray  # for each customer: 0 for no offer, k for the k-th
    price: float  # the profit that one more unit of the cap would buy; 0 if the cap does not bind


class Steps(NamedTuple):
    """Moves of one customer to a dearer offer, best ratio first."""

    customer: np.ndarray
    arm: np.ndarray
    spend: np.ndarray  # what the move adds
    ratio: np.ndarray  # the profit that it adds for each unit of that


def pieces(count: int) -> list[slice]:
    return [slice(start, start + PIECE) for start in range(0, count, PIECE)]


def best_offer(profit: np.ndarray, spend: np.ndarray, price: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Each customer's best arm other than none, and its profit less `price` for each unit spent."""
    arm, best = np.ones(profit.shape[1], np.int8), np.full(profit.shape[1], -np.inf, profit.dtype)
    for part, offer in product(pieces(len(arm)), range(len(profit))):  # several times faster than argmax across rows
        net = profit[offer, part] - price * spend[offer, part] if price else profit[offer, part]
        np.maximum(arm[part], (net > best[part]) * np.int8(offer + 1), out=arm[part])
        np.maximum(best[part], net, out=best[part])
    return arm, best


def total(values: np.ndarray, arm: np.ndarray) -> float:
    """The sum over customers of the value of the offer that each gets."""
    listed = np.flatnonzero(arm)
    return float(values[arm[listed] - 1, listed].sum(dtype=float))


def allocate(profit: np.ndarray, spend: np.ndarray, cap: float | None) -> Allocation:
    arm = _worth_sending(profit, spend, 0.0)
    if cap is None or total(spend, arm) <= cap:
        return Allocation(arm, 0.0)
    arm, open_ = _settle_most(profit, spend, cap)
    arm[open_], price = _fill(profit[:, open_], spend[:, open_], cap - total(spend, arm))
    return Allocation(arm, price)


def _worth_sending(profit: np.ndarray, spend: np.ndarray, price: float) -> np.ndarray:
    arm, net = best_offer(profit, spend, price)
    return arm * (net > 0)


def _settle_most(profit: np.ndarray, spend: np.ndarray, cap: float) -> tuple[np.ndarray, np.ndarray]:
    """The arms of those whose arm is the same at any plausible price, with 0 for the rest, and who the rest are."""
    count = profit.shape[1]
    if count > 2 * SAMPLE and len((steps := _steps(profit[:, :SAMPLE], spend[:, :SAMPLE])).ratio):
        last = int(steps.spend.cumsum().searchsorted(cap * SAMPLE / count))
        reach = round(GUESS_ERRORS * (np.sqrt(last) + GUESS_ERRORS))
        high = float(steps.ratio[last - reach]) if last >= reach else np.inf
        low = float(steps.ratio[last + reach]) if last + reach < len(steps.ratio) else 0.0
        many = _worth_sending(profit, spend, low * (1 - ROUNDING))
        few = _worth_sending(profit, spend, high * (1 + ROUNDING)) if high < np.inf else np.zeros_like(many)
        if total(spend, few) <= cap < total(spend, many):
            return few * (few == many), np.flatnonzero(few != many)
    return np.zeros(count, np.int8), np.arange(count)


def _steps(profit: np.ndarray, spend: np.ndarray) -> Steps:
    who = np.arange(profit.shape[1])
    earned, spent, last = np.zeros(len(who)), np.zeros(len(who)), np.full(len(who), np.inf)
    found = []
    for _ in range(len(profit)):
        gain, extra = profit[:, who] - earned, spend[:, who] - spent
        with np.errstate(divide="ignore", invalid="ignore"):
            ratio = np.where(gain > 0, gain / extra.clip(0), 0)
        best = ratio.argmax(0), np.arange(len(who))
        moves = ratio[best] > 0
        who, offer, last = who[moves], best[0][moves], np.minimum(ratio[best], last)[moves]
        found.append((who, offer + 1, extra[best][moves], last))
        earned, spent = profit[offer, who].astype(float), spend[offer, who].astype(float)
    steps = Steps(*map(np.concatenate, zip(*found, strict=True)))
    order = np.argsort(-steps.ratio, kind="stable")
    return Steps(*(column[order] for column in steps))


def _fill(profit: np.ndarray, spend: np.ndarray, money: float) -> Allocation:
    """Take steps in order. One that does not fit is passed over, with that customer's later ones."""
    steps = _steps(np.where(spend <= money, profit, 0), spend)
    arm, left, price = np.zeros(profit.shape[1], np.int8), np.arange(len(steps.ratio)), 0.0
    while len(left):
        fits = int(np.count_nonzero(steps.spend[left].cumsum() <= money))
        taken, left = left[:fits], left[fits:]
        arm[steps.customer[taken]] = steps.arm[taken]  # a customer's later step overwrites the earlier
        money -= steps.spend[taken].sum()
        price = price or float(steps.ratio[left[:1]].sum())
        too_dear = steps.customer[left[steps.spend[left] > money]]
        left = left[~np.isin(steps.customer[left], too_dear)]
    return Allocation(arm, price)
