"""CausalML's meta-learners on XGBoost, and its uplift tree."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine import progress
from engine.data.audience import Audience
from engine.models.base import Fit, Labels, Pair
from engine.models.inputs import arm_weights, baselines_extra, columns, library_seed

with baselines_extra():
    from causalml.inference import meta, tree
    from xgboost import XGBRegressor


class Weighted(XGBRegressor):
    """Reads each row's weight from its last column, as CausalML passes none to these learners."""

    def fit(self, x: np.ndarray, y: np.ndarray) -> "Weighted":
        return super().fit(x[:, :-1], y, sample_weight=x[:, -1])

    def predict(self, x: np.ndarray) -> np.ndarray:
        return super().predict(x[:, :-1])


def learner(audience: Audience, labels: Labels, seed: int, kind: str, trees: int = 100, paper: bool = False) -> Fit:
    """R and DR take the logged probabilities as their propensity; S, T and X are weighted by them."""
    seed, share = library_seed(seed), labels.probability.mean()
    settings = {"n_estimators": trees, "random_state": seed, "verbosity": 0}
    x, y = columns(audience, labels.rows, paper), labels.outcome
    weighted, treatment = np.column_stack([x, arm_weights(labels)]), labels.treated.astype(int)
    baseline = Weighted(**settings).fit(weighted[~labels.treated], y[~labels.treated])
    progress.report(0.2)
    if np.ptp(labels.probability):
        # Deep trees undo the weights, so what goes with the odds, such as a lopsided round's base rate, comes off.
        odds = labels.probability - share
        y = y - odds * np.linalg.lstsq(np.column_stack([odds, treatment, np.ones(len(y))]), y)[0][0]
    model: Any
    if kind == "r":
        folds = min(5, treatment.sum(), (1 - treatment).sum())
        model = meta.BaseRLearner(learner=XGBRegressor(**settings), n_fold=folds, random_state=seed, cv_n_jobs=1)
        model.fit(X=x, treatment=treatment, y=y, p=labels.probability)
    elif kind == "dr":
        model = meta.BaseDRRegressor(learner=XGBRegressor(**settings))
        model.fit(X=x, treatment=treatment, y=y, p=labels.probability, seed=seed)
    else:
        kinds = {"s": meta.BaseSRegressor, "t": meta.BaseTRegressor, "x": meta.BaseXRegressor}
        model = kinds[kind](learner=Weighted(**settings))
        model.fit(X=weighted, treatment=treatment, y=y, p=labels.probability)

    def predict(rows: np.ndarray) -> Pair:
        x = columns(audience, rows, paper)
        padded = np.pad(x, ((0, 0), (0, 1)))
        uplift = model.predict(X=x if kind in ("r", "dr") else padded, p=np.full(len(x), share))[:, 0]
        without = baseline.predict(padded)
        return (without.clip(0, 1) if labels.binary else without), uplift

    return Fit(predict)


def uplift_tree(audience: Audience, labels: Labels, seed: int, paper: bool = False) -> Fit:
    """The uplift tree for yes/no outcomes, and the causal tree for money."""
    # CausalML's leaves of 100 would leave a small test with no split at all.
    leaf = 100 if paper else int(np.clip(len(labels) // 20, 10, 100))
    settings = {"control_name": 0, "min_samples_leaf": leaf, "random_state": library_seed(seed)}
    outcomes: Callable[[np.ndarray], np.ndarray]
    if labels.binary:
        model = tree.UpliftTreeClassifier(**settings)
        outcomes = model.predict
    else:
        model = tree.CausalTreeRegressor(**settings, min_group_samples=leaf // 2)
        outcomes = lambda x: model.predict(x, with_outcomes=True)  # noqa: E731
    x = columns(audience, labels.rows, paper)
    model.fit(X=x, treatment=labels.treated.astype(int), y=labels.outcome, sample_weight=arm_weights(labels))

    def predict(rows: np.ndarray) -> Pair:
        without, offered = outcomes(columns(audience, rows, paper)).T[:2]
        return without, offered - without

    return Fit(predict)
