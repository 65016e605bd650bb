"""Forecasts for tested customers from models that never saw their outcomes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine import progress
from engine.evaluation.sample import normal_score
from engine.evaluation.signals import Comparison, ratio
from engine.models.base import Fit, Labels
from engine.models.scores import CHUNK

FOLDS, FEWER_FOLDS = 4, 3
LARGE = 50_000  # offers sent, from which a model loses so little by fewer folds that the time is better saved
ROUNDS_REFITTED = 4  # of a longer campaign's rounds, only this many evenly spaced ones get a model of their own
LARGEST_LEAD = 2.5  # standard deviations of a forecast that count in the test, so that no few rows decide it
UPLIFT, OFFERED, BUYERS = range(3)  # the first axis of an array of forecasts, in the order that `Money.profit` takes

Fitter = Callable[[Labels], list[Fit]]


@dataclass(frozen=True)
class Refitter:
    labels: Labels  # in order of time, and in random order within a round
    fit: Fitter
    panel: np.ndarray  # audience rows that stand for everyone whom the results speak for

    @property
    def folds(self) -> int:
        return FOLDS if self.labels.treated.sum() < LARGE else FEWER_FOLDS

    def __call__(self, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Learn from the `train` labels. Gives forecasts for the `test` labels and for the panel: 3 x offers x rows.

        Those for the labels are less the panel's mean: a model's overall level carries the other rows' luck, which
        runs against these rows' own.
        """
        rows, place = np.unique(np.r_[self.labels.rows[test], self.panel], return_inverse=True)
        forecasts = np.zeros((3, self.labels.offers, len(rows)), np.float32)
        for offer, model in enumerate(self.fit(self.labels[train]) if self.labels[train].usable else []):
            for first in range(0, len(rows), CHUNK):
                baseline, uplift = model.predict(chunk := rows[first : first + CHUNK])
                forecasts[:, offer, first : first + CHUNK] = uplift, baseline + uplift, model.buying(chunk)
        tested, panel = np.split(forecasts[:, :, place].astype(float), [len(test)], axis=2)
        return tested - panel.mean(2, keepdims=True), panel


@dataclass(frozen=True)
class CrossFit:
    """For each measured label, what the model of the other folds says."""

    fold: np.ndarray
    forecasts: np.ndarray  # 3 x offers x labels, each less its model's mean
    spans: np.ndarray  # offers x (start, end) x labels: the place in the ranking by lift
    instability: np.ndarray  # for each offer, the share of that ranking's variance that is luck, by the jackknife


