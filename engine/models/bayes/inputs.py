"""What the model knows of a customer: columns for sparse terms to pick from, and blocks that are shrunk as wholes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.encoding import MAX_LEVELS
from engine.models.base import Labels

REFERENCE = 2048  # customers enough to place thresholds and principal axes
WIDTH = 96  # a wider table enters the linear block through its principal axes
LEVELS = 320  # of all many-level categories together; rarer ones share the common effect
PRODUCTS = 48  # best sellers, which may matter on their own
BEST_SELLER = 0.03  # the least share of customers who bought one
# The chance that a term's factor is a taste or a best seller, against one for a feature.
TASTE_ODDS, PRODUCT_ODDS = 0.5, 0.2
SKEWED = 1  # the skewness past which a column enters the linear block as a logarithm
SHIFTS = [0.03, 0.1, 0.3, 1, 3]  # standard deviations that may be added before the logarithm


@dataclass(frozen=True)
class Described:
    """Both are columns x customers."""

    values: np.ndarray
    blocks: np.ndarray


@dataclass(frozen=True)
class Batch(Described):
    """Labelled customers, those without the offer first."""

    treated: np.ndarray
    y: np.ndarray  # standardised
    setting: np.ndarray  # columns for the mean, the offer, its probability and the rounds

    @property
    def arms(self) -> list[slice]:
        held_out = int(np.sum(~self.treated))
        return [slice(held_out), slice(held_out, None)]

    def own(self, arms: np.ndarray) -> np.ndarray:
        """Each customer's value for the arm they were in."""
        return np.where(self.treated, arms[1], arms[0])


