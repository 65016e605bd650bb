"""A collapsed Gibbs sampler over which terms are in the model, with every coefficient integrated out.

Adding a term with prior variance v, whose column has information I and score S given the others, multiplies the
marginal likelihood by the Bayes factor

    (1 + v I)^(-1/2) exp(v S² / (2 (1 + v I))).
"""

from dataclasses import dataclass
from math import exp, log

import numpy as np

from engine.models.bayes.terms import TermPrior

DISCOUNTED = 10  # log odds; past these, a term's evidence counts in full however overdispersed it is
MOST_TERMS = 48


@dataclass(frozen=True)
class State:
    """One model, and the normal posterior of its coefficients."""

    terms: list[int]
    sizes: list[int]
    mean: np.ndarray
    covariance: np.ndarray


class Marginal:
    """A regression with its first columns integrated out, so that a move costs little however many of them there are.

    `gram` is the cross-product, over the noise, of those columns, the candidate terms and the outcome.
    """

    def __init__(self, gram: np.ndarray, variances: np.ndarray) -> None:
        first = len(variances)
        self.root = np.linalg.inv(np.linalg.cholesky(gram[:first, :first] + np.diag(1 / variances)))
        self.cross = self.root @ gram[:first, first:]
        rest = gram[first:, first:] - self.cross.T @ self.cross
        self.gram, self.moment = rest[:-1, :-1], rest[-1, :-1]

    def coefficients(self, states: list[State], draws: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Which terms were visited; and for the first columns and those terms, the posterior mean and then draws."""
        table = np.zeros((len(self.moment), 1 + draws))
        for state in states:
            table[state.terms, 0] += state.mean / len(states)
        for number, index in enumerate(np.linspace(0, len(states) - 1, draws).astype(int), 1):
            state = states[index]
            error = np.linalg.cholesky(state.covariance) @ rng.normal(size=len(state.terms))
            table[state.terms, number] = state.mean + error
        # Given the terms' coefficients, the others are normal.
        whitened = self.cross[:, -1:] - self.cross[:, :-1] @ table
        whitened[:, 1:] += rng.normal(size=(len(self.root), draws))
        seen = np.count_nonzero(table, axis=1) > 0
        return seen, np.vstack([self.root.T @ whitened, table[seen]])


class Sampler:
    """`gram` and `moment` are X'C⁻¹X and X'C⁻¹y, C being the covariance of all else.

    As in quasi-likelihood, a term's evidence is divided by its `dispersion`.
    """

    def __init__(
        self,
        gram: np.ndarray,
        moment: np.ndarray,
        dispersion: np.ndarray,
        prior: TermPrior,
        terms: list[int],
        sizes: list[int],
    ) -> None:
        self.gram, self.moment, self.prior, self.variances = gram, moment, prior, prior.variances
        self.discount, self.largest_discount = 1 / dispersion, 2 * DISCOUNTED * (dispersion - 1)
        self._enter(terms, sizes)

    def run(self, moves: int, rng: np.random.Generator) -> list[State]:
        return [self.move(*uniforms) for uniforms in rng.random((moves, 2)).tolist()]

    def move(self, which: float, pick: float) -> State:
        """Take out one term or none, then put in any term or none by its exact odds. Takes two uniform numbers."""
        terms, sizes = self.state.terms, self.state.sizes
        out = min(int(2 * which * len(terms)), len(terms))  # half the time, none
        if out == MOST_TERMS or (not terms and which < 0.5):
            return self.state
        cumulative, nothing = self._conditional(out)
        size, term = divmod(int(cumulative.searchsorted(pick * (cumulative[-1] + nothing))), len(self.moment))
        put, put_size = ([term], [size]) if size < len(self.variances) else ([], [])
        if (put, put_size) != (terms[out : out + 1], sizes[out : out + 1]):
            self._enter(terms[:out] + put + terms[out + 1 :], sizes[:out] + put_size + sizes[out + 1 :])
        return self.state

    def log_weight(self) -> float:
        """What to add to the model's log-likelihood for its prior, and for the models that differ from it in a term."""
        terms, sizes, prior, total = self.state.terms, self.state.sizes, self.prior, 0.0
        for count, (term, size) in enumerate(zip(terms, sizes, strict=True)):
            total += prior.log_chance(terms[:count])[term] + prior.log_size_chance(sizes[:count])[size] + log(count + 1)
            odds = self._log_odds(count) + log(len(terms))
            top = max(odds.max(), 0)
            total += top + log(np.exp(odds - top).sum() + exp(-top)) - odds[size, term]
        return total

    def _enter(self, terms: list[int], sizes: list[int]) -> None:
        """Make this the present model, and find each candidate's information and score given it."""
        rows, moment = self.gram.take(terms, 0), self.moment.take(terms)
        precision = rows.take(terms, 1)
        precision.flat[:: len(terms) + 1] += 1 / self.variances.take(sizes)
        covariance = np.linalg.inv(precision)
        self.state, self.projection = State(terms, sizes, covariance @ moment, covariance), covariance @ rows
        self.information = self.gram.diagonal() - np.einsum("ij,ij->j", self.projection, rows)
        self.score = self.moment - moment @ self.projection
        self.conditionals: dict[int, tuple[np.ndarray, float]] = {}

    def _conditional(self, out: int) -> tuple[np.ndarray, float]:
        """The cumulative weights of each size and term for place `out`, and the weight of leaving it empty."""
        if out not in self.conditionals:
            odds = self._log_odds(out)
            top = max(odds.max(), 0)
            self.conditionals[out] = np.exp(odds.ravel() - top).cumsum(), exp(-top)
        return self.conditionals[out]

    def _log_odds(self, out: int) -> np.ndarray:
        """Sizes x terms: the log odds of each in place `out`, against leaving that place empty."""
        state, information, score = self.state, self.information, self.score
        if out < len(state.terms):
            freed = self.projection[out] / state.covariance[out, out]
            information, score = information + freed * self.projection[out], score + freed * state.mean[out]
        others = state.terms[:out] + state.terms[out + 1 :]
        spread = 1 + self.variances[:, None] * np.maximum(information, 0)
        gain = self.variances[:, None] * (score * score) / spread
        odds = 0.5 * (np.maximum(gain * self.discount, gain - self.largest_discount) - np.log(spread))
        odds += self.prior.log_chance(others)
        odds += self.prior.log_size_chance(state.sizes[:out] + state.sizes[out + 1 :])[:, None]
        odds[:, others] = -np.inf
        return odds
