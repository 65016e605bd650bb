"""What the default is measured against. Each is a model function, like those of `engine.models`."""

import numpy as np

from engine.data.audience import Audience
from engine.models.base import Fit, Labels, Pair


def _columns(audience: Audience, rows: np.ndarray) -> np.ndarray:
    return np.hstack([audience.x[rows], audience.embedding[rows]]).astype(float)


def bart(audience: Audience, labels: Labels, seed: int) -> Fit:
    """stochtree's BART at its defaults, with the offer as one more column."""
    from stochtree import BARTModel

    model = BARTModel()
    x = np.column_stack([_columns(audience, labels.rows), labels.treated])
    model.sample(x, labels.outcome, general_params={"random_seed": seed, "num_threads": 1})

    def draws(rows: np.ndarray) -> Pair:
        x = _columns(audience, rows)
        without, offered = (model.predict(np.column_stack([x, np.full(len(x), arm)]), terms="y_hat") for arm in (0, 1))
        return without, offered

    def predict(rows: np.ndarray) -> Pair:
        without, offered = draws(rows)
        return without.mean(1), (offered - without).mean(1)

    return Fit(predict, draws)


def ridge(audience: Audience, labels: Labels, seed: int) -> Fit:
    """One ridge regression an arm on standardised columns, under one penalty chosen by leave-one-out error.

    A penalty for each arm ranks worse: it often flattens one arm and not the other.
    """
    from sklearn.linear_model import Ridge, RidgeCV
    from sklearn.preprocessing import StandardScaler

    scaler, penalties = StandardScaler().fit(_columns(audience, labels.rows)), np.logspace(-1, 5, 25)
    x = scaler.transform(_columns(audience, labels.rows))
    arms = [(x[own], labels.outcome[own]) for own in (~labels.treated, labels.treated)]
    errors = sum(RidgeCV(penalties, store_cv_results=True).fit(*arm).cv_results_.sum(0) for arm in arms)
    models = [Ridge(penalties[np.argmin(errors)]).fit(*arm) for arm in arms]

    def predict(rows: np.ndarray) -> Pair:
        without, offered = (model.predict(scaler.transform(_columns(audience, rows))) for model in models)
        return without, offered - without

    return Fit(predict)


def causal_forest(audience: Audience, labels: Labels, seed: int) -> Fit:
    """EconML's causal forest, with the leaf size that has the lowest out-of-bag R-loss."""
    from econml.grf import CausalForest

    x, y = _columns(audience, labels.rows), labels.outcome - labels.outcome.mean()
    t = labels.treated - labels.probability
    forests = [
        CausalForest(min_samples_leaf=max(5, len(labels) // parts), random_state=seed, n_jobs=1).fit(x, t, y)
        for parts in (10, 30, 100)
    ]
    best = min(forests, key=lambda forest: np.nanmean((y - t * forest.oob_predict(x)[:, 0]) ** 2))
    return Fit(lambda rows: (np.full(len(rows), labels.outcome.mean()), best.predict(_columns(audience, rows))[:, 0]))


PEERS = {"stochtree": bart, "ridge": ridge, "forest": causal_forest}
