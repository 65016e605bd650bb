import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from engine.data.embedding import embed


def test_it_follows_taste_and_not_how_much_is_bought():
    rng = np.random.default_rng(0)
    taste, appetite = np.arange(1200) % 4, rng.choice([0.03, 0.3], 1200)
    bought = rng.random((1200, 800)) < appetite[:, None] * np.where(np.arange(800) % 4 == taste[:, None], 1, 0.03)
    embedding = embed(sparse.csr_array(bought, dtype=np.float32))
    centres = np.array([embedding[(taste == kind) & (appetite > 0.1)].mean(0) for kind in range(4)])
    nearest = np.linalg.norm(embedding[:, None] - centres, axis=2).argmin(1)
    assert np.mean((nearest == taste)[appetite < 0.1]) > 0.95
    assert embedding.var(0)[:4].sum() > 0.9 * embedding.var(0).sum()


@given(st.integers(1, 60), st.integers(0, 50), st.sampled_from([0, 0.02, 0.5, 1]))
def test_any_graph_gives_centred_columns_of_unit_mean_variance(customers, products, density):
    bought = np.random.default_rng(0).random((customers, products)) < density
    embedding = embed(sparse.csr_array(bought, dtype=np.float32))
    assert len(embedding) == customers and embedding.dtype == np.float32
    if embedding.size:
        assert embedding.mean(0) == pytest.approx(0, abs=1e-2)
        assert embedding.var(0).mean() == pytest.approx(1, rel=1e-2)
