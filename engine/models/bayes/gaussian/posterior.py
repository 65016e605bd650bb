"""The posterior as a mixture of the chains, for any customer."""

from dataclasses import dataclass

import numpy as np

from engine.models.base import Pair
from engine.models.bayes.gaussian.basis import RANDOM_ROLES, Basis
from engine.models.bayes.gaussian.chain import Sweep
from engine.models.bayes.inputs import Described, Inputs
from engine.models.bayes.terms import CONTRAST, ROLES, distinct

PIECE = 2048  # customers predicted at once, which keeps their columns in the cache


class Component:
    """One chain's posterior, on the outcome's own scale. Along the last axis lie the mean, then the draws."""

    def __init__(self, basis: Basis, sweeps: list[Sweep], centre: float, scale: float) -> None:
        self.basis, self.scale, self.terms = basis, scale, distinct(np.vstack([sweep.terms for sweep in sweeps]))
        tables = [self._aligned(sweep) for sweep in sweeps]
        mean, draws = np.mean([table[:, :1] for table in tables], axis=0), np.hstack([table[:, 1:] for table in tables])
        table = (scale * np.hstack([mean, draws + mean - draws.mean(1, keepdims=True)])).astype(np.float32)
        self.count, self.centres = draws.shape[1], basis.centres(self.terms)
        self.intercepts = centre + table[0] + ROLES[CONTRAST][:, None, None] * table[1]
        self.coefficients = basis.multipliers(self.terms).T[:, :, None] * table[len(basis.batch.setting) :]

    def _aligned(self, sweep: Sweep) -> np.ndarray:
        """The sweep's coefficients with a row for each of all the sweeps' terms."""
        fixed = len(self.basis.group) - len(RANDOM_ROLES)
        place = {term: fixed + index for index, term in enumerate(map(tuple, self.terms.tolist()))}
        rows = [*range(fixed), *(place[term] for term in map(tuple, sweep.terms.tolist()))]
        table = np.zeros((fixed + len(place), sweep.coefficients.shape[1]))
        np.add.at(table, rows, sweep.coefficients)
        return table

    def outcomes(self, customers: Described, which: slice) -> np.ndarray:
        """Arms x customers x the mean or the draws."""
        columns, slope, offset = self.basis.columns(customers, self.terms, self.centres)
        out = columns.T @ np.ascontiguousarray(self.coefficients[:, :, which])
        if self.basis.link:
            out *= slope[:, :, None]
            out += self.scale * offset[:, :, None]
        out += self.intercepts[:, :, which]
        return out


@dataclass(frozen=True)
class Posterior:
    """The components, each weighted by its number of draws."""

    inputs: Inputs
    components: list[Component]
    floor: float  # of the outcome

    def predict(self, rows: np.ndarray) -> Pair:
        weights = np.array([component.count for component in self.components], float)
        without, offered = self._bounded(*self._outcomes(rows, slice(1), len(weights)) @ (weights / weights.sum()))
        return without, offered - without

    def draws(self, rows: np.ndarray) -> Pair:
        both = self._outcomes(rows, slice(1, None), sum(component.count for component in self.components))
        return self._bounded(*both)

    def _outcomes(self, rows: np.ndarray, which: slice, count: int) -> np.ndarray:
        out = np.empty((2, len(rows), count), np.float32)
        for start in range(0, len(rows), PIECE):
            described = self.inputs.describe(rows[start : start + PIECE])
            parts = [component.outcomes(described, which) for component in self.components]
            np.concatenate(parts, axis=2, out=out[:, start : start + PIECE])
        return out

    def _bounded(self, without: np.ndarray, offered: np.ndarray) -> Pair:
        """Both arms move together as far as they can, so that the effect is kept."""
        if np.isinf(self.floor):
            return without, offered
        inside = without.clip(self.floor)
        return inside, (offered + (inside - without)).clip(self.floor)
