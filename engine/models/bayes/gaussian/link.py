"""A learnt link: one linear score s of the customer, which each arm a stretches and bends.

    h_a(s) = stretch_a x (exp(bend_a x s) - 1) / bend_a

This is how an outcome behaves when the offer multiplies it. The whole model is then fitted along the link's tangent,
as in a Gauss-Newton step, which keeps it linear in its coefficients.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from engine.models.bayes.inputs import Batch
from engine.models.bayes.priors import PRIORS

BENDS = np.linspace(-0.75, 1.35, 22)  # for each standard deviation of the score; none is zero
LEAST_BEND = 1e-3
ANGLES = np.linspace(-0.2, 0.7, 46) * np.pi  # the two arms' stretches are in the ratio of the cosine to the sine
REACH = 2  # standard deviations of the score past which the link goes on straight
STEPS, RIDGE_UPDATES = 6, 3  # Gauss-Newton steps, and updates of the ridge's variances in each
START_VARIANCE, START_NOISE, SETTING_PRECISION = 0.5, 0.7, 0.1
LEAST_UNEXPLAINED = 0.02  # of one less a label's leverage
LEAST_GAIN = 1  # in leave-one-out log-likelihood


@dataclass(frozen=True)
class Link:
    direction: np.ndarray
    centre: float
    limits: np.ndarray  # past these scores the link goes on straight
    stretch: np.ndarray
    bend: np.ndarray
    roles: np.ndarray = field(default_factory=lambda: np.zeros((3, 2)))  # of the adjusting columns, in each arm
    straight_part: np.ndarray = field(default_factory=lambda: np.zeros((2, 1)))  # of each arm's squared score

    def tangent(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The slope and intercept, as arms x customers, and three columns that adjust the stretches and bends."""
        score = (self.direction.astype(blocks.dtype) @ blocks - self.centre).clip(*self.limits)
        rise = np.exp(self.bend[:, None] * score)
        slope = self.stretch[:, None] * rise
        offset = self.stretch[:, None] * (rise - 1) / self.bend[:, None] - slope * (score + self.centre)
        squares = (score - self.straight_part) * score * (2 / (np.ptp(self.limits) + 1e-9))
        return slope, offset, np.vstack([score, squares])


class Ridge(NamedTuple):
    """A Bayesian ridge regression on the setting and the blocks."""

    mean: np.ndarray
    variance: float  # of the blocks' coefficients
    noise: float
    influence: np.ndarray  # columns x labels: how each label's outcome moves each coefficient
    left_out: np.ndarray  # leave-one-out residuals


def find_link(batch: Batch, weight: np.ndarray, floor: float) -> Link | None:
    """The best link, if it has a higher leave-one-out likelihood than a straight line.

    `floor` is what stands for nothing bought in `batch.y`, and minus infinity if outcomes have no such floor.
    """
    y, blocks, count = batch.y, batch.blocks.astype(float), len(batch.y)
    arms = np.array([~batch.treated, batch.treated], float)
    slope, offset, variance, noise, errors = np.ones(count), np.zeros(count), START_VARIANCE, START_NOISE, []
    for _ in range(STEPS):
        ridge = _ridge(batch.setting, blocks * slope, y - offset, weight, variance, noise)
        variance, noise = ridge.variance, ridge.noise
        errors.append(weight @ ridge.left_out**2 + 1e-12)
        link = _fit_link(ridge, batch, blocks, arms, weight, floor)
        slopes, offsets, adjusting = link.tangent(blocks)
        slope, offset = batch.own(slopes), batch.own(offsets)

    # A score that predicts nothing unaided is noise, however well a link then fits it.
    blind = _ridge(batch.setting, blocks[:0], y, weight, START_VARIANCE, START_NOISE).left_out
    gains = count / 2 * np.log(np.array([weight @ blind**2 + 1e-12, errors[0]]) / [errors[0], errors[-1]])
    return _orthogonalised(link, adjusting[0], slope, arms, weight) if gains.min() > LEAST_GAIN else None


