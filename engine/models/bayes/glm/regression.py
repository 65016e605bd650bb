"""A generalised linear model with groups of shrunken columns and sparse terms, by Laplace's approximation.

About the present linear predictor, each label's log-likelihood is taken as quadratic. The model is then linear and
normal, so the terms can be sampled with all coefficients integrated out, and the predictor moves to their posterior
mean. A `gram` is the curvature-weighted cross-product of the columns and, last, the working outcome.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.models.bayes.glm.families import Family
from engine.models.bayes.glm.sample import Sample
from engine.models.bayes.noise import overdispersion
from engine.models.bayes.sampler import Marginal, Sampler, State
from engine.models.bayes.search import shortlist
from engine.models.bayes.terms import NO_TERMS, Dictionary, TermPrior, distinct

GRID = np.linspace(-4, 4, 33)  # of a group's log standard deviation, in prior standard deviations
REMEMBERED = 80  # of a sweep's most visited terms, which stay on the next one's shortlist
KNOWN = -1  # the group of columns whose variance is not learnt


@dataclass(frozen=True)
class Groups:
    """Column i is N(0, scale[group[i]] x variance[i]), and each group's scale is log-normal about one."""

    group: np.ndarray
    variance: np.ndarray
    log_spread: float

    @classmethod
    def of(cls, parts: list[tuple], log_spread: float) -> "Groups":
        """From (group, standard deviation) of each run of columns. Either may be one value for the whole run."""
        group, spread = np.hstack([np.broadcast_arrays(*np.atleast_1d(*part)) for part in parts])
        return cls(group.astype(int), spread**2, log_spread)

    def learnt(self, gram: np.ndarray, present: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The columns' new variances; and under the `present` ones, the posterior mean and the effective parameters.

        `present` may go on past the groups, with the variances of terms.
        """
        covariance = np.linalg.inv(gram[:-1, :-1] + np.diag(1 / present))
        mean, variance = covariance @ gram[-1, :-1], self.variance.copy()
        for group in np.unique(self.group[self.group != KNOWN]):
            own = np.flatnonzero(self.group == group)
            precision, root = np.linalg.inv(covariance[np.ix_(own, own)]), np.sqrt(self.variance[own])
            information = (precision - np.diag(1 / present[own])) * root * root[:, None]
            variance[own] *= self._scale(information, root * (precision @ mean[own]))
        return variance, mean, float(np.sum(1 - covariance.diagonal() / present))

    def _scale(self, information: np.ndarray, score: np.ndarray) -> float:
        """The scale that shrinks a group as much as its posterior does on average, given what the others leave."""
        values, vectors = np.linalg.eigh(information)
        scales = np.exp(2 * self.log_spread * GRID)
        spread = 1 + scales[:, None] * values.clip(0)
        odds = 0.5 * ((scales[:, None] * (score @ vectors) ** 2 / spread - np.log(spread)).sum(1) - GRID**2)
        weight = np.exp(odds - odds.max()) / spread.mean(1)
        return float(weight @ scales / weight.sum())


class TermSpace(NamedTuple):
    """The terms that can be built for a sample."""

    dictionary: Dictionary
    values: np.ndarray  # columns x labels
    arms: list[slice]
    gain: np.ndarray | float = 1  # multiplies every term

    def columns(self, terms: np.ndarray) -> np.ndarray:
        return self.dictionary.columns(terms, self.values, self.arms) * self.gain


@dataclass
class HeldOut:
    sample: Sample
    design: np.ndarray
    predictor: np.ndarray


def add_to(gram: np.ndarray, part: np.ndarray) -> None:
    """`part` is a gram of the first columns alone."""
    shared = np.r_[: len(part) - 1, -1]
    gram[np.ix_(shared, shared)] += part


def working_gram(family: Family, sample: Sample, design: np.ndarray, predictor: np.ndarray) -> np.ndarray:
    """`design` is columns x labels, and `predictor` leaves out the sample's offset."""
    weighted = _weighted(family, sample, design, predictor)[0]
    return weighted @ weighted.T


def _weighted(
    family: Family, sample: Sample, design: np.ndarray, predictor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The design and the working outcome, times the root of the curvature; and Pearson's residuals."""
    gradient, curvature = family.derivatives(predictor + sample.offset, sample.y)
    root, weighted = np.sqrt(curvature), np.empty((len(design) + 1, len(predictor)))
    np.multiply(design, root, out=weighted[:-1])
    weighted[-1] = root * predictor + gradient / root
    return weighted, gradient / root


class Regression:
    """`design` holds the grouped columns, the intercept first.

    Only the first of those columns, and no terms, apply to the labels that are `held_out`.
    """

    def __init__(
        self,
        family: Family,
        sample: Sample,
        design: np.ndarray,
        groups: Groups,
        predictor: np.ndarray,
        held_out: HeldOut | None = None,
    ) -> None:
        self.family, self.sample, self.design, self.groups, self.held_out = family, sample, design, groups, held_out
        self.predictor, self.variance, self.parameters = predictor, groups.variance, 0.0
        self.terms, self.sizes, self.visited = NO_TERMS, list[int](), NO_TERMS

    def step(self) -> None:
        """One of Newton's steps without terms, and an update of the variances."""
        gram = self._with_hold_out(working_gram(self.family, self.sample, self.design, self.predictor))
        self.variance, self.mean, self.parameters = self.groups.learnt(gram, self.variance)
        self._move(self.design)

    def sweep(self, space: TermSpace, moves: int, rng: np.random.Generator) -> None:
        """Shortlist terms, sample among them, and move to the posterior mean."""
        gradient, curvature = self.family.derivatives(self.predictor + self.sample.offset, self.sample.y)
        dictionary, values, arms, gain = space
        found = shortlist(dictionary, self.terms, values, arms, gradient * gain, curvature * gain**2, rng)
        self.candidates = distinct(np.vstack([found, self.visited]))
        self.prior, grouped = TermPrior(dictionary, self.candidates), len(self.design)
        design = np.vstack([self.design, space.columns(self.candidates)])
        weighted, errors = _weighted(self.family, self.sample, design, self.predictor)
        gram = weighted @ weighted.T
        self.dispersion = overdispersion(weighted[grouped:-1], weighted[:1], gram[:1, :1], gram[:1, grouped:-1], errors)
        self.present = list(range(len(self.terms)))
        self.sample_terms(self._with_hold_out(gram), moves, rng)
        self._move(design)

    def sample_terms(self, gram: np.ndarray, moves: int, rng: np.random.Generator) -> None:
        """Half the `moves` to settle, an update of the variances, and all the `moves` to average over."""
        for count in moves // 2, moves:
            if count == moves:
                used = np.r_[: len(self.design), np.array(self.present, int) + len(self.design), -1]
                present = np.r_[self.variance, self.prior.variances[self.sizes]]
                self.variance, _, self.parameters = self.groups.learnt(gram[np.ix_(used, used)], present)
            self.marginal = marginal = Marginal(gram, self.variance)
            sampler = Sampler(marginal.gram, marginal.moment, self.dispersion, self.prior, self.present, self.sizes)
            self.states: list[State] = sampler.run(count, rng)
            self.present, self.sizes = self.states[-1].terms, self.states[-1].sizes
        self.gram, self.terms = gram, self.candidates[self.present]
        seen, table = marginal.coefficients(self.states, 0, rng)
        self.mean = np.zeros(len(gram) - 1)
        self.mean[np.r_[np.ones(len(self.design), bool), seen]] = table[:, 0]
        visits = np.bincount([term for state in self.states for term in state.terms], minlength=len(seen))
        self.inclusion = visits / len(self.states)
        self.visited = self.candidates[np.argsort(-visits, kind="stable")[: min(REMEMBERED, seen.sum())]]

    def _with_hold_out(self, gram: np.ndarray) -> np.ndarray:
        held_out = self.held_out
        if held_out:
            add_to(gram, working_gram(self.family, held_out.sample, held_out.design, held_out.predictor))
        return gram

    def _move(self, design: np.ndarray) -> None:
        """Toward the predictor that the posterior mean gives, as far as is safe."""
        step = self.family.largest_step

        def moved(predictor: np.ndarray, columns: np.ndarray) -> np.ndarray:
            return predictor + (self.mean[: len(columns)] @ columns - predictor).clip(-step, step)

        self.predictor = moved(self.predictor, design)
        if self.held_out:
            self.held_out.predictor = moved(self.held_out.predictor, self.held_out.design)
