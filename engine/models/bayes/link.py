"""A curved response: one linear score of the customer, which each arm stretches and bends.

This is how a yes/no outcome or a spend behaves when the offer multiplies it. The whole model is then fitted along the
curve's tangent, which keeps it linear in its coefficients.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from engine.models.bayes.inputs import Batch

BENDS = np.linspace(-0.75, 1.35, 22)  # for each standard deviation of the score; none is zero
ANGLES = np.linspace(-0.2, 0.7, 46) * np.pi  # the two arms' stretches are in the ratio of the cosine to the sine
REACH = 2  # standard deviations of the score past which the curve goes on straight
STEPS = 6


@dataclass(frozen=True)
class Link:
    """The outcome in an arm is a constant + stretch x (exp(bend x score) - 1) / bend."""

    direction: np.ndarray
    centre: float
    limits: np.ndarray  # past these scores the curve goes on straight
    stretch: np.ndarray
    bend: np.ndarray
    roles: np.ndarray = field(default_factory=lambda: np.zeros((3, 2)))  # of the slack columns, in each arm
    lean: np.ndarray = field(default_factory=lambda: np.zeros((2, 1)))  # the part of each arm's bend that is straight

    def tangent(self, blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The slope and intercept, as arms x customers, and three slack columns that let the curve itself move."""
        score = (self.direction.astype(blocks.dtype) @ blocks - self.centre).clip(*self.limits)
        rise = np.exp(self.bend[:, None] * score)
        slope = self.stretch[:, None] * rise
        offset = self.stretch[:, None] * (rise - 1) / self.bend[:, None] - slope * (score + self.centre)
        return slope, offset, np.vstack([score, (score - self.lean) * score * (2 / (np.ptp(self.limits) + 1e-9))])


def find_link(batch: Batch, weight: np.ndarray, floor: float) -> Link | None:
    """The best curve, if it has a higher leave-one-out likelihood than a straight line.

    `floor` is what stands for nothing bought in `batch.y`, and minus infinity if outcomes have no such floor.
    """
    y, blocks, count, free = batch.y, batch.blocks.astype(float), len(batch.y), len(batch.setting)
    arms = np.array([~batch.treated, batch.treated], float)
    slope, offset, variance, noise, errors = np.ones(count), np.zeros(count), 0.5, 0.7, []
    for _ in range(STEPS):
        design = np.vstack([batch.setting, blocks * slope])
        gram, moment = (design * weight) @ design.T, design @ (weight * (y - offset))
        for _ in range(3):
            covariance = np.linalg.inv(gram / noise + np.diag(np.repeat([0.1, 1 / variance], [free, len(blocks)])))
            mean = covariance @ moment / noise
            residual, direction = y - offset - mean @ design, mean[free:]
            learnt = len(blocks) - covariance.diagonal()[free:].sum() / variance
            variance = (direction @ direction + variance) / (learnt + variance)
            noise = max(1e-5, (weight @ residual**2 + noise) / max(1, count - learnt - 1))
        solved = covariance @ design * (weight / noise)
        left_out = residual / (1 - (solved * design).sum(0)).clip(0.02)
        errors.append(weight @ left_out**2 + 1e-12)

        # The curve is fitted to scores that have not seen the customer's own outcome, lest it fit noise.
        score = direction @ blocks
        centre, spread = score.mean(), score.std() + 1e-9
        limits = np.array([score.min() - centre, score.max() - centre]).clip(-REACH * spread, REACH * spread)
        honest = (score - (solved[free:] * blocks).sum(0) * left_out - centre).clip(*limits) / spread
        stretch, bend = _curves(honest, y - mean[2:free] @ batch.setting[2:], arms * weight / noise, floor)
        size = np.sqrt(np.mean((stretch @ arms * np.exp(bend @ arms * honest)) ** 2)) / spread + 1e-9
        link = Link(direction * size, centre * size, limits * size, stretch / spread / size, bend / spread / size)
        slopes, offsets, slack = link.tangent(blocks)
        slope, offset = batch.own(slopes), batch.own(offsets)

    # No slack may mimic a mere rescaling of the score: that would undo its shrinkage at no cost.
    straight, bent = slope * slack[0], slope * slack[0] ** 2
    straight -= (arms @ (weight * straight)) / (arms @ weight) @ arms
    information = arms @ (weight * straight**2) + 1e-12
    roles = np.array([information[::-1] * [-1, 1] / information.sum(), [1, 0], [0, 1]])
    link = replace(link, roles=roles, lean=(arms @ (weight * straight * bent) / information)[:, None])
    # A score that predicts nothing unaided is noise, however well a curve then fits it.
    blind = y - np.linalg.lstsq(gram[:free, :free], batch.setting @ (weight * y))[0] @ batch.setting
    gains = count / 2 * np.log(np.array([weight @ blind**2 + 1e-12, errors[0]]) / [errors[0], errors[-1]])
    return link if gains.min() > 1 else None


def _curves(score: np.ndarray, y: np.ndarray, precision: np.ndarray, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """The posterior mean of each arm's stretch and bend, on a grid. `precision` is arms x customers."""
    curves, total = np.expm1(BENDS[:, None] * score) / BENDS[:, None], precision.sum(1)
    level, means = precision @ y / total, curves @ precision.T / total
    moments, squares = curves @ (precision * y).T - means * level * total, curves**2 @ precision.T - means**2 * total

    # Most offers add the same to everyone or multiply everyone alike, and bend both arms the same.
    alike = np.arctan2(*np.maximum(level - floor, 1e-9)[::-1])
    angles, prior = np.r_[np.pi / 4, alike, ANGLES], np.r_[0.3, 0.4, np.full(len(ANGLES), 0.3 / len(ANGLES))]
    first, second = BENDS[:, None, None], BENDS[:, None]
    prior = prior * np.exp(-(first**2 + second**2)) * np.where(first == second, 1, 0.02)

    cosine, sine = np.cos(angles), np.sin(angles)
    moment = moments[:, None, :1] * cosine + moments[:, 1:] * sine
    information = squares[:, None, :1] * cosine**2 + squares[:, 1:] * sine**2 + 1
    odds = 0.5 * moment**2 / information
    chance = prior * np.exp(odds - odds.max())
    chance /= chance.sum()
    stretch = (chance * moment / information).sum((0, 1)) @ np.column_stack([cosine, sine])
    bend = np.array([chance.sum((1, 2)), chance.sum((0, 2))]) @ BENDS
    return stretch, np.where(np.abs(bend) < 1e-3, 1e-3, bend)