class Inputs:
    def __init__(self, audience: Audience, labels: Labels) -> None:
        self.audience, self.offers = audience, labels.offers
        self.centre, self.scale = float(labels.outcome.mean()), float(labels.outcome.std())
        self.probability, self.rounds = labels.probability.mean(), np.unique(_round_keys(labels))
        # Forecasts are for this campaign's average round.
        own = _round_keys(labels)[~labels.earlier | labels.earlier.all()]
        self.round_shares = np.bincount(self.rounds.searchsorted(own), minlength=len(self.rounds)) / len(own)

        self.reference_rows = rows = np.arange(0, len(audience), -(-len(audience) // REFERENCE))
        self._choose_values(rows)
        sources = pd.Series(audience.encoded.sources + [""] * len(self.degree))
        self.levels = _levels(audience.features, labels.rows)
        self._choose_linear(rows, sources)
        sizes = [min(WIDTH, len(self.linear)), len(self.strength), *(len(kept) for kept in self.levels.values())]
        self.block = np.repeat(np.arange(len(sizes)), sizes)
        self.prior = self._column_prior(sources)

    def _choose_values(self, rows: np.ndarray) -> None:
        """The columns that terms pick from: features, the number of products bought, tastes and best sellers."""
        audience = self.audience
        buyers = np.bincount(audience.graph[rows].indices, minlength=1)
        self.products = np.argsort(-buyers, kind="stable")[: min(PRODUCTS, np.sum(buyers > BEST_SELLER * len(rows)))]
        self.degree = np.log1p(audience.degree, dtype=np.float32)[None][: int(audience.graph.nnz > 0)]
        self.degree -= self.degree.mean(1, keepdims=True)
        self.degree /= self.degree.std(1, keepdims=True) + 0.1
        self.strength = (audience.embedding[rows] ** 2).mean(0) + 1e-6
        self.reference = np.sort(self._values(rows), axis=1)
        low, high = self.reference[:, :1], self.reference[:, -1:]
        self.flag = ((self.reference == low) | (self.reference == high)).all(1)

    def _choose_linear(self, rows: np.ndarray, sources: pd.Series) -> None:
        """The first block: every feature but the many-level categories, which have blocks of their own."""
        self.linear = np.flatnonzero(~sources.isin(self.levels))
        self.stretch = np.where(self.flag[self.linear], 2, 1).astype(np.float32)[:, None]
        self.skewed, self.logarithms = _logarithms(self.reference[self.linear], self.flag[self.linear])
        self.axes = None
        if len(self.linear) > WIDTH:
            from sklearn.utils.extmath import randomized_svd

            self.axes = randomized_svd(self._linear(self._values(rows)), WIDTH, n_iter=1, random_state=0)[0].T

    def _column_prior(self, sources: pd.Series) -> np.ndarray:
        """Each column's chance of being a term's factor. A category's indicators share one feature's."""
        repeats = sources.groupby(sources).transform("size").to_numpy()
        prior = np.r_[
            1 / repeats / sources.nunique(),
            TASTE_ODDS * self.strength / self.strength.sum(),
            np.full(len(self.products), PRODUCT_ODDS / PRODUCTS),
        ]
        return prior / prior.sum()

    def describe(self, rows: np.ndarray) -> Described:
        """Each block's squared length is about one."""
        values = self._values(rows)
        linear = self._linear(values)
        linear = linear if self.axes is None else self.axes @ linear
        blocks = [linear / max(1, len(linear)) ** 0.5, self.audience.embedding[rows].T / self.strength.sum() ** 0.5]
        for name, kept in self.levels.items():
            blocks.append(self.audience.features[name].array.codes[rows] == kept[:, None])
        return Described(values, np.vstack(blocks, dtype=np.float32))

    def mixable(self, customers: Described) -> np.ndarray:
        """The first block's columns, each with a variance of about one."""
        width = int(np.sum(self.block == 0))
        return customers.blocks[:width] * width**0.5

    def batch(self, labels: Labels) -> Batch:
        labels = labels[np.lexsort((labels.rows, labels.treated))]
        # The probability is a column so that a baseline which goes with the odds of the offer is not read as an effect.
        means = [np.ones(len(labels)), labels.treated - 0.5, labels.probability - self.probability]
        setting = np.vstack([*means, self.round_columns(labels)])
        described, y = self.describe(labels.rows), (labels.outcome - self.centre) / self.scale
        return Batch(described.values, described.blocks, labels.treated, y, setting)

    def round_columns(self, labels: Labels) -> np.ndarray:
        return (_round_keys(labels) == self.rounds[:, None]) - self.round_shares[:, None]

    def _linear(self, values: np.ndarray) -> np.ndarray:
        """Indicators count double, to vary about as much as numbers do, and skewed numbers go in as logarithms."""
        linear, (least, shift, centre, spread) = values[self.linear] * self.stretch, self.logarithms
        linear[self.skewed] = (np.log(np.maximum(linear[self.skewed] - least, 0) + shift) - centre) / spread
        return linear

    def _values(self, rows: np.ndarray) -> np.ndarray:
        audience = self.audience
        parts = [
            audience.x.T.take(rows, axis=1),
            self.degree[:, rows],
            (audience.embedding[rows] / self.strength**0.5).T,
        ]
        if len(self.products):
            parts.append(audience.graph[rows][:, self.products].toarray().T)
        return np.ascontiguousarray(np.vstack(parts, dtype=np.float32))


def _round_keys(labels: Labels) -> np.ndarray:
    """An earlier campaign's rounds are not this one's, whatever their numbers."""
    return 2 * labels.round + labels.earlier


def _logarithms(ordered: np.ndarray, flag: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns with a long right tail, and for each the shifted logarithm that is most nearly symmetric."""

    def skew(x: np.ndarray) -> np.ndarray:
        x = x - x.mean(-1, keepdims=True)
        return (x * x * x).mean(-1) / ((x * x).mean(-1) + 1e-9) ** 1.5

    skewed = np.flatnonzero((skew(ordered) > SKEWED) & ~flag)
    least, shifts = ordered[skewed, :1], np.array(SHIFTS, np.float32)[:, None, None]
    shift = shifts[np.abs(skew(np.log(ordered[skewed] - least + shifts))).argmin(0), 0]
    logs = np.log(ordered[skewed] - least + shift)
    return skewed, np.array([least, shift, logs.mean(1, keepdims=True), logs.std(1, keepdims=True) + 1e-3])


def _levels(features: pd.DataFrame, labelled: np.ndarray) -> dict[str, np.ndarray]:
    """For each category with more levels than the encoding keeps, the codes seen most often among the labels."""
    counts = {
        name: np.bincount(features[name].array.codes[labelled].astype(int) + 1)
        for name, dtype in features.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype) and len(dtype.categories) > MAX_LEVELS
    }
    least = np.sort(np.concatenate([np.ones(LEVELS + 1), *counts.values()]))[-LEVELS - 1]
    room = LEVELS - sum(np.sum(count > least) for count in counts.values())
    kept = {}
    for name, count in counts.items():
        tied = np.flatnonzero((count == least) & (count > 1))[:room]
        kept[name], room = np.r_[np.flatnonzero(count > least), tied] - 1, room - len(tied)
    return {name: codes for name, codes in kept.items() if len(codes)}
