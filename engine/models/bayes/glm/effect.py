"""The second stage: the offers' effects and the baseline's coefficients together, and their draws for any customer."""

import numpy as np

from engine import progress
from engine.models.base import Labels
from engine.models.bayes.glm.baseline import Baseline
from engine.models.bayes.glm.basis import Basis
from engine.models.bayes.glm.families import Family
from engine.models.bayes.glm.regression import HeldOut, Regression, TermSpace, add_to, working_gram
from engine.models.bayes.glm.sample import Sample, pieces, subsample
from engine.models.bayes.inputs import Described, Inputs

SEARCHED, HELD_OUT = 16_000, 12_000  # labels that the search runs on, buyers first; the last sampling weighs them all
STEPS, SWEEPS, MOVES, LAST_MOVES = 3, 3, 40, 300
CHECKED = 2000  # labels enough to fit the logged odds, and to find the skew of an arm's draws
UNSKEWING = 3  # Newton's steps


class Posterior:
    """One generalised linear model. `labels` are in order of their arm, with outcomes as the `family` takes them."""

    def __init__(self, inputs: Inputs, labels: Labels, family: Family, draws: int, rng: np.random.Generator) -> None:
        with progress.stage(0, 0.4):
            baseline = Baseline(inputs, labels, family, rng)
        sample = subsample(inputs, labels[labels.treated], SEARCHED, family.yes_no, rng)
        held_out = subsample(inputs, labels[~labels.treated], HELD_OUT, family.yes_no, rng)
        checked = subsample(inputs, labels, CHECKED, False, rng)
        self.family, self.basis = baseline.family, Basis(inputs, baseline, checked)
        regression, space = self._start(sample, held_out)
        for _ in range(STEPS):
            regression.step()
        for _ in progress.track(range(SWEEPS)):
            regression.sweep(space, MOVES, rng)
        regression.sample_terms(self._whole_gram(inputs, labels, regression), LAST_MOVES, rng)
        self._draw(regression, draws, rng)
        self._unskew(checked, regression.mean[1 : baseline.setting], inputs.round_shares)

    def means(self, customers: Described, arms: list[int]) -> list[np.ndarray]:
        """For each arm, customers x draws of the expected outcome."""
        return [self.family.mean(predictor) for predictor in self._predictors(customers, arms)]

    def _predictors(self, customers: Described, arms: list[int]) -> list[np.ndarray]:
        shared, effect, values, gain = self.basis.columns(customers)
        effect = np.vstack([effect, self.basis.dictionary.products(self.terms[:, 1:], values) * gain])
        without = shared.T @ self.shared
        return [without + self.levels[arm] + (effect.T @ self.effects[arm - 1] if arm else 0) for arm in arms]

    def _start(self, sample: Sample, held_out: Sample) -> tuple[Regression, TermSpace]:
        """A regression at the first stage's estimate, and its possible terms."""
        basis, mean = self.basis, self.basis.baseline.mean
        design, space = basis.design(sample)
        shared = basis.design(held_out, offered=False)[0]
        start = mean @ design[: len(mean)] + basis.baseline.effects[sample.arm - 1]
        others = HeldOut(held_out, shared, mean @ shared[: len(mean)])
        return Regression(self.family, sample, design, basis.groups, start, others), space

    def _whole_gram(self, inputs: Inputs, labels: Labels, regression: Regression) -> np.ndarray:
        """Of all the labels and the last shortlist, about the search's posterior mean. Also sets the `shortfall`."""
        gram, predictors = np.zeros_like(regression.gram), []
        for offered in False, True:
            for piece in pieces(inputs, labels[labels.treated == offered]):
                design, space = self.basis.design(piece, offered)
                if offered:
                    design = np.vstack([design, space.columns(regression.candidates)])
                predictors.append(regression.mean[: len(design)] @ design)
                add_to(gram, working_gram(self.family, piece, design, predictors[-1]))
        self.shortfall = self.family.shortfall(np.concatenate(predictors), labels.outcome)
        return gram

    def _draw(self, regression: Regression, draws: int, rng: np.random.Generator) -> None:
        """Coefficients x draws, centred on the posterior mean, for a customer in the average round."""
        seen, table = regression.marginal.coefficients(regression.states, draws, rng)
        table = (table[:, 1:] + table[:, :1] - table[:, 1:].mean(1, keepdims=True)).astype(np.float32)
        basis, self.terms = self.basis, regression.candidates[seen]
        first, last = basis.baseline.setting, len(basis.baseline.mean) + 1
        self.levels, self.shared = (
            np.tile(table[0] + np.float32(self.shortfall), (basis.offers + 1, 1)),
            table[first:last],
        )
        multipliers = np.vstack([basis.multipliers, basis.dictionary.roles[self.terms[:, 0]]], dtype=np.float32)
        self.effects = multipliers.T[:, :, None] * table[last + 1 :]

    def _unskew(self, sample: Sample, rounds: np.ndarray, shares: np.ndarray) -> None:
        """Shift each arm so that its mean over the draws is the mean over the `rounds` at the draws' centre.

        Through a convex link, normal draws forecast too much, and the rounds' average level too little.
        """
        family, arms = self.family, list(range(len(self.levels)))
        for arm, predictor in zip(arms, self._predictors(sample, arms), strict=True):
            predictor = predictor[sample.arm == arm] if arm in sample.arm else predictor
            centre = predictor.mean(1, dtype=float)
            wanted = family.mean(centre[:, None] + rounds - rounds @ shares) @ shares
            for _ in range(UNSKEWING):
                means = family.mean(predictor)
                weight = family.slope(wanted) / family.variance(wanted)
                shift = np.float32(weight @ (means.mean(1) - wanted) / (weight @ family.slope(means).mean(1)))
                predictor = predictor - shift
                self.levels[arm] -= shift
