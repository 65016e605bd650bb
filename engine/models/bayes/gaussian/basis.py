"""The model's columns: intercepts, blocks in each role, a link's or indices' tangents, random features, and terms."""

from collections.abc import Sequence

import numpy as np

from engine.models.bayes.gaussian.indices import Index
from engine.models.bayes.gaussian.link import Link
from engine.models.bayes.inputs import Batch, Described, Inputs
from engine.models.bayes.priors import PRIORS
from engine.models.bayes.terms import OFFER, ROLES, SHARED, Dictionary

# Groups of columns that share a prior variance. The random features have one for each role, and so has every block.
FLAT, LINK, ROUNDS, RANDOM, BLOCKS = 0, 1, 2, 3, 5
RANDOM_ROLES = np.repeat([SHARED, OFFER], [16, 32])
CENTRING = 512  # labels enough to centre a term


class Basis:
    def __init__(self, inputs: Inputs, batch: Batch, link: Link | None = None, indices: Sequence[Index] = ()) -> None:
        self.dictionary, self.link, self.batch = Dictionary(inputs, PRIORS.terms), link, batch
        self.roles = ROLES[np.repeat([SHARED, OFFER], len(inputs.block))]
        blocks = BLOCKS + np.r_[2 * inputs.block, 2 * inputs.block + 1]
        if link:
            self.roles, blocks = np.vstack([self.roles, link.roles]), np.r_[blocks, [LINK] * len(link.roles)]
        self.inputs, self.indices = inputs, indices
        for place, index in enumerate(indices):
            scores = np.sort(index.direction @ inputs.mixable(inputs.describe(inputs.reference_rows)))
            chance = PRIORS.index_factor / len(indices)
            self.dictionary = self.dictionary.with_column(scores, chance / (1 - chance * (len(indices) - 1 - place)))
            tangents = np.full(len(index.direction), index.role)
            self.roles, blocks = np.vstack([self.roles, ROLES[tangents]]), np.r_[blocks, [FLAT] * len(tangents)]
        self.values = self.values_of(batch)
        self.group = np.r_[[FLAT] * 3, [ROUNDS] * (len(batch.setting) - 3), blocks, RANDOM + RANDOM_ROLES]
        self.group = self.group.astype(int)

    def values_of(self, customers: Described) -> np.ndarray:
        """The columns that terms pick from, with the indices last."""
        scores = [index.direction @ self.inputs.mixable(customers) for index in self.indices]
        return np.vstack([customers.values, *scores], dtype=np.float32) if scores else customers.values

    def random_features(self, active: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Terms that are shrunk together, to stand for the many that are too weak to be found one by one."""
        factors = self.dictionary.random(len(RANDOM_ROLES), active, PRIORS.random_families, PRIORS.random_depths, rng)
        return np.column_stack([RANDOM_ROLES, factors])

    def centres(self, terms: np.ndarray) -> np.ndarray:
        """With a link, terms are centred: a constant there would free the score's scale, which is already fitted."""
        if not self.link:
            return np.zeros((len(terms), 1), np.float32)
        sample = self.batch.values[:, :: len(self.batch.y) // CENTRING + 1]
        return self.dictionary.products(terms[:, 1:], sample).mean(1, keepdims=True)

    def columns(self, customers: Described, terms: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, ...]:
        """Columns x customers before roles apply, and the link's slope and intercept as arms x customers."""
        count = customers.values.shape[1]
        parts, slope, offset = [customers.blocks] * 2, np.ones((2, count)), np.zeros((2, count))
        products = self.dictionary.products(terms[:, 1:], self.values_of(customers))
        if self.link:
            slope, offset, adjusting = self.link.tangent(customers.blocks)
            # The effect's columns grow only with the root of the slope: what is noise in them would swamp the top.
            damping = np.exp(-0.5 * max(0, self.link.bend.min()) * adjusting[0]).astype(np.float32)
            parts = [customers.blocks, customers.blocks * damping, adjusting]
            products -= centres
            products[terms[:, 0] != SHARED] *= damping
        for index in self.indices:
            # Scaled so that the flat group's variance gives each weight of the index its own prior's.
            x, scale = self.inputs.mixable(customers), np.sqrt(index.variances / PRIORS.flat_variance)
            parts.append(index.curve(x)[1] * x * scale[:, None])
        return np.vstack([*parts, products], dtype=np.float32), slope.astype(np.float32), offset.astype(np.float32)

    def multipliers(self, terms: np.ndarray) -> np.ndarray:
        """Columns x arms."""
        return np.vstack([self.roles, ROLES[terms[:, 0]]], dtype=np.float32)

    def design(self, batch: Batch, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """All columns as they apply to these labels, with the outcome they explain last; and the link's slope."""
        columns, slope, offset = self.columns(batch, terms, self.centres(terms))
        held_out, multipliers = np.count_nonzero(~batch.treated), self.multipliers(terms)
        columns[:, :held_out] *= multipliers[:, :1]
        columns[:, held_out:] *= multipliers[:, 1:]
        if self.link:
            columns *= batch.own(slope)
        return np.vstack([batch.setting, columns, batch.y - batch.own(offset)], dtype=float), batch.own(slope)
