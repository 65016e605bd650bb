"""Columns recorded after a past campaign's send, found by what adjusting for them does to the estimate.

Adjusting for a prediction g(x) of the outcome moves the probability-weighted difference between the arms by that same
difference in g. If every column predates the draw, it is chance alone, with a known variance (Hausman's test). If a
column holds some of the outcome, g holds some of the effect, and adjusting takes that out of the estimate.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtri

from engine.data.encoding import encode
from engine.evaluation.features import level_means, levels
from engine.evaluation.outliers import limit
from engine.evaluation.signals import Comparison, ratio
from engine.models.base import Labels

MOVED = float(-ndtri(0.001 / 2))  # standard errors: p < 0.001
# Little that is known beforehand explains half of a rare response, so that and a lesser move are enough together.
RARE, EXPLAINS, HINTED = 0.2, 0.5, 2.0
NEEDED = 0.25  # of the loss from shuffling the model's most important column
FINE_BINS = 100  # a leak may show only among the few who responded
ROWS, TRAINED = 120_000, 20_000
LEAST_ROWS, LEAST_RESPONDERS = 200, 15
MOST_PASSES = 6

Predictor = Callable[[np.ndarray], np.ndarray]


def postdated_columns(features: pd.DataFrame, labels: Labels) -> list[str]:
    """`features` has a row for each of one past campaign's `labels`."""
    order = np.random.default_rng(0).permutation(len(labels))[:ROWS]
    features, labels, found = features.iloc[order], labels[order], list[str]()
    if len(labels) < LEAST_ROWS or np.count_nonzero(labels.outcome) < LEAST_RESPONDERS:
        return found
    responded, amount = 1.0 * (labels.outcome != 0), limit(labels.outcome, labels.customer)
    for target in [responded] if labels.binary else [responded, amount]:
        for _ in range(MOST_PASSES if np.ptp(target) else 0):
            if not (culprits := _Adjustment(features.drop(columns=found), labels, target).culprits()):
                break
            found += culprits
    return found


class _Adjustment:
    """A prediction of `target` from the `features`, learnt on each half of the rows for the other."""

    def __init__(self, features: pd.DataFrame, labels: Labels, target: np.ndarray) -> None:
        self.features, (self.x, self.sources) = features, encode(features)
        self.rare = bool(np.isin(target, (0, 1)).all() and min(target.mean(), 1 - target.mean()) < RARE)
        # Without the arms' own means, or the model would learn the columns that happen to differ between arms.
        self.target = target - level_means(labels.arm.astype(int), target, least=1)
        ones, self.first = np.ones(len(labels)), np.arange(len(labels)) % 2 == 0
        self.inverse = np.array([Comparison(labels, k, ones, labels.round).inverse for k in range(labels.offers)])
        halves = (np.flatnonzero(half)[:TRAINED] for half in (~self.first, self.first))
        self.models = [_learn(self.x[rows], self.target[rows]) for rows in halves]

    def culprits(self) -> list[str]:
        """The column that moves the estimate, or all that may where it takes several together. None if it is still."""
        predicted = np.empty(len(self.target))
        for model, half in zip(self.models, (self.first, ~self.first), strict=True):
            predicted[half] = model(self.x[half])
        moves = self._moves(predicted)
        offer = int(abs(moves).argmax())
        explained = 1 - ratio((self.target - predicted).var(), self.target.var())
        if self.features.empty or abs(moves[offer]) < (HINTED if self.rare and explained > EXPLAINS else MOVED):
            return []
        losses = pd.Series({name: self._loss_without(str(name)) for name in self.features})
        alone = pd.Series({name: self._moves(self._alone(column))[offer] for name, column in self.features.items()})
        alone, needed = alone * np.sign(moves[offer]), losses >= NEEDED * losses.max()
        clear = alone[alone > np.where(needed, HINTED, MOVED)]
        return [str(clear.idxmax())] if len(clear) else [str(name) for name in losses.index[needed]]

    def _moves(self, predicted: np.ndarray) -> np.ndarray:
        """For each offer, the standard errors by which adjusting for a prediction moves its estimate."""
        terms = self.inverse * (predicted - predicted.mean()) * (np.ptp(predicted) > 1e-9 * np.ptp(self.target))
        return ratio(terms.sum(1), np.sqrt((self.inverse**2).sum(1) * predicted.var()))

    def _alone(self, column: pd.Series) -> np.ndarray:
        return level_means(levels(column, FINE_BINS), self.target, least=LEAST_RESPONDERS)

    def _loss_without(self, name: str) -> float:
        """How far the prediction changes with the column's values shuffled."""
        x, own = self.x[self.first][:TRAINED], np.equal(self.sources, name)
        shuffled = np.where(own, np.roll(x, 1, axis=0), x)
        return float((self.models[0](shuffled) - self.models[0](x)).var())


def _learn(x: np.ndarray, target: np.ndarray) -> Predictor:
    """A line, which finds sums and differences of columns exactly, and boosted trees on what it leaves."""
    from sklearn.ensemble import HistGradientBoostingRegressor
    from sklearn.linear_model import Ridge

    line = Ridge().fit(x.astype(float), target)
    trees = HistGradientBoostingRegressor(learning_rate=0.3, max_iter=12, max_leaf_nodes=8, early_stopping=False)
    trees.set_params(random_state=0).fit(x, target - line.predict(x))
    return lambda rows: line.predict(rows) + trees.predict(rows)
