"""Arms drawn within pairs of similar customers."""

import numpy as np

from engine.acquisition.arms import balanced_arms

LEAF = 128  # customers few enough to compare all with all


def pair_arms(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One of each pair gets the offer, by the toss of a coin."""
    pair = np.empty(len(points), int)
    pair[side_by_side(points)] = np.arange(len(points)) // 2
    return balanced_arms([pair], rng)


def side_by_side(points: np.ndarray) -> np.ndarray:
    """An order in which the first two are alike, the next two as well, and so on."""
    return _in_pairs(points, np.arange(len(points)))


def _in_pairs(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The rows with partners side by side, and any odd one last. A large group is first cut along its widest column."""
    own = points[rows].astype(float)
    if len(rows) > LEAF:
        halves = np.split(rows[np.argsort(own[:, own.var(0).argmax()], kind="stable")], [len(rows) // 4 * 2])
        return np.concatenate([_in_pairs(points, half) for half in halves])
    length = (own**2).sum(1)
    distance = length[:, None] + length - 2 * own @ own.T
    np.fill_diagonal(distance, np.inf)
    order: list[int] = []
    # The most isolated choose first, or they would be left with each other. In an odd group the very first sits out.
    odd, turns = np.split(np.argsort(-distance.min(1), kind="stable"), [len(rows) % 2])
    distance[:, odd] = np.inf
    for first in turns.tolist():
        if first not in order:
            order += [first, int(distance[first].argmin())]
            distance[:, order[-2:]] = np.inf
    return rows[[*order, *odd]]
