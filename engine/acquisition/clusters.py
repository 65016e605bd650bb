"""Groups of similar customers, and a flat map of them."""

from dataclasses import dataclass

import numpy as np

from engine import progress
from engine.data.audience import Audience
from engine.design.streams import Stream, stream

CLUSTERS = 50
SAMPLE = 20_000  # customers enough to place the centres
CHUNK = 65_536


@dataclass(frozen=True)
class Clusters:
    label: np.ndarray
    distance: np.ndarray  # to the centre of the customer's own cluster
    position: np.ndarray  # customers x 2, on the two principal axes


def find_clusters(audience: Audience, seed: int, count: int = CLUSTERS) -> Clusters:
    from sklearn.cluster import KMeans
    from sklearn.utils.extmath import randomized_svd

    size = len(audience)
    sample = _points(audience, np.sort(stream(seed, Stream.CLUSTERS).permutation(size)[:SAMPLE]))
    distinct = len(np.unique(sample[:2000], axis=0))
    centres = KMeans(max(1, min(count, distinct, size // 10)), max_iter=30, random_state=0).fit(sample).cluster_centers_
    axes = np.zeros((2, sample.shape[1]), np.float32)
    found = randomized_svd(sample, 2, random_state=0)[2]
    axes[: len(found)] = found
    clusters = Clusters(np.empty(size, np.int16), np.empty(size, np.float32), np.empty((size, 2), np.float32))
    for start in progress.track(range(0, size, CHUNK)):
        part = slice(start, start + CHUNK)
        points = _points(audience, part)
        clusters.label[part] = ((centres**2).sum(1) - 2 * points @ centres.T).argmin(1)
        clusters.distance[part] = np.linalg.norm(points - centres[clusters.label[part]], axis=1)
        clusters.position[part] = points @ axes.T
    return clusters


def _points(audience: Audience, rows: np.ndarray | slice) -> np.ndarray:
    # Purchases weigh as much as all the features together, however many columns each has.
    x, embedding = audience.x[rows], audience.embedding[rows]
    return np.hstack([x, embedding * (x.shape[1] / max(1, embedding.shape[1])) ** 0.5])
