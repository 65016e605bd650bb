"""The audit sample: the part of each round that speaks for the whole audience.

Every customer holds one random ticket for the campaign's life, and the audit takes the lowest tickets in turn.
The sample is therefore random whatever a model chose in between, and customers who join later catch up.
"""

import numpy as np

from engine.design.streams import Stream, stream


def tickets(customers: int, seed: int) -> np.ndarray:
    """Rows keep their ticket when the audience grows, as new customers are appended."""
    return stream(seed, Stream.TICKETS).random(customers)


def next_in_line(ticket: np.ndarray, candidates: np.ndarray, count: int) -> np.ndarray:
    """The `count` candidates with the lowest tickets, lowest first."""
    if count < len(candidates):
        candidates = candidates[np.argpartition(ticket[candidates], count)[:count]]
    return candidates[np.argsort(ticket[candidates])]


def audience_weights(
    ticket: np.ndarray, cohort: np.ndarray, rows: np.ndarray, audit: np.ndarray, known: np.ndarray
) -> np.ndarray:
    """How many customers each tested row stands for: zero for those a model chose or whose outcome is not `known`.

    `cohort` numbers customers by when they joined, and is -1 for those the audit could not reach. A model's choice
    counts too if the audit has since passed its ticket, for the audit would otherwise have drawn that customer.
    """
    weight = np.zeros(len(rows))
    for number in np.unique(cohort[rows[audit]]):
        members = cohort[rows] == number
        sample = members & known & (ticket[rows] <= ticket[rows[members & audit]].max())
        weight[sample] = np.count_nonzero(cohort == number) / max(1, sample.sum())
    return weight
