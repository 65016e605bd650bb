"""One run of the search: shortlist terms, sample among them, relearn the shrinkage and the noise, and again."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from engine.models.bayes.basis import Basis
from engine.models.bayes.inputs import Batch
from engine.models.bayes.noise import Noise, learn_noise
from engine.models.bayes.sampler import VARIANCES, Sampler, State
from engine.models.bayes.search import shortlist
from engine.models.bayes.shrinkage import Shrinkage
from engine.models.bayes.terms import NO_TERMS, Prior, distinct

MOVES = 20  # between two updates of the shrinkage, and three more for each term in use


class Visit(NamedTuple):
    """What one sweep saw of the posterior."""

    terms: np.ndarray  # the crowd first
    coefficients: np.ndarray  # columns x (the mean, then draws)


class Chain:
    """A `dense` chain gives the blocks the first go at the data; the other kind gives it to the sparse terms."""

    def __init__(self, basis: Basis, noise: Noise, weight: np.ndarray, dense: bool, rng: np.random.Generator) -> None:
        self.basis, self.batch, self.noise, self.weight, self.rng = basis, basis.batch, noise, weight, rng
        self.shrinkage, self.terms, self.sizes = Shrinkage(basis.group, dense), NO_TERMS, list[int]()
        self.crowd = basis.dictionary.crowd(NO_TERMS, rng)
        design, self.slope = basis.design(self.batch, self.crowd)
        gram = (design * weight) @ design.T
        for _ in range(3 if dense else 1):
            mean = self.shrinkage.learn(gram, VARIANCES[:0], len(weight), dense)
        self.expected = self.batch.y - design[-1] + mean @ design[:-1]
        self.sweep()

    def reweigh(self) -> None:
        batch = self.batch
        x = batch.values[: len(self.noise.slopes) - 1]
        expected = self.expected.round(6)  # or rounding errors, which follow the outcome, would rank equal customers
        if not batch.binary:
            self.noise = learn_noise(expected, batch.treated, x, batch.y)
        self.weight = 1 / self.noise.variance(expected, batch.treated, x)

    def evidence(self, weight: np.ndarray) -> float:
        """The log posterior weight of this chain's neighbourhood. Chains compare only under the same `weight`."""
        design, _ = self.basis.design(self.batch, np.vstack([self.crowd, self.terms]))
        fit = self.shrinkage.evidence((design * weight) @ design.T, VARIANCES[self.sizes], len(weight))
        return fit + self.sampler.log_weight()

    def sweep(self, hints: np.ndarray = NO_TERMS, draws: int = 0, others: Iterable[Batch] = ()) -> Visit:
        """`hints` join the shortlist. `others` are labels that the search has no time for: they weigh in after it."""
        batch, dictionary, shrinkage, fixed = self.batch, self.basis.dictionary, self.shrinkage, len(self.basis.group)
        residual, root_weight = batch.y - self.expected, np.sqrt(self.weight)
        precision = self.weight * self.slope / shrinkage.noise
        terms = shortlist(dictionary, self.terms, batch, precision * residual, precision * self.slope, self.rng)
        terms, self.crowd = distinct(np.vstack([terms, hints])), dictionary.crowd(self.terms, self.rng)
        columns = np.vstack([self.crowd, terms])
        design, _ = self.basis.design(batch, columns)
        design *= root_weight
        gram, count = design @ design.T, len(batch.y)
        doubt = _doubt(design[fixed:-1], design[:2], gram[:2, :2], gram[:2, fixed:-1], root_weight * residual)
        present = list(range(len(self.terms)))
        for other in others:
            if count == len(batch.y):
                used = np.r_[: fixed + len(present), -1]
                mean = shrinkage.solve(gram[used][:, used], VARIANCES[self.sizes])[0]
            more, _ = self.basis.design(other, columns)
            expected = other.y - more[-1] + mean @ more[: len(mean)]
            more /= np.sqrt(self.noise.variance(expected, other.treated, other.values))
            gram, count = gram + more @ more.T, count + len(other.y)

        prior = Prior(dictionary, terms)
        for step in range(2 if count == len(batch.y) else 6):
            # Integrate the grouped columns out, so that a move costs little however many of them there are.
            scaled = gram / shrinkage.noise
            root = np.linalg.inv(np.linalg.cholesky(scaled[:fixed, :fixed] + np.diag(1 / shrinkage.prior)))
            shared = root @ scaled[:fixed, fixed:]
            rest = scaled[fixed:, fixed:] - shared.T @ shared
            self.sampler = Sampler(rest[:-1, :-1], rest[-1, :-1], doubt, prior, present, self.sizes)
            states = [self.sampler.move(*dice) for dice in self.rng.random((MOVES + 3 * len(present), 2)).tolist()]
            present, self.sizes = states[-1].terms, states[-1].sizes
            used = np.r_[:fixed, np.array(present, int) + fixed, -1]
            for _ in range(2 if step else 1):
                mean = shrinkage.learn(
                    gram[used][:, used], VARIANCES[self.sizes], count, step > 0 or len(self.terms) > 0
                )
        self.terms = terms[present]
        self.expected = batch.y - (design[-1] - mean @ design[used[:-1]]) / root_weight
        return self._visit(terms, states, root, shared, draws)

    def _visit(self, terms: np.ndarray, states: list[State], root: np.ndarray, shared: np.ndarray, draws: int) -> Visit:
        """The terms' mean and draws; the grouped columns' follow from those, being normal given them."""
        table = np.zeros((len(terms), 1 + draws))
        for state in states:
            table[state.terms, 0] += state.mean / len(states)
        for number, index in enumerate(np.linspace(0, len(states) - 1, draws).astype(int), 1):
            state = states[index]
            noise = np.linalg.cholesky(state.covariance) @ self.rng.normal(size=len(state.terms))
            table[state.terms, number] = state.mean + noise
        whitened = shared[:, -1:] - shared[:, :-1] @ table
        whitened[:, 1:] += self.rng.normal(size=(len(root), draws))
        seen = table.any(1)
        return Visit(np.vstack([self.crowd, terms[seen]]), np.vstack([root.T @ whitened, table[seen]]))


def _doubt(terms: np.ndarray, means: np.ndarray, gram: np.ndarray, cross: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """How much noisier than average the customers are that each term rests on.

    A few big spenders, or a few buyers where buying is rare, would otherwise pass for a segment.
    """
    squares = terms - np.linalg.solve(gram, cross).T @ means
    score = squares @ errors
    squares *= squares
    spread = squares @ errors**2 + 1e-12
    excess = np.maximum(0, spread / (squares.sum(1) * np.mean(errors**2) + 1e-12) - 1)
    # Large residuals that the term itself would explain, and many of them, are no reason for doubt.
    return 1 + excess * np.exp(-((score**2 / spread / 20) ** 2))
