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
from engine.benchmark.dataset import Dataset, room
from engine.benchmark.methods import paper_options
from engine.data.audience import Audience
from engine.design.declared import Design
from engine.design.offers import Offer
from engine.design.streams import Stream, stream
from engine.errors import InputError
from engine.models.base import Fit, Labels
from engine.models.registry import look_up
from engine.models.scores import CHUNK, score

Fitter = Callable[[Audience, Labels, int], Fit | list[Fit]]  # one for each offer


@dataclass(frozen=True)
class Run:
    labels: Labels
    fits: list[Fit]
    test: np.ndarray  # rows that no fit has seen an outcome of
    uplift: np.ndarray  # predicted for them; with several offers, a column for each
    seconds: float  # to choose, fit and predict, shared work included

    @property
    def fit(self) -> Fit:
        [sole] = self.fits
        return sole


@dataclass(frozen=True)
class Experiment:
    """One data set, model and seed. The test set and the random labels depend on the data and the seed alone."""

    data: Dataset
    fit: Fitter
    seed: int
    paper: bool = False  # strategies follow their papers to the letter
    _first_waves: dict[int, tuple[Run, Pool]] = field(default_factory=dict, init=False, repr=False)

    def rounds(self, strategy: str, budget: int, rounds: int = 4, audit_share: float | None = 0) -> Run:
        """A whole campaign in equal rounds: simulated, or replayed if the data is a logged trial."""
        self._check(budget)
        pool, labels, started = self._pool, self._no_labels, perf_counter()
        learns = look_up(STRATEGIES, strategy, "strategy").needs_draws
        for number in range(1, rounds + 1):
            if learns and labels.usable:
                pool = self._scored(self._fits(labels))
            size = budget * number // rounds - len(labels)
            labels = self._extend(pool, labels, strategy, size, number, audit_share, budget - len(labels))
        return self._finish(labels, self.test, started)

    def one_shot(self, strategy: str, first: int, second: int) -> Run:
        """A random first wave, fitted once for all strategies and sizes, then one batch of `second`."""
        self._check(first + second)
        if first not in self._first_waves:
            pool, started = self._pool, perf_counter()
            run = self._finish(self._extend(pool, self._no_labels, "random", first, 1), self.test, started)
            self._first_waves[first] = run, self._scored(run.fits)
        run, pool = self._first_waves[first]
        if not second:
            return run
        started = perf_counter() - run.seconds
        return self._finish(self._extend(pool, run.labels, strategy, second, 2), self.test, started)

    def swapped_folds(self, folds: int, size: int | None = None) -> Iterator[Run]:
        """Train on each fold in turn and test on all the others: 20 folds is "5% training". Folds run on demand.

        With a `size`, each fold is cut to exactly that many, or filled up from the next.
        """
        data, rng = self.data, stream(self.seed, Stream.SWAPPED_FOLDS)
        place = rng.permutation(len(data))
        fold = place % folds
        arm = balanced_arms([fold], rng) if data.arm is None else data.arm
        for number in range(folds):
            order = np.lexsort([place, (fold - number) % folds])
            rows, test = map(np.sort, np.split(order, [size or np.sum(fold == number)]))
            labels = self._labels(rows, arm[rows], np.full((len(rows), 1), 0.5), np.ones(len(rows), int))
            yield self._finish(labels, test, perf_counter())

    @cached_property
    def test(self) -> np.ndarray:
        order = stream(self.seed, Stream.TEST_SET).permutation(len(self.data))
        return np.sort(order[: len(order) - room(len(order), self.data.test_share)])

    @cached_property
    def _pool(self) -> Pool:
        data, nobody = self.data, np.empty(0, int)
        candidates = np.setdiff1d(np.arange(len(data)), self.test, assume_unique=True)
        pool = Pool(data.audience, find_clusters(data.audience, self.seed), None, candidates, nobody, nobody)
        if data.offers == 1:
            return replace(pool, arms=data.arm)
        # The papers' half-and-half cap knows one offer, so here strategies are not told the logged arms.
        return replace(pool, design=Design(tuple(Offer(str(number)) for number in range(data.offers))))

    @property
    def _no_labels(self) -> Labels:
        nobody = np.empty(0, int)
        return self._labels(nobody, nobody, np.empty((0, 1)), nobody)

    def _check(self, budget: int) -> None:
        if budget > (left := len(self.data) - len(self.test)):
            raise InputError(f"A budget of {budget:,} is more than the {left:,} customers outside the test set.")

    def _extend(
        self,
        pool: Pool,
        labels: Labels,
        strategy: str,
        size: int,
        number: int,
        audit_share: float | None = 0,
        left: int = 0,
    ) -> Labels:
        pool = replace(pool, candidates=pool.candidates[~np.isin(pool.candidates, labels.rows)], labelled=labels.rows)
        options = paper_options(look_up(STRATEGIES, strategy, "strategy"), self.paper)
        batch = plan_round(pool, strategy, size, self.seed, number, audit_share, left, options)
        return self._labels(
            np.r_[labels.rows, batch["row"]],
            np.r_[labels.arm, batch["arm"]],
            np.r_[labels.probability, batch["probability"]][:, None],
            np.r_[labels.round, np.full(len(batch), number)],
        )

    def _labels(self, rows: np.ndarray, arm: np.ndarray, chances: np.ndarray, number: np.ndarray) -> Labels:
        """What a trial logged stands in place of what was drawn here."""
        data = self.data
        if data.arm is not None and data.chances is not None:
            arm, chances = data.arm[rows], data.chances[rows]
        if data.round is not None:
            number = data.round[rows]
        return Labels(rows, arm > 0, chances.sum(1), data.outcome(rows, arm), number, arm.astype(np.int8), chances)

    def _fits(self, labels: Labels) -> list[Fit]:
        fits = self.fit(self.data.audience, labels, self.seed)
        return [fits] if isinstance(fits, Fit) else fits

    def _scored(self, fits: list[Fit]) -> Pool:
        scores = tuple(score(fit, len(self.data), self.seed) for fit in fits)
        return replace(self._pool, scores=scores[0], offers=scores)

    def _finish(self, labels: Labels, test: np.ndarray, started: float) -> Run:
        fits, chunks = self._fits(labels), np.array_split(test, len(test) // CHUNK + 1)
        uplift = [np.concatenate([fit.predict(rows)[1] for rows in chunks]) for fit in fits]
        return Run(labels, fits, test, np.column_stack(uplift) if fits[1:] else uplift[0], perf_counter() - started)
