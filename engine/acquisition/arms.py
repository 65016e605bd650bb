"""Random assignment to the offer and the hold-out."""

import numpy as np


def balanced_arms(groups: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Toss a coin for each random pair, so everyone has an even chance and every group is split to within one.

    `groups` label the customers from the finest grouping to the coarsest; the odd ones out pair up in the next.
    """
    treated = rng.random(len(groups[0])) < 0.5
    left = rng.permutation(len(treated))
    for group in [*groups, np.zeros(len(treated), int)]:
        left = left[np.argsort(group[left], kind="stable")]
        place = np.arange(len(left)) - np.searchsorted(group[left], group[left])
        second = np.flatnonzero(place % 2 == 1)
        treated[left[second]] = ~treated[left[second - 1]]
        left = np.delete(left, np.r_[second, second - 1])
    return treated
