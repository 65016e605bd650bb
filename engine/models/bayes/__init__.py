"""The default model: outcome = baseline(x) + (offer - chance of the offer) x effect(x), with learnt shrinkage."""

import numpy as np

from engine.data.audience import Audience
from engine.models.base import Fit, Labels, Pair

DRAWS = 99


def fit(audience: Audience, labels: Labels, seed: int) -> Fit:
    def basis(rows: np.ndarray) -> np.ndarray:
        return np.hstack([np.ones((len(rows), 1)), audience.x[rows], audience.embedding[rows]])

    own = basis(labels.rows)
    width = own.shape[1]
    design = np.hstack([own, own * (labels.treated - 0.5)[:, None]])
    centre, scale = labels.outcome.mean(), labels.outcome.std()
    y = (labels.outcome - centre) / scale
    group = np.r_[0, np.full(width - 1, 1), 2, np.full(width - 1, 3)]
    gram, moment, prior, noise = design.T @ design, design.T @ y, np.array([1, 0.1, 1, 0.1]), 1.0
    for _ in range(10):
        covariance = np.linalg.inv(gram / noise + np.diag(1 / prior[group]))
        mean = covariance @ moment / noise
        learnt = np.bincount(group, 1 - covariance.diagonal() / prior[group])
        prior[1::2] = ((np.bincount(group, mean**2) + 1e-4) / (learnt + 0.1))[1::2]
        noise = (((y - design @ mean) ** 2).sum() + 1) / max(1, len(y) - learnt.sum() + 1)
    sample = mean[:, None] + np.linalg.cholesky(covariance) @ np.random.default_rng(seed).normal(
        size=(2 * width, DRAWS)
    )

    def predict(rows: np.ndarray) -> Pair:
        middle, effect = mean.reshape(2, -1) @ basis(rows).T * scale
        return centre + middle - effect / 2, effect

    def draws(rows: np.ndarray) -> Pair:
        middle, effect = basis(rows) @ sample.reshape(2, width, -1) * scale
        return centre + middle - effect / 2, centre + middle + effect / 2

    return Fit(predict, draws)
