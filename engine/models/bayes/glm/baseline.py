"""The first stage: which columns describe what customers do without an offer, and how much each is shrunk."""

import numpy as np

from engine.models.base import Labels
from engine.models.bayes.glm.families import Family
from engine.models.bayes.glm.regression import KNOWN, Groups, Regression, TermSpace
from engine.models.bayes.glm.sample import Sample, subsample
from engine.models.bayes.inputs import Described, Inputs
from engine.models.bayes.terms import Dictionary

SEARCHED = 10_000  # labels that choose the columns; all then weigh in on their coefficients
STEPS, SWEEPS, MOVES = 4, 2, 60
LEAST_INCLUSION = 0.1  # of the posterior, for a term to be kept
ROUNDS = 0  # their group; the blocks have the next ones


class Baseline:
    """Chosen on all arms, each with a level of its own. `mean` is a first estimate, which the second stage refines.

    The coefficients are those of the level, the rounds and the `columns`.
    """

    def __init__(self, inputs: Inputs, labels: Labels, family: Family, rng: np.random.Generator) -> None:
        sample, priors = subsample(inputs, labels, SEARCHED, family.yes_no, rng), family.priors
        self.dictionary, self.setting = (
            Dictionary(inputs, priors.baseline_terms, np.ones((1, 1))),
            1 + len(sample.rounds),
        )
        regression = self._search(inputs, sample, family, float(labels.outcome.mean()), rng)
        self.family, first_term = regression.family, len(regression.design)

        # A term's prior variance is scaled by its inclusion, which keeps the average over those that stand in for it.
        kept = np.flatnonzero(regression.inclusion > LEAST_INCLUSION)
        squares = np.zeros(len(regression.candidates))
        for state in regression.states:
            squares[state.terms] += self.dictionary.variances[state.sizes] / len(regression.states)
        self.terms, own = regression.candidates[kept], first_term - labels.offers
        self.variance = np.r_[regression.variance[:own], squares[kept]]
        used = np.r_[:own, first_term + kept, own:first_term]
        precision = regression.gram[np.ix_(used, used)] + np.diag(1 / np.r_[self.variance, regression.variance[own:]])
        covariance = np.linalg.inv(precision)
        self.mean, self.effects = np.split(covariance @ regression.gram[-1, used], [len(self.variance)])
        # The root mean square of the offers' mean effects, less what noise alone would give.
        self.effect_size = max(0, np.mean(self.effects**2 - covariance.diagonal()[len(self.variance) :])) ** 0.5

    def columns(self, customers: Described) -> np.ndarray:
        return np.vstack([customers.blocks, self.dictionary.products(self.terms[:, 1:], customers.values)])

    def score(self, columns: np.ndarray) -> np.ndarray:
        """The linear predictor, less the level."""
        return self.mean[self.setting :].astype(np.float32) @ columns

    def _search(
        self, inputs: Inputs, sample: Sample, family: Family, mean: float, rng: np.random.Generator
    ) -> Regression:
        priors, offers = family.priors, np.arange(1, inputs.offers + 1)
        design = np.vstack(
            [np.ones(len(sample.y)), sample.rounds, sample.blocks, sample.arm == offers[:, None]], dtype=np.float32
        )
        parts: list[tuple] = [(KNOWN, priors.level), ([ROUNDS] * len(sample.rounds), priors.rounds)]
        parts += [(ROUNDS + 1 + inputs.block, priors.baseline), ([KNOWN] * len(offers), priors.mean_effect)]
        start = np.full(len(sample.y), family.link(mean))
        regression = Regression(family, sample, design, Groups.of(parts, priors.log_spread), start)
        for step in range(STEPS + SWEEPS):
            if step < STEPS:
                regression.step()
            else:
                regression.sweep(TermSpace(self.dictionary, sample.values, [slice(None)]), MOVES, rng)
            regression.family = regression.family.refitted(regression.predictor, sample.y, regression.parameters)
        return regression
