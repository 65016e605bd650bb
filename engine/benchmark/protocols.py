"""How a method gets its labels, and on whom it is then scored. Batches come from a live campaign's `plan_round`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter

import numpy as np

from engine.acquisition import STRATEGIES
from engine.acquisition.arms import balanced_arms
from engine.acquisition.base import Pool
from engine.acquisition.clusters import find_clusters
from engine.acquisition.rounds import plan_round
from engine.benchmark.dataset import Dataset
from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.errors import InputError
from engine.models.base import Fit, Labels
from engine.models.registry import look_up
from engine.models.scores import CHUNK, Scores, score

Fitter = Callable[[Audience, Labels, int], Fit]
NO_LABELS = Labels(np.empty(0, int), np.empty(0, bool), np.empty(0), np.empty(0), np.empty(0, int))


@dataclass(frozen=True)
class Run:
    labels: Labels
    fit: Fit
    test: np.ndarray  # rows that no fit has seen an outcome of
    uplift: np.ndarray  # predicted for them
    seconds: float  # to choose, fit and predict, shared work included


@dataclass(frozen=True)
class Experiment:
    """One data set, model and seed. The test set and the random labels depend on the data and the seed alone."""

    data: Dataset
    fit: Fitter
    seed: int
    _first_waves: dict[int, tuple[Run, Scores]] = field(default_factory=dict, init=False, repr=False)

    def rounds(self, strategy: str, budget: int, rounds: int = 4, audit_share: float = 0) -> Run:
        """A whole campaign in equal rounds: simulated, or replayed if the data is a logged trial."""
        self._check(budget)
        pool, labels, started = self._pool, NO_LABELS, perf_counter()
        learns = look_up(STRATEGIES, strategy, "strategy").needs_draws
        for number in range(1, rounds + 1):
            if learns and labels.usable:
                pool = replace(pool, scores=self._score(self.fit(pool.audience, labels, self.seed)))
            size = budget * number // rounds - len(labels)
            labels = self._extend(pool, labels, strategy, size, number, audit_share, budget - len(labels))
        return self._finish(labels, self.test, started)

    def one_shot(self, strategy: str, first: int, second: int) -> Run:
        """A random first wave, fitted once for all strategies and sizes, then one batch of `second`."""
        self._check(first + second)
        if first not in self._first_waves:
            pool, started = self._pool, perf_counter()
            run = self._finish(self._extend(pool, NO_LABELS, "random", first, 1), self.test, started)
            self._first_waves[first] = run, self._score(run.fit)
        run, scores = self._first_waves[first]
        if not second:
            return run
        started = perf_counter() - run.seconds
        labels = self._extend(replace(self._pool, scores=scores), run.labels, strategy, second, 2)
        return self._finish(labels, self.test, started)

    def swapped_folds(self, folds: int) -> Iterator[Run]:
        """Train on each fold in turn and test on all the others: 20 folds is "5% training". Folds run on demand."""
        data, rng = self.data, stream(self.seed, Stream.SWAPPED_FOLDS)
        fold = rng.permutation(len(data)) % folds
        treated = balanced_arms([fold], rng) if data.treated is None else data.treated
        for number in range(folds):
            rows = np.flatnonzero(fold == number)
            labels = self._labels(rows, treated[rows], np.full(len(rows), 0.5), np.ones(len(rows), int))
            yield self._finish(labels, np.flatnonzero(fold != number), perf_counter())

    @cached_property
    def test(self) -> np.ndarray:
        order = stream(self.seed, Stream.TEST_SET).permutation(len(self.data))
        return np.sort(order[: round(len(order) * self.data.test_share)])

    @cached_property
    def _pool(self) -> Pool:
        clusters = find_clusters(self.data.audience, self.seed)
        candidates = np.setdiff1d(np.arange(len(self.data)), self.test, assume_unique=True)
        return Pool(
            self.data.audience, clusters, None, candidates, NO_LABELS.rows, NO_LABELS.rows, arms=self.data.treated
        )

    def _check(self, budget: int) -> None:
        if budget > (room := len(self.data) - len(self.test)):
            raise InputError(f"A budget of {budget:,} is more than the {room:,} customers outside the test set.")

    def _extend(
        self, pool: Pool, labels: Labels, strategy: str, size: int, number: int, audit_share: float = 0, left: int = 0
    ) -> Labels:
        pool = replace(pool, candidates=pool.candidates[~np.isin(pool.candidates, labels.rows)], labelled=labels.rows)
        batch = plan_round(pool, strategy, size, self.seed, number, audit_share, left)
        return self._labels(
            np.r_[labels.rows, batch["row"]],
            np.r_[labels.treated, batch["treated"]],
            np.r_[labels.probability, batch["probability"]],
            np.r_[labels.round, np.full(len(batch), number)],
        )

    def _labels(self, rows: np.ndarray, treated: np.ndarray, probability: np.ndarray, number: np.ndarray) -> Labels:
        if self.data.probability is not None:
            probability = self.data.probability[rows]
        if self.data.round is not None:
            number = self.data.round[rows]
        return Labels(rows, treated, probability, self.data.outcome(rows, treated), number)

    def _score(self, fit: Fit) -> Scores:
        return score(fit, len(self.data), self.seed)

    def _finish(self, labels: Labels, test: np.ndarray, started: float) -> Run:
        fit = self.fit(self.data.audience, labels, self.seed)
        uplift = np.concatenate([fit.predict(rows)[1] for rows in np.array_split(test, len(test) // CHUNK + 1)])
        return Run(labels, fit, test, uplift, perf_counter() - started)
