"""A Gibbs sampler over which terms are in the model, with every coefficient integrated out."""

from dataclasses import dataclass
from math import exp, log

import numpy as np

from engine.models.bayes.terms import Prior

VARIANCES = np.array([0.15, 0.5, 1.5, 4]) ** 2  # a coefficient's possible sizes, in units of the outcome's spread
SIZE_PRIOR = np.array([0.8, 0.7, 0.4, 0.1])  # an urn, like those of `Prior`
ANOTHER = 0.85  # the chance of at least one more term, however many there are
BEYOND_DOUBT = 10  # log odds; past these, more evidence counts in full
MOST = 48


@dataclass(frozen=True)
class State:
    """One model, and the normal posterior of its coefficients."""

    terms: list[int]
    sizes: list[int]
    mean: np.ndarray
    covariance: np.ndarray


class Sampler:
    """`gram` and `moment` are X'C⁻¹X and X'C⁻¹y, C being the covariance of all else. `doubt` divides evidence."""

    def __init__(
        self, gram: np.ndarray, moment: np.ndarray, doubt: np.ndarray, prior: Prior, terms: list[int], sizes: list[int]
    ) -> None:
        self.gram, self.moment, self.prior = gram, moment, prior
        self.trust, self.toll = 1 / doubt, 2 * BEYOND_DOUBT * (doubt - 1)
        self._enter(terms, sizes)

    def move(self, which: float, pick: float) -> State:
        """Take out one term or none, then put in any term or none by its exact odds. Takes two uniform numbers."""
        terms, sizes = self.state.terms, self.state.sizes
        out = min(int(2 * which * len(terms)), len(terms))  # half the time, none
        if out == MOST or (not terms and which < 0.5):
            return self.state
        if out not in self.choices:
            odds = self._odds(out)
            top = max(odds.max(), 0)
            self.choices[out] = np.exp(odds.ravel() - top).cumsum(), exp(-top)
        total, nothing = self.choices[out]
        size, term = divmod(int(total.searchsorted(pick * (total[-1] + nothing))), len(self.moment))
        put, put_size = ([term], [size]) if size < len(VARIANCES) else ([], [])
        if (put, put_size) != (terms[out : out + 1], sizes[out : out + 1]):
            self._enter(terms[:out] + put + terms[out + 1 :], sizes[:out] + put_size + sizes[out + 1 :])
        return self.state

    def log_weight(self) -> float:
        """What to add to the model's log-likelihood for its prior, and for the models that differ from it in a term."""
        terms, sizes, total = self.state.terms, self.state.sizes, 0.0
        for count, (term, size) in enumerate(zip(terms, sizes, strict=True)):
            total += self.prior.log_chance(terms[:count])[term] + _log_size_chance(sizes[:count])[size] + log(count + 1)
            odds = self._odds(count) + log(len(terms))
            top = max(odds.max(), 0)
            total += top + log(np.exp(odds - top).sum() + exp(-top)) - odds[size, term]
        return total

    def _enter(self, terms: list[int], sizes: list[int]) -> None:
        rows, moment = self.gram.take(terms, 0), self.moment.take(terms)
        precision = rows.take(terms, 1)
        precision.flat[:: len(terms) + 1] += 1 / VARIANCES.take(sizes)
        covariance = np.linalg.inv(precision)
        self.state, self.reach = State(terms, sizes, covariance @ moment, covariance), covariance @ rows
        self.information = self.gram.diagonal() - np.einsum("ij,ij->j", self.reach, rows)
        self.score = self.moment - moment @ self.reach
        self.choices: dict[int, tuple[np.ndarray, float]] = {}

    def _odds(self, out: int) -> np.ndarray:
        """Sizes x terms: the log odds of each in place `out`, against leaving that place empty."""
        state, information, score = self.state, self.information, self.score
        if out < len(state.terms):
            freed = self.reach[out] / state.covariance[out, out]
            information, score = information + freed * self.reach[out], score + freed * state.mean[out]
        others = state.terms[:out] + state.terms[out + 1 :]
        spread = 1 + VARIANCES[:, None] * np.maximum(information, 0)
        gain = VARIANCES[:, None] * (score * score) / spread
        odds = 0.5 * (np.maximum(gain * self.trust, gain - self.toll) - np.log(spread))
        odds += self.prior.log_chance(others)
        odds += _log_size_chance(state.sizes[:out] + state.sizes[out + 1 :])[:, None]
        odds[:, others] = -np.inf
        return odds


def _log_size_chance(sizes: list[int]) -> np.ndarray:
    counts = [start + sizes.count(size) for size, start in enumerate(SIZE_PRIOR.tolist())]
    return np.log(counts) + log(ANOTHER / sum(counts))
