"""Scores for tested customers from models that never saw their outcomes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine import progress
from engine.evaluation.sample import normal_score
from engine.evaluation.signals import comparable, signals
from engine.models.base import Fit, Labels
from engine.models.scores import CHUNK

FOLDS = 4
ROUNDS_REFITTED = 4  # of a longer campaign's rounds, only this many evenly spaced ones get a model of their own


@dataclass(frozen=True)
class Refitter:
    labels: Labels  # in order of time, and in random order within a round
    fit: Callable[[Labels], Fit]
    panel: np.ndarray  # audience rows that stand for everyone whom the results speak for

    def __call__(self, train: np.ndarray, test: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
        """Learn from the `train` labels. Gives the `test` labels' predictions and ranks, and the panel's uplift."""
        rows, place = np.unique(np.r_[self.labels.rows[test], self.panel], return_inverse=True)
        predicted = np.zeros((2, len(rows)), np.float32)
        if self.labels[train].usable:
            model = self.fit(self.labels[train])
            for first in range(0, len(rows), CHUNK):
                predicted[:, first : first + CHUNK] = model.predict(rows[first : first + CHUNK])
        baseline, uplift = predicted[:, place[: len(test)]].astype(float)
        panel = predicted[1, place[len(test) :]].astype(float)
        start, end = span_among(uplift, panel)
        # A model's overall level carries the other rows' luck, which runs against these rows' own.
        centred = {"baseline": baseline - predicted[0].mean(), "uplift": uplift - panel.mean()}
        return pd.DataFrame(centred | {"start": start, "end": end}, index=test), panel


def span_among(score: np.ndarray, panel: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The share of the panel that ranks above each score, without and with its ties."""
    ordered = np.sort(-panel)
    return ordered.searchsorted(-score, "left") / len(panel), ordered.searchsorted(-score, "right") / len(panel)


def cross_fit(refit: Refitter, measured: np.ndarray) -> tuple[pd.DataFrame, float]:
    """Score each fold of the `measured` labels with a model of all other labels: a close copy of the final one.

    Also gives the share of the ranking's variance that is down to those labels' luck, by the jackknife.
    """
    labels, everyone = refit.labels, np.arange(len(refit.labels))
    if not len(measured):
        return pd.DataFrame(), 0.0
    dealt = measured[np.lexsort((labels.treated[measured], labels.round[measured]))]
    frames, rankings = [], []
    for fold in range(FOLDS):
        with progress.stage(fold / FOLDS, (fold + 1) / FOLDS):
            frame, panel = refit(np.delete(everyone, dealt[fold::FOLDS]), dealt[fold::FOLDS])
        frames.append(frame)
        rankings.append(normal_score(*span_among(panel, panel)))
    return pd.concat(frames).loc[measured], min(1.0, (FOLDS - 1) * float(np.var(rankings, axis=0).mean()))


def forward_test(refit: Refitter) -> tuple[float, dict[int, np.ndarray]]:
    """The z-score of a gain from targeting, with each block of labels ranked by a model of the earlier ones alone.

    Also gives the panel's uplift as it stood at the end of each round, by the number of labels up to there.
    """
    labels, cuts = refit.labels, _cuts(refit.labels.round)
    frames, history = [], {}
    for block, (first, last) in enumerate(zip(cuts, cuts[1:], strict=False)):
        with progress.stage(block / (len(cuts) - 1), (block + 1) / (len(cuts) - 1)):
            frame, panel = refit(np.arange(first), np.arange(first, last))
        # A model's ranking improves about as the root of its labels, so later blocks count for more.
        lead = np.clip(frame["uplift"] / max(panel.std(), 1e-12), -2.5, 2.5) * np.sqrt(first)
        frames.append(frame.assign(lead=lead, block=block))
        if labels.round[first - 1] != labels.round[first]:
            history[first] = panel
    if not frames:
        return 0.0, history
    frame = pd.concat(frames)
    frame["cell"] = frame.groupby(["block", labels.round[frame.index]]).ngroup()
    frame = frame[comparable(frame["cell"].to_numpy(), labels.treated[frame.index])]
    return _z_score(labels[frame.index.to_numpy()], frame) if len(frame) else 0.0, history


def _cuts(round: np.ndarray) -> list[int]:
    """Where blocks end: with the rounds, and inside a round so large that it would leave too little to test on."""
    count = len(round)
    ends = np.flatnonzero(np.diff(round)) + 1
    if len(ends) > ROUNDS_REFITTED:
        ends = ends[np.linspace(0, len(ends) - 1, ROUNDS_REFITTED).round().astype(int)]
    quarters = [cut for cut in np.arange(1, 4) * count // 4 if cut and (abs(ends - cut) > count / 8).all()]
    return sorted({int(cut) for cut in (*ends, *quarters, count)})


def _z_score(labels: Labels, frame: pd.DataFrame) -> float:
    cell = np.unique(frame["cell"], return_inverse=True)[1]
    precision = labels.probability * (1 - labels.probability)
    effect = signals(labels, precision, cell, frame["baseline"].to_numpy(), frame["uplift"].to_numpy())["effect"]
    terms = precision
    for values in (frame["lead"].to_numpy(), effect.to_numpy()):
        centred = values - (np.bincount(cell, precision * values) / np.bincount(cell, precision))[cell]
        terms = terms * np.where(abs(centred) > 1e-9 * abs(values).max(), centred, 0)
    spare = max(0, 1 - (2 * cell.max() + 4) / len(cell))  # what the cells' own means have not used up
    return float(terms.sum() * np.sqrt(spare / (terms**2).sum())) if terms.any() else 0.0
