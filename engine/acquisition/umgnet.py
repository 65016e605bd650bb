"""UMGNet-AL: the best weighted sum of uncertainty, degree and centroid distance, under cluster and arm caps."""

from dataclasses import replace

import numpy as np

from engine.acquisition.base import Choice, Pool
from engine.acquisition.clusters import find_clusters
from engine.acquisition.ranking import best_first
from engine.data.audience import Audience
from engine.errors import InputError

WEIGHTS = (0.2, 0.1, 0.7)


def choose(pool: Pool, size: int, rng: np.random.Generator, epsilon: float = 0.0, paper: bool = False) -> Choice:
    """With probability `epsilon` the whole batch is drawn at random, under the same caps.

    The `paper` clusters on the features alone, and takes the draws' variance for their standard deviation.
    """
    if not 0 <= epsilon <= 1:
        raise InputError("The chance of a random batch (epsilon) must be between 0 and 1.")
    if paper and pool.audience.embedding.shape[1]:
        pool = replace(pool, clusters=find_clusters(Audience.from_arrays(pool.audience.features), 0))
    rows = pool.candidates
    if rng.random() < epsilon:
        return Choice(rows[_under_caps(pool, rng.permutation(len(rows)), size)])
    uncertainty = np.zeros(len(rows)) if pool.scores is None else pool.scores.spread[rows] ** (2 if paper else 1)
    criteria = uncertainty, pool.audience.degree[rows], pool.clusters.distance[rows]
    parts = np.array([w * _scaled(c) for w, c in zip(pool.weights or WEIGHTS, criteria, strict=True)])
    score = parts.sum(0)
    chosen = _under_caps(pool, best_first(score, rng, _within_reach(pool, score, size)), size)
    return Choice(rows[chosen], parts[:, chosen].T)


def _scaled(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1)


def _within_reach(pool: Pool, score: np.ndarray, size: int) -> np.ndarray:
    """Marks the best `size` of each cluster and logged arm. No other can be chosen, so millions need no sorting."""
    group = pool.clusters.label[pool.candidates].astype(np.int16)  # small integers sort in linear time
    if pool.arms is not None:
        group = 2 * group + (pool.arms[pool.candidates] > 0)
    groups = np.split(score[np.argsort(group, kind="stable")], np.bincount(group).cumsum()[:-1])
    lowest = [np.partition(own, -size)[-size] if len(own) > size else -np.inf for own in groups]
    return score >= np.array(lowest)[group]


def _under_caps(pool: Pool, order: np.ndarray, size: int) -> np.ndarray:
    """Walk down `order`, skipping whoever would break a cap.

    If the candidates cannot fill the batch that way, the cluster caps give way first, then the arm caps.
    """
    label = pool.clusters.label
    caps = -(-np.bincount(label) * size // len(label))
    rows = pool.candidates[order]
    cluster = label[rows]
    arm = np.zeros(len(rows), int) if pool.arms is None else (pool.arms[rows] > 0).astype(int)
    halves = np.array([size, 0] if pool.arms is None else [size - size // 2, size // 2])
    taken = np.zeros(len(rows), bool)
    for cluster_caps, arm_caps in (caps, halves), (caps + size, halves), (caps + size, halves + size):
        # Each pass runs until an arm is full, which frees its later customers' places for the other arm.
        while missing := size - taken.sum():
            cluster_room = cluster_caps - np.bincount(cluster[taken], minlength=len(caps))
            arm_room = arm_caps - np.bincount(arm[taken], minlength=2)
            free = np.flatnonzero(~taken & (arm_room[arm] > 0))
            free = free[_place(cluster[free]) < cluster_room[cluster[free]]][:missing]
            if not len(free):
                break
            taken[free[np.logical_and.accumulate(_place(arm[free]) < arm_room[arm[free]])]] = True
    return order[taken]


def _place(group: np.ndarray) -> np.ndarray:
    """How many earlier entries are in the same group."""
    order, counts = np.argsort(group, kind="stable"), np.bincount(group)
    place = np.empty(len(group), int)
    place[order] = np.arange(len(group)) - np.repeat(counts.cumsum() - counts, counts)
    return place