def _ridge(
    setting: np.ndarray, blocks: np.ndarray, y: np.ndarray, weight: np.ndarray, variance: float, noise: float
) -> Ridge:
    """MacKay's updates from this `variance` and `noise`."""
    design, free = np.vstack([setting, blocks]), len(setting)
    gram, moment = (design * weight) @ design.T, design @ (weight * y)
    for _ in range(RIDGE_UPDATES):
        precision = np.repeat([SETTING_PRECISION, 1 / variance], [free, len(blocks)])
        covariance = np.linalg.inv(gram / noise + np.diag(precision))
        mean = covariance @ moment / noise
        residual, direction = y - mean @ design, mean[free:]
        determined = len(blocks) - covariance.diagonal()[free:].sum() / variance
        variance = (direction @ direction + variance) / (determined + variance)
        noise = max(1e-5, (weight @ residual**2 + noise) / max(1, len(y) - determined - 1))
    influence = covariance @ design * (weight / noise)
    return Ridge(mean, variance, noise, influence, residual / (1 - (influence * design).sum(0)).clip(LEAST_UNEXPLAINED))


def _fit_link(
    ridge: Ridge, batch: Batch, blocks: np.ndarray, arms: np.ndarray, weight: np.ndarray, floor: float
) -> Link:
    """Fitted to scores that have not seen the customer's own outcome, lest it fit noise."""
    free = len(batch.setting)
    direction = ridge.mean[free:]
    score = direction @ blocks
    centre, spread = score.mean(), score.std() + 1e-9
    limits = np.array([score.min() - centre, score.max() - centre]).clip(-REACH * spread, REACH * spread)
    left_out = (score - (ridge.influence[free:] * blocks).sum(0) * ridge.left_out - centre).clip(*limits) / spread
    y = batch.y - ridge.mean[2:free] @ batch.setting[2:]
    stretch, bend = _stretch_and_bend(left_out, y, arms * weight / ridge.noise, floor)
    # Rescaled so that the tangent's slope is about one, as the priors expect.
    size = np.sqrt(np.mean((stretch @ arms * np.exp(bend @ arms * left_out)) ** 2)) / spread + 1e-9
    return Link(direction * size, centre * size, limits * size, stretch / spread / size, bend / spread / size)


def _orthogonalised(link: Link, score: np.ndarray, slope: np.ndarray, arms: np.ndarray, weight: np.ndarray) -> Link:
    """No adjusting column may mimic a mere rescaling of the score: that would undo its shrinkage at no cost."""
    straight, bent = slope * score, slope * score**2
    straight -= (arms @ (weight * straight)) / (arms @ weight) @ arms
    information = arms @ (weight * straight**2) + 1e-12
    roles = np.array([information[::-1] * [-1, 1] / information.sum(), [1, 0], [0, 1]])
    return replace(link, roles=roles, straight_part=(arms @ (weight * straight * bent) / information)[:, None])


def _stretch_and_bend(
    score: np.ndarray, y: np.ndarray, precision: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each arm's posterior means, on a grid of both bends and the angle. `precision` is arms x customers."""
    curves, total = np.expm1(BENDS[:, None] * score) / BENDS[:, None], precision.sum(1)
    level, means = precision @ y / total, curves @ precision.T / total
    moments, squares = curves @ (precision * y).T - means * level * total, curves**2 @ precision.T - means**2 * total
    angles, prior = _grid_prior(np.maximum(level - floor, 1e-9))

    cosine, sine = np.cos(angles), np.sin(angles)
    moment = moments[:, None, :1] * cosine + moments[:, 1:] * sine
    information = squares[:, None, :1] * cosine**2 + squares[:, 1:] * sine**2 + 1
    odds = 0.5 * moment**2 / information
    chance = prior * np.exp(odds - odds.max())
    chance /= chance.sum()
    stretch = (chance * moment / information).sum((0, 1)) @ np.column_stack([cosine, sine])
    bend = np.array([chance.sum((1, 2)), chance.sum((0, 2))]) @ BENDS
    return stretch, np.where(np.abs(bend) < LEAST_BEND, LEAST_BEND, bend)


def _grid_prior(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The angles, and bends x bends x angles. The first angle adds; the second multiplies, as the arms' `levels` do."""
    adds, multiplies, other = PRIORS.link_stretches
    angles = np.r_[np.pi / 4, np.arctan2(*levels[::-1]), ANGLES]
    prior = np.r_[adds, multiplies, np.full(len(ANGLES), other / len(ANGLES))]
    first, second = BENDS[:, None, None], BENDS[:, None]
    return angles, prior * np.exp(-(first**2 + second**2)) * np.where(first == second, 1, PRIORS.link_unequal_odds)
