"""A spectral embedding of the purchase graph.

With A the customers x products matrix, and d and p its row and column sums, the axes V are the leading right singular
vectors of the regularised, normalised matrix

    diag(d + 1 + CUSTOMER_PRIOR x mean d) ^ -1/2  A  diag(p + PRODUCT_PRIOR) ^ -1/2

A customer is their row of A diag(p + PRODUCT_PRIOR) ^ -1/2 V, scaled to unit length. Each axis is then centred, and
weighted by how far its squared singular value lies above the smallest one computed, which stands for chance.
"""

import numpy as np
from scipy import sparse

DIMENSIONS = 32
SPARE = 8  # further singular values, to see where chance alone puts them
SAMPLE = 200_000  # customers enough to place the products
PRODUCT_PRIOR = 25  # buyers added to each product's count, or the rarest products would weigh most
CUSTOMER_PRIOR = 0.1  # of the mean degree, added likewise, or a few who buy little and alike would take an axis
NOISE_FLOOR = 0.98  # of the smallest power; below 1, so that axes of equal power do not all vanish
SHARPNESS = 1.5  # above 1, since a weak axis is also a noisy one
CONSTANT = 1e-4  # the standard deviation below which an axis tells no customers apart


def embed(graph: sparse.csr_array) -> np.ndarray:
    """Each customer's taste, whatever the amount they buy.

    Columns are centred. Their variances average one, and each follows how far its axis stands out from chance.
    """
    from sklearn.utils.extmath import randomized_svd

    rank = min(DIMENSIONS + SPARE, *graph.shape)
    if graph.nnz == 0:
        return np.zeros((graph.shape[0], 0), np.float32)
    by_product = ((graph.sum(0) + PRODUCT_PRIOR) ** -0.5).astype(np.float32)  # best sellers say little about taste
    sample = graph[:: -(-graph.shape[0] // SAMPLE)]
    by_customer = (sample.sum(1) + 1 + CUSTOMER_PRIOR * sample.nnz / sample.shape[0]) ** -0.5
    weighted = sparse.diags_array(by_customer) @ sample @ sparse.diags_array(by_product)
    _, values, directions = randomized_svd(weighted.astype(np.float32), rank, n_iter=6, random_state=0)
    embedding = graph @ np.ascontiguousarray((directions[:DIMENSIONS] * by_product).T)
    embedding /= np.sqrt(np.einsum("ij,ij->i", embedding, embedding))[:, None] + 1e-9
    embedding -= embedding.mean(0, dtype=float).astype(np.float32)
    spread = np.sqrt(np.einsum("ij,ij->j", embedding, embedding, dtype=float) / len(embedding))

    # The first axis is mere popularity, and counts no more than the second.
    power = np.minimum(values, values[:2].min()) ** 2 / (values[0] ** 2 + 1e-12) + 1e-9
    strength = np.where(spread > CONSTANT, power[:DIMENSIONS] - NOISE_FLOOR * power[-1], 0) ** SHARPNESS
    if not strength.any():
        return embedding[:, :0]
    embedding *= np.sqrt(strength / strength[strength > 0].mean()) / (spread + 1e-12)
    return embedding if strength.all() else embedding[:, strength > 0]
