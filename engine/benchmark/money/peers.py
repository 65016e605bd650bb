"""What Liftplan is measured against. Each is a model function, like those of `engine.models`, tuned on its labels."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np

from engine.data.audience import Audience
from engine.errors import InputError
from engine.models.base import Fit, Labels, Pair
from engine.models.inputs import columns, library_seed

FOLDS, DEPTHS, MOST_TREES = 3, (1, 3, 6), 400
LEAF_SHARES = (0.1, 0.03, 0.01)  # of the labels, in one leaf of the causal forest
Predictor = Callable[[np.ndarray], np.ndarray]


def plain(audience: Audience, labels: Labels, seed: int) -> Fit:
    """The A/B decision: the two arms' means, for everyone alike."""
    without, offered = (labels.outcome[arm].mean() for arm in (~labels.treated, labels.treated))
    return Fit(lambda rows: (np.full(len(rows), without), np.full(len(rows), offered - without)))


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


def boosting(audience: Audience, labels: Labels, seed: int) -> Fit:
    """Boosted trees as an R-learner or as one model an arm, whichever has the lower cross-validated R-loss."""
    x, y, t = _columns(audience, labels.rows), labels.outcome, labels.treated - labels.probability
    fold = _folds(labels, seed)
    level, expected = _boosted(x, y, np.ones(len(y)), fold)
    effect, direct = _boosted(x, (y - expected) / t, t**2, fold)
    (without, zero), (offered, one) = (_boosted(x, y, 1.0 * arm, fold) for arm in (~labels.treated, labels.treated))
    losses = [np.mean((y - expected - t * unseen) ** 2) for unseen in (direct, one - zero)]
    return _around(audience, labels, level, effect if losses[0] <= losses[1] else lambda x: offered(x) - without(x))


def causal_forest(audience: Audience, labels: Labels, seed: int) -> Fit:
    """EconML's causal forest on boosted trees' residuals, with the leaf size that has the lowest out-of-bag R-loss."""
    require("econml")
    from econml.grf import CausalForest

    x, t = _columns(audience, labels.rows), labels.treated - labels.probability
    level, expected = _boosted(x, labels.outcome, np.ones(len(x)), _folds(labels, seed))
    y, leaves = labels.outcome - expected, {max(5, round(share * len(x))) for share in LEAF_SHARES}
    options = {"random_state": library_seed(seed), "n_jobs": 1}
    forests = [CausalForest(min_samples_leaf=leaf, **options).fit(x, t, y) for leaf in sorted(leaves)]
    best = min(forests, key=lambda forest: np.nanmean((y - t * forest.oob_predict(x)[:, 0]) ** 2))
    return _around(audience, labels, level, lambda x: best.predict(x)[:, 0])


def bayesian_forest(audience: Audience, labels: Labels, seed: int) -> Fit:
    """stochtree's Bayesian causal forest with its own priors, and a probit link for a yes/no outcome."""
    require("stochtree")
    from stochtree import BCFModel, OutcomeModel

    general: dict[str, Any] = {"random_seed": library_seed(seed), "num_threads": 1, "propensity_covariate": "none"}
    if labels.binary:
        general |= {"outcome_model": OutcomeModel("binary", "probit"), "sample_sigma2_global": False}
    model, x = BCFModel(), _columns(audience, labels.rows)
    model.sample(x, 1.0 * labels.treated, labels.outcome, labels.probability, general_params=general)

    def draws(rows: np.ndarray) -> Pair:
        from scipy.special import ndtr

        none = np.zeros(len(rows))
        parts = model.predict(_columns(audience, rows), none, none + 0.5, terms=["prognostic_function", "cate"])
        without, offered = parts["prognostic_function"], parts["prognostic_function"] + parts["cate"]
        return (ndtr(without), ndtr(offered)) if labels.binary else (without, offered)

    def predict(rows: np.ndarray) -> Pair:
        without, offered = draws(rows)
        return without.mean(1), (offered - without).mean(1)

    return Fit(predict, draws)


PEERS = {"plain": plain, "ridge": ridge, "boosting": boosting, "forest": causal_forest, "bcf": bayesian_forest}


def not_installed(library: str) -> str:
    return f"One peer needs {library}, which is not installed. To add it, run: pip install 'liftplan[peers]'"


def require(library: str) -> None:
    if find_spec(library) is None:
        raise InputError(not_installed(library))


def _columns(audience: Audience, rows: np.ndarray) -> np.ndarray:
    return columns(audience, rows).astype(float)


def _folds(labels: Labels, seed: int) -> np.ndarray:
    """Random, with both arms in each."""
    luck = np.random.default_rng(library_seed(seed)).random(len(labels))
    return np.lexsort([luck, labels.treated]).argsort() % FOLDS


def _boosted(x: np.ndarray, y: np.ndarray, weight: np.ndarray, fold: np.ndarray) -> tuple[Predictor, np.ndarray]:
    """The mean of the folds' models, and out-of-fold predictions, at the depth and length that validate best."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    def fitted(depth: int, unseen: np.ndarray) -> Any:
        train, check = ~unseen & (weight > 0), unseen & (weight > 0)
        leaf = max(5, int(train.sum()) // 100)
        model = HistGradientBoostingRegressor(
            max_depth=depth,
            max_iter=MOST_TREES,
            min_samples_leaf=leaf,
            max_bins=64,
            early_stopping=True,
            random_state=0,
        )
        held = {"X_val": x[check], "y_val": y[check], "sample_weight_val": weight[check]}
        scores = model.fit(x[train], y[train], weight[train], **held).validation_score_
        best = max(1, int(np.argmax(scores)))
        return model.set_params(max_iter=best, early_stopping=False), train, scores[best]

    tried = [[fitted(depth, fold == k) for k in range(FOLDS)] for depth in DEPTHS]
    chosen = max(tried, key=lambda folds: sum(score for *_, score in folds))
    models = [model.fit(x[train], y[train], weight[train]) for model, train, _ in chosen]
    unseen = np.choose(fold, [model.predict(x) for model in models])
    return lambda x: np.mean([model.predict(x) for model in models], axis=0), unseen


def _around(audience: Audience, labels: Labels, level: Predictor, effect: Predictor) -> Fit:
    """A fit from the mean outcome over both arms and the effect."""

    def predict(rows: np.ndarray) -> Pair:
        x = _columns(audience, rows)
        uplift = effect(x)
        return level(x) - labels.probability.mean() * uplift, uplift

    return Fit(predict)
