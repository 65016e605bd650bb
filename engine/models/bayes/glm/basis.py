"""The second stage's columns: those that all arms share, then the effect's grouped columns, then its sparse terms."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.design.offers import MAX_OFFERS
from engine.models.bayes.glm.baseline import Baseline
from engine.models.bayes.glm.regression import KNOWN, Groups, TermSpace
from engine.models.bayes.glm.sample import Sample
from engine.models.bayes.inputs import Described, Inputs
from engine.models.bayes.shapes import QUARTILE_RAMPS
from engine.models.bayes.terms import Dictionary

DEPARTING = 192  # block columns in which offers may differ, for all of them together
LEAST_HEADROOM_SPREAD = 0.03  # below which the baseline is too flat for a trend along it
LARGEST_EFFECT = 1  # past which a mean effect says no more of the heterogeneity
CURVED = 32  # features that get a curve of their own in the effect
REACH = 2.5  # of the baseline from its centre, past which the heterogeneity changes no more
# Groups of columns that share a learnt variance. Each offer's departure, feature's curve and block has its own.
ODDS, TREND, DEPARTURE_MEAN, DEPARTURE_TREND, DEPARTURES = range(5)
CURVES = DEPARTURES + MAX_OFFERS
BLOCKS = CURVES + CURVED


class Columns(NamedTuple):
    """Each is columns x customers."""

    shared: np.ndarray  # the baseline's, and a trend along it that bends the link
    effect: np.ndarray  # the mean effect, its trend, blocks and curves; then each offer's departure
    values: np.ndarray  # for the effect's terms to pick from: the features, and the baseline
    gain: np.ndarray  # g(x), one value a customer, which multiplies the effect's terms as it has its blocks


class Basis:
    """`sample` is of the labels in all arms."""

    def __init__(self, inputs: Inputs, baseline: Baseline, sample: Sample) -> None:
        self.baseline, self.offers, self.priors = baseline, inputs.offers, baseline.family.priors
        reference = inputs.describe(inputs.reference_rows)
        scores = baseline.score(baseline.columns(reference))
        self._standardise(scores)
        added = self.priors.heterogeneity_by_effect * min(baseline.effect_size, LARGEST_EFFECT)
        self.heterogeneity = np.hypot(self.priors.heterogeneity, added)
        self.relevance = self._relevance(inputs.block)
        self.departing = np.sort(np.argsort(-self.relevance, kind="stable")[: DEPARTING // self.offers])
        self.dictionary = self._dictionary(inputs, np.sort(scores))
        numbers = np.flatnonzero(~inputs.flag[: inputs.audience.x.shape[1]])[:CURVED]
        self.ramps = self.dictionary.factor(numbers[:, None], QUARTILE_RAMPS).reshape(-1, 1)
        self.ramp_centres = self.dictionary.products(self.ramps, reference.values).mean(1, keepdims=True)
        self.groups, self.multipliers = self._groups(inputs.block)
        # A baseline that goes with the odds of an offer must not pass for an effect, so the odds get a column. It holds
        # only what the other columns leave unexplained, or it would take from the baseline that is forecast.
        known = self._with_setting(sample, self.columns(sample).shared).astype(float)
        self.odds_fit = np.linalg.solve(known @ known.T + 1e-3 * np.eye(len(known)), known @ sample.odds)

    def columns(self, customers: Described) -> Columns:
        columns = self.baseline.columns(customers)
        score = self.baseline.score(columns)
        headroom = self._headroom(score) - self.usual_headroom
        level, trend = 1 + self.priors.saturation * headroom / self.usual_headroom, headroom / self.headroom_spread
        gain = np.exp(-self.priors.additivity * (score - self.pivot).clip(-REACH, REACH))
        blocks = customers.blocks * gain
        departures = [level, trend, blocks[self.departing]] * self.offers if self.offers > 1 else []
        curves = (self.dictionary.products(self.ramps, customers.values) - self.ramp_centres) * gain
        values = np.vstack([customers.values, (score - self.centre) / self.spread])
        return Columns(
            np.vstack([columns, trend]), np.vstack([level, trend, blocks, curves, *departures]), values, gain
        )

    def design(self, sample: Sample, offered: bool = True) -> tuple[np.ndarray, TermSpace]:
        """The grouped columns as they apply to these labels, or only the shared ones; and the possible terms."""
        shared, effect, values, gain = self.columns(sample)
        known = self._with_setting(sample, shared)
        parts = [known, sample.odds - self.odds_fit @ known]
        if offered:
            parts.append(effect * self.multipliers[:, sample.arm - 1] if self.offers > 1 else effect)
        return np.vstack(parts, dtype=np.float32), TermSpace(self.dictionary, values, sample.arms(self.offers), gain)

    def _with_setting(self, sample: Sample, columns: np.ndarray) -> np.ndarray:
        return np.vstack([np.ones(len(sample.y)), sample.rounds, columns], dtype=np.float32)

    def _headroom(self, score: np.ndarray) -> np.ndarray:
        """s(x), which falls from one to zero as the baseline rises."""
        return 1 / (1 + np.exp((score - self.pivot).clip(-20, 20)))

    def _standardise(self, scores: np.ndarray) -> None:
        """Customers count by what their outcome would tell, so that the effect's first coefficient is its mean."""
        self.centre, self.spread = scores.mean(), scores.std() + 1e-6
        weight = self.baseline.family.derivatives(scores + self.baseline.mean[0], scores)[1]
        self.pivot = np.float32(np.average(scores, weights=weight))
        self.usual_headroom = np.float32(np.average(self._headroom(scores), weights=weight))
        variance = np.average((self._headroom(scores) - self.usual_headroom) ** 2, weights=weight)
        self.headroom_spread = np.float32(variance**0.5 + LEAST_HEADROOM_SPREAD)

    def _relevance(self, block: np.ndarray) -> np.ndarray:
        """Each block column's share of its block's variance in the effect. They average one."""
        squares = self.baseline.mean[self.baseline.setting :][: len(block)] ** 2 + 1e-12
        usual = np.bincount(block, squares)[block] / np.bincount(block)[block]
        return 1 + self.priors.relevance * (squares / usual - 1)

    def _dictionary(self, inputs: Inputs, scores: np.ndarray) -> Dictionary:
        terms, offers = self.priors.effect_terms, self.offers
        (common, own), roles = terms.roles, np.ones((1, offers))
        terms = replace(terms, roles=(1,), sizes=tuple(self.heterogeneity * size for size in terms.sizes))
        if offers > 1:
            terms, roles = replace(terms, roles=(common, *[own / offers] * offers)), np.vstack([roles, np.eye(offers)])
        baseline = (scores - self.centre) / self.spread
        return Dictionary(inputs, terms, roles).with_column(baseline, self.priors.baseline_factor)

    def _groups(self, block: np.ndarray) -> tuple[Groups, np.ndarray]:
        """The priors of all grouped columns, and the effect columns' multipliers under each offer."""
        priors, unit = self.priors, self.heterogeneity
        trend, blocks = unit * priors.trend, unit * priors.blocks * np.sqrt(self.relevance)
        parts: list[tuple] = [(KNOWN, np.sqrt(self.baseline.variance)), (KNOWN, priors.baseline), (ODDS, priors.odds)]
        parts += [(KNOWN, priors.mean_effect), (TREND, trend), (BLOCKS + block, blocks)]
        curve = np.arange(len(self.ramps)) // len(QUARTILE_RAMPS)
        parts += [(CURVES + curve, 2 * unit * priors.curves / max(1, len(self.ramps)) ** 0.5)]
        multipliers = [np.ones((2 + len(block) + len(self.ramps), self.offers))]
        for place, offer in enumerate(np.eye(self.offers) if self.offers > 1 else ()):
            parts += [(DEPARTURE_MEAN, unit * priors.departure_mean), (DEPARTURE_TREND, priors.departure * trend)]
            parts += [(DEPARTURES + place, priors.departure * blocks[self.departing])]
            multipliers.append(np.tile(offer, (2 + len(self.departing), 1)))
        return Groups.of(parts, priors.log_spread), np.vstack(multipliers, dtype=np.float32)