def span_among(score: np.ndarray, panel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of the panel that ranks above each score, without and with its ties."""
    ordered = np.sort(-panel)
    return ordered.searchsorted(-score, "left") / len(panel), ordered.searchsorted(-score, "right") / len(panel)


def cross_fit(refit: Refitter, measured: np.ndarray, sign: int) -> CrossFit:
    """Score each fold of the `measured` labels with a model of all other customers: a close copy of the final one."""
    offers, folds, fold = refit.labels.offers, refit.folds, _folds(refit.labels, measured, refit.folds)
    forecasts, spans = np.zeros((3, offers, len(measured))), np.zeros((offers, 2, len(measured)))
    if not len(measured):
        return CrossFit(fold[measured], forecasts, spans, np.zeros(offers))
    rankings = np.zeros((folds, offers, len(refit.panel)))
    for number in range(folds):
        own = fold[measured] == number
        with progress.stage(number / folds, (number + 1) / folds):
            forecasts[:, :, own], panel = refit(np.flatnonzero(fold != number), measured[own])
        for offer, lift in enumerate(sign * (panel - panel.mean(2, keepdims=True))[UPLIFT]):
            spans[offer][:, own] = span_among(sign * forecasts[UPLIFT, offer, own], lift)
            rankings[number, offer] = normal_score(*span_among(lift, lift))
    return CrossFit(fold[measured], forecasts, spans, ((folds - 1) * rankings.var(0).mean(1)).clip(max=1))


def _folds(labels: Labels, measured: np.ndarray, folds: int) -> np.ndarray:
    """Each label's fold, or -1 if it only ever teaches. Customers are dealt out whole, evenly by round and arm."""
    offered_first = measured[np.lexsort((labels.arm[measured], labels.round[measured], ~labels.treated[measured]))]
    place = pd.Index(pd.unique(labels.customer[offered_first])).get_indexer(pd.Index(labels.customer))
    return np.where(place < 0, -1, place % folds)


@dataclass(frozen=True)
class ForwardTest:
    z: np.ndarray  # for each offer, the z-score of a gain from targeting
    uplifts: dict[int, np.ndarray]  # offers x panel, by the number of labels that the model had learnt from


def forward_test(refit: Refitter, tested: np.ndarray) -> ForwardTest:
    """Rank each block of the `tested` labels with a model of the labels before it, and see whether the ranks hold."""
    labels, cuts = refit.labels, _cuts(refit.labels.round[tested], refit.folds, taught=bool(tested[:1].any()))
    forecasts, lead = np.zeros((3, labels.offers, len(tested))), np.zeros((labels.offers, len(tested)))
    block, uplifts = np.full(len(tested), -1), {}
    for number, (first, last) in enumerate(zip(cuts, cuts[1:], strict=False)):
        learnt, block[first:last] = int(tested[first]), number
        with progress.stage(number / (len(cuts) - 1), (number + 1) / (len(cuts) - 1)):
            forecasts[:, :, first:last], panel = refit(np.arange(learnt), tested[first:last])
        standard = ratio(forecasts[UPLIFT, :, first:last], panel[UPLIFT].std(1, keepdims=True))
        # A model's ranking improves about as the root of the offers it has seen, so later blocks count for more.
        lead[:, first:last] = standard.clip(-LARGEST_LEAD, LARGEST_LEAD) * np.sqrt(labels.treated[:learnt].sum())
        uplifts[learnt] = panel[UPLIFT]
    cell = block + len(cuts) * np.unique(labels.round[tested], return_inverse=True)[1]
    z = np.zeros(labels.offers)
    for offer in range(labels.offers):
        if (own := (block >= 0) & labels[tested].comparing(offer)).any():
            trial = labels[tested[own]].against(offer)
            z[offer] = _z_score(trial, cell[own], forecasts[:, offer, own], lead[offer, own])
    return ForwardTest(z, uplifts)


def _cuts(round: np.ndarray, parts: int, taught: bool) -> list[int]:
    """Where blocks end: with the rounds, and inside a round so large that it would leave too little to test on.

    If other labels have `taught` a model before the first of these, the first block is tested too.
    """
    count = len(round)
    ends = np.flatnonzero(np.diff(round)) + 1
    if len(ends) > ROUNDS_REFITTED:
        ends = ends[np.linspace(0, len(ends) - 1, ROUNDS_REFITTED).round().astype(int)]
    inside = [
        cut for cut in np.arange(1, parts) * count // parts if cut and (abs(ends - cut) > count / parts / 2).all()
    ]
    return sorted({int(cut) for cut in (*[0] * taught, *ends, *inside, count)})


def _z_score(labels: Labels, cell: np.ndarray, forecasts: np.ndarray, lead: np.ndarray) -> float:
    """A score test of the covariance, within cells, between the effect and the forecast's `lead`."""
    precision = labels.probability * (1 - labels.probability)
    comparison = Comparison(labels, 0, precision, cell)
    effect = comparison.signals(labels.outcome, forecasts[OFFERED] - forecasts[UPLIFT], forecasts[UPLIFT]).effect
    cell, terms = comparison.cell, precision * (comparison.inverse != 0)
    for values in (lead, effect):
        centred = values - ratio(np.bincount(cell, precision * values), np.bincount(cell, precision))[cell]
        terms = terms * np.where(abs(centred) > 1e-9 * abs(values).max(), centred, 0)
    spare = max(0, 1 - (2 * cell.max() + 4) / len(cell))  # what the cells' own means have not used up
    return float(terms.sum() * np.sqrt(spare / (terms**2).sum())) if terms.any() else 0.0
