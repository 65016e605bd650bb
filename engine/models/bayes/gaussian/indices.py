"""Mixes of columns along which the outcome curves, found by projection pursuit.

    y = known columns + sum_m role_m(a) h_m(w_m . x) + noise,        h_m a spline,  w_m Student's t

Each index w . x then becomes one more column for sparse terms to pick from. The tangent h'(w . x) x goes with it, so
that the posterior can still turn the index, and the evidence pays for its having been fitted.
"""

from dataclasses import dataclass, replace

import numpy as np

from engine.models.bayes.priors import PRIORS
from engine.models.bayes.terms import HOLD_OUT, OFFER, ROLES, SHARED

MOST_INDICES = 5
TRIAL_STEPS, STEPS, BACKFITS = 2, 4, 2  # Gauss-Newton steps for each start and for the best; passes over all indices
KNOTS, KNOT_WIDTH = np.linspace(-2, 2, 11)[:, None], 0.4  # of the spline's smooth steps, in standard deviations
REACH = 4  # standard deviations past which the spline is flat
MIXED = 0.9  # an index is a mix if no one column explains more of its variance than this
CURVED = 12  # the chi-square of a spline against a straight line, past which its index is worth a chain
UNIT_LENGTH = 1e6  # the precision with which a step keeps the index's variance


