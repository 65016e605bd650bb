"""Sparse terms: a product of up to three shaped columns, acting in one arm or both.

A term is a row of four integers: its role, then its factors in falling order. A factor is column x COUNT + shape,
and zero stands for no factor.
"""

import numpy as np

from engine.models.bayes import shapes
from engine.models.bayes.inputs import Inputs
from engine.models.bayes.shapes import COUNT

SHARED, OFFER, HOLD_OUT, CONTRAST = range(4)
ROLES = np.array([[1, 1], [0, 1], [1, 0], [-0.5, 0.5]], np.float32)  # multipliers without and with the offer
ROLE_PRIOR = np.array([0.42, 0.33, 0.1, 0.15])
DEPTH_PRIOR = np.array([1, 0.6, 0.3 * 2, 0.1 * 6])  # times the orders in which the same factors can be drawn
STRENGTH = 4  # how many draws an urn's starting chances are worth
LARGEST = 4  # of a product, or one big order would make the biggest spenders' effects absurd
CROWD_ROLES = np.repeat([SHARED, OFFER], [16, 32])
NO_TERMS = np.zeros((0, 4), int)


def distinct(terms: np.ndarray) -> np.ndarray:
    """In order of first appearance, without the empty product."""
    terms = np.column_stack([terms[:, 0], -np.sort(-terms[:, 1:], axis=1)])
    return np.array(list(dict.fromkeys(map(tuple, terms[terms[:, 1] > 0].tolist()))), int).reshape(-1, 4)


class Dictionary:
    """All the terms that can be built on these inputs."""

    def __init__(self, inputs: Inputs) -> None:
        self.quantiles, self.flag, self.column_prior = shapes.knots(inputs.reference), inputs.flag, inputs.prior

    def products(self, factors: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Products x customers, for products x factors."""
        used, where = np.unique(factors, return_inverse=True)
        table = shapes.evaluate(values, self.quantiles, *np.divmod(used, COUNT))
        out = table[where[:, 0]]
        for place in range(1, factors.shape[1]):
            deeper = np.flatnonzero(factors[:, place])
            out[deeper] = (out[deeper] * table[where[deeper, place]]).clip(-LARGEST, LARGEST)
        return out

    def factor(self, column: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return column * COUNT + np.where(self.flag[column], shapes.FLAG_SHAPE[shape], shape)

    def coarse(self, columns: np.ndarray) -> np.ndarray:
        return np.unique(self.factor(columns[:, None], shapes.COARSE))

    def log_chance(self, factors: np.ndarray) -> np.ndarray:
        """Of each factor's shape, given its column."""
        column, shape = np.divmod(factors, COUNT)
        chance = np.where(self.flag[column], 0.5, shapes.WEIGHT[shape] * shapes.FAMILY_PRIOR[shapes.FAMILY[shape]])
        return np.log(np.where(factors > 0, chance, 1))

    def column_chance(self, active: np.ndarray) -> np.ndarray:
        factors = active[:, 1:][active[:, 1:] > 0]
        used = np.bincount(factors // COUNT, minlength=len(self.flag))
        return (STRENGTH * self.column_prior + used) / (STRENGTH + len(factors))

    def crowd(self, active: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Terms drawn blindly and shrunk together, to stand for the many that are too weak to be found one by one."""
        size, chance = (len(CROWD_ROLES), 3), shapes.WEIGHT * shapes.CROWD_PRIOR[shapes.FAMILY]
        column, shape = (
            rng.choice(len(self.flag), size, p=self.column_chance(active)),
            rng.choice(COUNT, size, p=chance),
        )
        factors = self.factor(column, shape) * (rng.random((size[0], 1)) < [1, 0.6, 0.1])
        return np.column_stack([CROWD_ROLES, -np.sort(-factors, axis=1)])


class Prior:
    """The chance of each of some terms being the next, given those already in the model.

    Columns, families of shape and roles are each drawn from an urn that favours what has been drawn before. So useless
    columns cost little once the useful ones are found, and a world of thresholds comes to expect thresholds.
    """

    def __init__(self, dictionary: Dictionary, terms: np.ndarray) -> None:
        factors = terms[:, 1:]
        term, place = np.nonzero(factors)
        column, shape = np.divmod(factors[term, place], COUNT)
        used, which = np.unique(column, return_inverse=True)
        shaped = ~dictionary.flag[column]
        starts = [ROLE_PRIOR, shapes.FAMILY_PRIOR, dictionary.column_prior[used]]
        counts = [np.zeros((len(terms), len(start))) for start in starts]
        counts[0][np.arange(len(terms)), terms[:, 0]] = 1
        np.add.at(counts[1], (term[shaped], shapes.FAMILY[shape[shaped]]), 1)
        np.add.at(counts[2], (term, which), 1)
        self.fixed = np.log(DEPTH_PRIOR[np.count_nonzero(factors, axis=1)]) + dictionary.log_chance(factors).sum(1)
        self.fixed -= counts[1] @ np.log(shapes.FAMILY_PRIOR)
        # The last three columns count each urn's draws, which divide the chances.
        self.counts = np.column_stack([*counts, *(count.sum(1) for count in counts)])
        self.start = STRENGTH * np.concatenate([*starts, np.ones(3)])
        self.signed = self.counts * np.where(np.arange(len(self.start)) < len(self.start) - 3, 1, -1)

    def log_chance(self, present: list[int]) -> np.ndarray:
        return self.fixed + self.signed @ np.log(self.start + self.counts.take(present, 0).sum(0))
