"""One Markov chain over the sparse terms, which relearns the variances and the noise as it goes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from engine.models.bayes.gaussian.basis import Basis
from engine.models.bayes.gaussian.shrinkage import Shrinkage
from engine.models.bayes.noise import Noise, learn_noise, overdispersion
from engine.models.bayes.sampler import Marginal, Sampler, State
from engine.models.bayes.search import BROAD, NARROW, shortlist
from engine.models.bayes.terms import NO_TERMS, TermPrior, distinct

MOVES, MOVES_A_TERM = 20, 3  # of the sampler between two updates of the variances
UPDATES = 2  # of the variances in a sweep
DENSE_START = 3  # updates of the variances before a dense chain's first sweep
WIDE, FEW_LABELS = 24, 4000  # a search among more columns must be broad, and with so few labels it can afford to be
LABELS_A_COLUMN = 8  # with fewer, a broad or long search fits more noise than signal


class Sweep(NamedTuple):
    """What one sweep saw of the posterior."""

    terms: np.ndarray  # the random features first
    coefficients: np.ndarray  # columns x (the mean, then draws)


class Chain:
    """A `dense` chain gives the blocks the first go at the data; the other kind gives it to the sparse terms.

    A `gram` is the weighted cross-product of the grouped columns, then some terms, then the outcome.
    """

    def __init__(self, basis: Basis, noise: Noise, weight: np.ndarray, dense: bool, rng: np.random.Generator) -> None:
        self.basis, self.batch, self.noise, self.weight, self.rng = basis, basis.batch, noise, weight, rng
        self.shrinkage, self.terms, self.sizes = Shrinkage(basis.group, dense), NO_TERMS, list[int]()
        self.scarce = len(weight) < LABELS_A_COLUMN * len(basis.values)
        broad = len(basis.values) > WIDE and len(weight) <= FEW_LABELS and not self.scarce
        self.breadth = BROAD if broad else NARROW
        self.random = basis.random_features(NO_TERMS, rng)
        design, self.slope = basis.design(self.batch, self.random)
        gram = (design * weight) @ design.T
        for _ in range(DENSE_START if dense else 1):
            mean = self.shrinkage.update(gram, self._term_variances, len(weight), dense)
        self.expected = self.batch.y - design[-1] + mean @ design[:-1]
        self.sweep()

    def update_noise(self) -> None:
        batch = self.batch
        x = batch.values[: len(self.noise.slopes) - 1]
        expected = self.expected.round(6)  # or rounding errors, which follow the outcome, would rank equal customers
        self.noise = learn_noise(expected, batch.treated, x, batch.y)
        self.weight = 1 / self.noise.variance(expected, batch.treated, x)

    def log_evidence(self, weight: np.ndarray) -> float:
        """The log posterior weight of this chain's neighbourhood. Chains compare only under the same `weight`."""
        design, _ = self.basis.design(self.batch, np.vstack([self.random, self.terms]))
        likelihood = self.shrinkage.log_evidence((design * weight) @ design.T, self._term_variances, len(weight))
        return likelihood + self.sampler.log_weight() + sum(index.log_prior for index in self.basis.indices)

    def sweep(self, hints: np.ndarray = NO_TERMS, draws: int = 0) -> Sweep:
        """Shortlist terms, sample among them, and draw coefficients. `hints` join the shortlist."""
        y, root_weight, grouped = self.batch.y, np.sqrt(self.weight), len(self.basis.group)
        candidates = distinct(np.vstack([self._shortlist(), hints]))
        self.random = self.basis.random_features(self.terms, self.rng)
        columns = np.vstack([self.random, candidates])
        design = self.basis.design(self.batch, columns)[0]
        design *= root_weight
        gram = design @ design.T
        errors = root_weight * (y - self.expected)
        dispersion = overdispersion(design[grouped:-1], design[:2], gram[:2, :2], gram[:2, grouped:-1], errors)

        marginal, states, mean = self._sample_terms(gram, candidates, dispersion)
        present = states[-1].terms
        self.terms = candidates[present]
        self.expected = y - (design[-1] - mean @ design[self._in_use(present)[:-1]]) / root_weight
        seen, coefficients = marginal.coefficients(states, draws, self.rng)
        return Sweep(np.vstack([self.random, candidates[seen]]), coefficients)

    @property
    def _term_variances(self) -> np.ndarray:
        return self.basis.dictionary.variances[self.sizes]

    def _in_use(self, present: Iterable[int]) -> np.ndarray:
        """The rows of a gram that hold the grouped columns, these candidates and the outcome."""
        grouped = len(self.basis.group)
        return np.r_[:grouped, np.fromiter(present, int) + grouped, -1]

    def _shortlist(self) -> np.ndarray:
        precision = self.weight * self.slope / self.shrinkage.noise
        gradient, curvature = precision * (self.batch.y - self.expected), precision * self.slope
        return shortlist(
            self.basis.dictionary,
            self.terms,
            self.basis.values,
            self.batch.arms,
            gradient,
            curvature,
            self.rng,
            self.breadth,
        )

    def _sample_terms(
        self, gram: np.ndarray, candidates: np.ndarray, dispersion: np.ndarray
    ) -> tuple[Marginal, list[State], np.ndarray]:
        """Alternate between the terms and the variances. Gives the last run of states, and the last model's mean."""
        prior, present = TermPrior(self.basis.dictionary, candidates), list(range(len(self.terms)))
        for step in range(UPDATES):
            marginal = Marginal(gram / self.shrinkage.noise, self.shrinkage.prior)
            self.sampler = Sampler(marginal.gram, marginal.moment, dispersion, prior, present, self.sizes)
            states = self.sampler.run(MOVES + MOVES_A_TERM * len(present), self.rng)
            present, self.sizes = states[-1].terms, states[-1].sizes
            used = self._in_use(present)
            # The groups wait until the terms have had a full turn, or a sparse chain would become a dense one.
            groups = step > 0 or len(self.terms) > 0
            for _ in range(2 if step else 1):
                mean = self.shrinkage.update(gram[used][:, used], self._term_variances, len(self.weight), groups)
        return marginal, states, mean
