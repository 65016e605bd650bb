"""A spectral embedding of the purchase graph."""

import numpy as np
from scipy import sparse

DIMENSIONS = 32
SPARE = 8  # further singular values, to see where chance alone puts them
SAMPLE = 200_000  # customers enough to place the products


def embed(graph: sparse.csr_array) -> np.ndarray:
    """Each customer's taste, whatever the amount they buy.

    Columns are centred. Their variances average one, and each follows how far its axis stands out from chance.
    """
    from sklearn.utils.extmath import randomized_svd

    rank = min(DIMENSIONS + SPARE, *graph.shape)
    if graph.nnz == 0:
        return np.zeros((graph.shape[0], 0), np.float32)
    # Best sellers say little about taste. Adding to each count keeps the rarest products from speaking loudest.
    by_product = ((graph.sum(0) + 25) ** -0.5).astype(np.float32)
    sample = graph[:: -(-graph.shape[0] // SAMPLE)]
    # Likewise for customers, or a few who buy little and alike would take an axis for themselves.
    by_customer = (sample.sum(1) + 1 + 0.1 * sample.nnz / sample.shape[0]) ** -0.5
    weighted = sparse.diags_array(by_customer) @ sample @ sparse.diags_array(by_product)
    _, values, directions = randomized_svd(weighted.astype(np.float32), rank, n_iter=6, random_state=0)
    embedding = graph @ np.ascontiguousarray((directions[:DIMENSIONS] * by_product).T)
    embedding /= np.sqrt(np.einsum("ij,ij->i", embedding, embedding))[:, None] + 1e-9
    embedding -= embedding.mean(0, dtype=float).astype(np.float32)
    spread = np.sqrt(np.einsum("ij,ij->j", embedding, embedding, dtype=float) / len(embedding))

    # The first axis is mere popularity, and counts no more than the second.
    power = np.minimum(values, values[:2].min()) ** 2 / (values[0] ** 2 + 1e-12) + 1e-9
    strength = np.where(spread > 1e-4, power[:DIMENSIONS] - 0.98 * power[-1], 0) ** 1.5  # a weak axis is also noisy
    if not strength.any():
        return embedding[:, :0]
    embedding *= np.sqrt(strength / strength[strength > 0].mean()) / (spread + 1e-12)
    return embedding if strength.all() else embedding[:, strength > 0]
