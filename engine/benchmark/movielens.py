"""MovieLens as UMGNet's paper uses it: films are the units, viewers the graph, and the outcome is simulated."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr

from engine.benchmark.dataset import Dataset
from engine.data.audience import Audience
from engine.design.streams import Stream, stream

MIN_RATINGS = 200  # viewers with more than this are kept
COMPONENTS = 16
NOISE_MEAN, NOISE_SPREAD = 10, 5


def movielens(folder: Path) -> Callable[[int], Dataset]:
    """Reads the files once; each seed then simulates its own outcomes."""
    from sklearn.decomposition import PCA
    from sklearn.feature_extraction.text import TfidfVectorizer

    kinds = {"userId": np.int32, "movieId": np.int32, "rating": np.float32}
    ratings = pd.read_csv(folder / "ratings.csv", usecols=list(kinds), dtype=kinds)
    ratings = ratings[ratings.groupby("userId")["rating"].transform("size") > MIN_RATINGS]
    (film, films), (viewer, viewers) = (pd.factorize(ratings[name], sort=True) for name in ("movieId", "userId"))
    graph = sparse.csr_array((np.ones(len(film), np.float32), (film, viewer)), (len(films), len(viewers)))
    average = np.bincount(film, ratings["rating"]) / np.bincount(film)

    movies = pd.read_csv(folder / "movies.csv", index_col="movieId").loc[films]
    words = TfidfVectorizer().fit_transform(movies["title"] + " " + movies["genres"])  # a title ends with its year
    x = PCA(COMPONENTS, whiten=True, svd_solver="arpack", random_state=0).fit_transform(words)
    return partial(_simulate, Audience.from_arrays(x, graph), average > np.median(average))


def _simulate(audience: Audience, treated: np.ndarray, seed: int) -> Dataset:
    """The paper's y = ReLU(w x + w_t t + e)."""
    rng = stream(seed, Stream.MOVIELENS)
    level, lift = audience.features.to_numpy() @ rng.uniform(10, 20, COMPONENTS), rng.uniform(10, 20)
    outcome = np.maximum(0, level + lift * treated + rng.normal(NOISE_MEAN, NOISE_SPREAD, len(level)))
    return Dataset.trial(audience, treated, outcome, effect=_expected(level + lift) - _expected(level))


def _expected(level: np.ndarray) -> np.ndarray:
    """The mean of ReLU(level + e) over the noise."""
    z = (level + NOISE_MEAN) / NOISE_SPREAD
    return NOISE_SPREAD * (z * ndtr(z) + np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi))