@dataclass(frozen=True)
class Index:
    role: int
    direction: np.ndarray  # w, which gives the index a variance of one
    spline: np.ndarray
    variances: np.ndarray  # the prior's, of each element of w
    log_evidence: float = 0

    def curve(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """h and its slope, for columns x customers."""
        columns, slopes = _spline(self.direction @ x)
        return self.spline @ columns, self.spline @ slopes

    @property
    def log_prior(self) -> float:
        """Of the direction and its variances, beyond what the tangent's own evidence counts."""
        relative = self.variances * len(self.variances)
        tails = (
            PRIORS.tail_freedom / 2 * np.sum(np.log(relative / PRIORS.index_scale) + PRIORS.index_scale / relative - 1)
        )
        return float(-0.5 * self.direction**2 @ (1 / self.variances) - tails)


class Pursuit:
    """`x` and `known` are columns x labels. `precision` is each label's, and `variances` the known columns' priors."""

    def __init__(
        self,
        x: np.ndarray,
        treated: np.ndarray,
        y: np.ndarray,
        precision: np.ndarray,
        known: np.ndarray,
        variances: np.ndarray,
    ) -> None:
        self.x, self.root = x.astype(float), np.sqrt(precision)
        self.y, self.multipliers = y * self.root, ROLES[:, 1 * treated] * self.root
        self.covariance = self.x @ self.x.T / len(y) + 1e-3 * np.eye(len(x))
        self.whitening = np.linalg.inv(np.linalg.cholesky(self.covariance + 0.05 * np.eye(len(x))))
        known = known * self.root
        self.known = np.linalg.solve(np.linalg.cholesky(known @ known.T + np.diag(1 / variances)), known)

    def search(self) -> list[Index]:
        """Add indices while the evidence rises, and give those that are both mixed and curved."""
        found: list[Index] = []
        while len(found) < MOST_INDICES:
            residual = self._residual(found)
            starts = [self._refined(start, residual, TRIAL_STEPS) for start in self._starts(residual)]
            best = self._refined(max(starts, key=lambda index: index.log_evidence), residual, STEPS)
            if best.log_evidence < 0:
                break
            found.append(best)
        for place in [*range(len(found))] * BACKFITS:
            others = found[:place] + found[place + 1 :]
            found[place] = self._refined(found[place], self._residual(others), TRIAL_STEPS)
        return [index for index in found if self._mixed(index) and self._curved(index)]

    def _residual(self, indices: list[Index]) -> np.ndarray:
        return self.y - sum(self.multipliers[index.role] * index.curve(self.x)[0] for index in indices)

    def _starts(self, residual: np.ndarray) -> list[Index]:
        """In each role, the residual's linear trend and its two extreme principal Hessian directions."""
        residual, white, starts = residual - self.known @ residual @ self.known, self.whitening @ self.x, []
        clipped = white.clip(-3, 3)
        for role in SHARED, OFFER, HOLD_OUT:
            own = residual * self.multipliers[role]
            axes = np.linalg.eigh((clipped * own) @ clipped.T)[1]
            for direction in white @ own, axes[:, 0], axes[:, -1]:
                variances = np.full(len(white), 1 / len(white))
                starts.append(Index(role, self._unit(direction @ self.whitening), np.empty(0), variances))
        return starts

    def _refined(self, index: Index, residual: np.ndarray, steps: int) -> Index:
        index = self._with_spline(index, residual)
        for _ in range(steps):
            index = self._with_spline(self._turned(index, residual), residual)
        return index

    def _with_spline(self, index: Index, residual: np.ndarray) -> Index:
        gram, moment = self._normal_equations(_spline(index.direction @ self.x)[0], index.role, residual)
        return replace(index, spline=np.linalg.solve(gram + np.diag(1 / _spline_variances()), moment))

    def _turned(self, index: Index, residual: np.ndarray) -> Index:
        """One Gauss-Newton step of the direction, and one EM step of its variances."""
        (columns, slopes), first = _spline(index.direction @ self.x), len(index.spline)
        design = np.vstack([columns, index.spline @ slopes * self.x])
        gram, moment = self._normal_equations(design, index.role, residual)
        prior, along = np.diag(1 / np.r_[_spline_variances(), index.variances]), self.covariance @ index.direction
        prior[first:, first:] += UNIT_LENGTH * np.outer(along, along)
        moment[first:] -= index.direction / index.variances
        covariance = np.linalg.inv(gram + prior)
        mean = covariance @ moment
        occam = np.linalg.slogdet(covariance @ prior)[1]
        evidence = 0.5 * (mean @ moment + occam) + index.log_prior

        direction = self._unit(index.direction + mean[first:])
        squares, freedom = direction**2 + covariance.diagonal()[first:], PRIORS.tail_freedom
        variances = (freedom * PRIORS.index_scale / len(direction) + squares) / (freedom + 1)
        return Index(index.role, direction, index.spline, variances, evidence)

    def _normal_equations(self, design: np.ndarray, role: int, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With the known columns integrated out."""
        design = np.vstack([design * self.multipliers[role], residual])
        cross = design @ self.known.T
        gram = design @ design.T - cross @ cross.T
        return gram[:-1, :-1], gram[-1, :-1]

    def _unit(self, direction: np.ndarray) -> np.ndarray:
        return direction / np.sqrt(direction @ self.covariance @ direction + 1e-30)

    def _mixed(self, index: Index) -> bool:
        return bool(np.max((self.covariance @ index.direction) ** 2 / self.covariance.diagonal()) < MIXED)

    def _curved(self, index: Index) -> bool:
        multiplier = self.multipliers[index.role]
        line, curve = np.column_stack([multiplier, multiplier * (index.direction @ self.x)]), index.curve(self.x)[0]
        bend = multiplier * curve - line @ np.linalg.lstsq(line, multiplier * curve)[0]
        return bool(bend @ bend > CURVED + len(self.x))


def _spline(score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A line, a parabola and smooth steps, as columns x customers; and their slopes."""
    inside, score = np.abs(score) < REACH, score.clip(-REACH, REACH)
    steps = np.tanh((score - KNOTS) / KNOT_WIDTH)
    return np.vstack([score, score**2, steps]), np.vstack([inside, 2 * score * inside, (1 - steps**2) / KNOT_WIDTH])


def _spline_variances() -> np.ndarray:
    return np.repeat(PRIORS.index_spline, [1, 1, len(KNOTS)]) ** 2
