"""Sparse terms: a product of up to three shaped columns, acting in one arm or both.

A term is a row of four integers: its role, then its factors in falling order. A factor is column x COUNT + shape,
and zero stands for no factor.
"""

from copy import copy
from math import log

import numpy as np

from engine.models.bayes import shapes
from engine.models.bayes.inputs import Inputs
from engine.models.bayes.priors import TermPriors
from engine.models.bayes.shapes import COUNT

SHARED, OFFER, HOLD_OUT, CONTRAST = range(4)
ROLES = np.array([[1, 1], [0, 1], [1, 0], [-0.5, 0.5]], np.float32)  # multipliers without and with the offer
ORDERS = np.array([1, 1, 2, 6])  # in which none, one, two and three factors can be drawn
LARGEST = 4  # of a product, or one big order would make the biggest spenders' effects absurd
NO_TERMS = np.zeros((0, 4), int)


def distinct(terms: np.ndarray) -> np.ndarray:
    """In order of first appearance, without the empty product."""
    terms = np.column_stack([terms[:, 0], -np.sort(-terms[:, 1:], axis=1)])
    return np.array(list(dict.fromkeys(map(tuple, terms[terms[:, 1] > 0].tolist()))), int).reshape(-1, 4)


class Dictionary:
    """All the terms that can be built on these inputs, and their prior chances."""

    def __init__(self, inputs: Inputs, priors: TermPriors, roles: np.ndarray = ROLES) -> None:
        self.quantiles, self.flag, self.column_prior = shapes.knots(inputs.reference), inputs.flag, inputs.prior
        self.priors, self.roles, self.variances = priors, roles, np.array(priors.sizes) ** 2
        self.role_prior, self.family_prior = np.array(priors.roles), np.array(priors.families)
        self.depth_prior = np.r_[1, priors.depths] * ORDERS

    def products(self, factors: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Products x customers, for products x factors."""
        used, where = np.unique(factors, return_inverse=True)
        table = shapes.evaluate(values, self.quantiles, *np.divmod(used, COUNT))
        out = table[where[:, 0]]
        for place in range(1, factors.shape[1]):
            deeper = np.flatnonzero(factors[:, place])
            out[deeper] = (out[deeper] * table[where[deeper, place]]).clip(-LARGEST, LARGEST)
        return out

    def columns(self, terms: np.ndarray, values: np.ndarray, arms: list[slice]) -> np.ndarray:
        """Terms x customers, as their roles apply to the customers of each arm."""
        out = self.products(terms[:, 1:], values)
        for arm, multipliers in zip(arms, self.roles[terms[:, 0]].T, strict=True):
            out[multipliers != 1, arm] *= multipliers[multipliers != 1, None]
        return out

    def with_column(self, ordered: np.ndarray, chance: float) -> "Dictionary":
        """With one more column, given its sorted sample and its prior chance."""
        wider = copy(self)
        wider.quantiles, wider.flag = np.vstack([self.quantiles, shapes.knots(ordered[None])]), np.r_[self.flag, False]
        wider.column_prior = np.r_[(1 - chance) * self.column_prior, chance]
        return wider

    def factor(self, column: np.ndarray, shape: np.ndarray) -> np.ndarray:
        return column * COUNT + np.where(self.flag[column], shapes.FLAG_SHAPE[shape], shape)

    def coarse(self, columns: np.ndarray) -> np.ndarray:
        return np.unique(self.factor(columns[:, None], shapes.COARSE))

    def log_chance(self, factors: np.ndarray) -> np.ndarray:
        """Of each factor's shape, given its column."""
        column, shape = np.divmod(factors, COUNT)
        chance = np.where(self.flag[column], 0.5, shapes.WEIGHT[shape] * self.family_prior[shapes.FAMILY[shape]])
        return np.log(np.where(factors > 0, chance, 1))

    def column_chance(self, active: np.ndarray) -> np.ndarray:
        """Of each column being the next factor's, given the `active` terms."""
        factors, concentration = active[:, 1:][active[:, 1:] > 0], self.priors.concentration
        used = np.bincount(factors // COUNT, minlength=len(self.flag))
        return (concentration * self.column_prior + used) / (concentration + len(factors))

    def random(
        self,
        count: int,
        active: np.ndarray,
        families: tuple[float, ...],
        depths: tuple[float, ...],
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Products x factors, drawn without a look at the outcomes. `depths` are the chances of each factor."""
        column = rng.choice(len(self.flag), (count, 3), p=self.column_chance(active))
        shape = rng.choice(COUNT, (count, 3), p=shapes.WEIGHT * np.array(families)[shapes.FAMILY])
        return -np.sort(-self.factor(column, shape) * (rng.random((count, 1)) < depths), axis=1)


class TermPrior:
    """The chance of each of some terms being the next, given those already in the model.

    Roles, families of shape, columns and sizes each come from a Pólya urn, which favours what it has given before:

        P(next is k) = (concentration x prior[k] + draws of k) / (concentration + all draws)

    So useless columns cost little once the useful ones are found, and a world of thresholds comes to expect thresholds.
    """

    def __init__(self, dictionary: Dictionary, terms: np.ndarray) -> None:
        self.priors, self.variances, factors = dictionary.priors, dictionary.variances, terms[:, 1:]
        term, place = np.nonzero(factors)
        column, shape = np.divmod(factors[term, place], COUNT)
        used, which = np.unique(column, return_inverse=True)
        shaped = ~dictionary.flag[column]
        urns = [dictionary.role_prior, dictionary.family_prior, dictionary.column_prior[used]]
        roles, families, columns = counts = [np.zeros((len(terms), len(urn))) for urn in urns]
        roles[np.arange(len(terms)), terms[:, 0]] = 1
        np.add.at(families, (term[shaped], shapes.FAMILY[shape[shaped]]), 1)
        np.add.at(columns, (term, which), 1)

        depth = np.count_nonzero(factors, axis=1)
        self.constant = np.log(dictionary.depth_prior[depth]) + dictionary.log_chance(factors).sum(1)
        self.constant -= families @ np.log(dictionary.family_prior)  # the urn gives that part
        # The last three columns count each urn's draws, which divide the chances.
        self.counts = np.column_stack([*counts, *(count.sum(1) for count in counts)])
        self.start = self.priors.concentration * np.concatenate([*urns, np.ones(len(urns))])
        self.powers = self.counts * np.where(np.arange(len(self.start)) < len(self.start) - len(urns), 1, -1)

    def log_chance(self, present: list[int]) -> np.ndarray:
        return self.constant + self.powers @ np.log(self.start + self.counts.take(present, 0).sum(0))

    def log_size_chance(self, sizes: list[int]) -> np.ndarray:
        """Of there being another term, and of each size for it."""
        counts = [start + sizes.count(size) for size, start in enumerate(self.priors.size_counts)]
        return np.log(counts) + log(self.priors.another / sum(counts))
