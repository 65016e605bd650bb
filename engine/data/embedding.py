"""A spectral embedding of the purchase graph."""

import numpy as np
from scipy import sparse

DIMENSIONS = 24
SAMPLE = 200_000  # customers enough to place the products


def embed(graph: sparse.csr_array) -> np.ndarray:
    """Leading singular vectors of the graph, normalised by both degrees. Each column has unit variance."""
    from sklearn.utils.extmath import randomized_svd

    rank = min(DIMENSIONS, min(graph.shape) - 1)
    if rank < 1 or graph.nnz == 0:
        return np.zeros((graph.shape[0], 0), np.float32)
    scales = [sparse.diags_array((graph.sum(axis) + graph.sum(axis).mean()) ** -0.5) for axis in (1, 0)]
    weighted = (scales[0] @ graph @ scales[1]).astype(np.float32).tocsr()
    _, _, directions = randomized_svd(weighted[:: -(-graph.shape[0] // SAMPLE)], rank, n_iter=5, random_state=0)
    embedding = weighted @ directions.T
    embedding -= embedding.mean(0)
    spread = embedding.std(0)
    return embedding[:, spread > 1e-6] / spread[spread > 1e-6]
