"""The model's columns: intercepts, then the blocks in each role, then the crowd, then the sparse terms."""

import numpy as np

from engine.models.bayes.inputs import Batch, Described, Inputs
from engine.models.bayes.link import Link
from engine.models.bayes.terms import CROWD_ROLES, OFFER, ROLES, SHARED, Dictionary

# Groups of columns that share a prior variance. The crowd has one for each of its roles, and so has every block.
FREE, LINK, ROUNDS, CROWD, BLOCKS = 0, 1, 2, 3, 5


class Basis:
    def __init__(self, inputs: Inputs, batch: Batch, link: Link | None = None) -> None:
        self.dictionary, self.link, self.batch = Dictionary(inputs), link, batch
        self.roles = ROLES[np.repeat([SHARED, OFFER], len(inputs.block))]
        blocks = BLOCKS + np.r_[2 * inputs.block, 2 * inputs.block + 1]
        if link:
            self.roles, blocks = np.vstack([self.roles, link.roles]), np.r_[blocks, [LINK] * len(link.roles)]
        self.group = np.r_[[FREE] * 3, [ROUNDS] * (len(batch.setting) - 3), blocks, CROWD + CROWD_ROLES].astype(int)

    def centres(self, terms: np.ndarray) -> np.ndarray:
        """Along a curve terms are centred: a constant there would free the score's scale, which is already fitted."""
        if not self.link:
            return np.zeros((len(terms), 1), np.float32)
        sample = self.batch.values[:, :: len(self.batch.y) // 512 + 1]
        return self.dictionary.products(terms[:, 1:], sample).mean(1, keepdims=True)

    def columns(self, customers: Described, terms: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, ...]:
        """Columns x customers before roles apply, and the link's slope and intercept as arms x customers."""
        count = customers.values.shape[1]
        parts, slope, offset = [customers.blocks] * 2, np.ones((2, count)), np.zeros((2, count))
        products = self.dictionary.products(terms[:, 1:], customers.values)
        if self.link:
            slope, offset, slack = self.link.tangent(customers.blocks)
            # The effect's columns grow only with the root of the slope: what is noise in them would swamp the top.
            damping = np.exp(-0.5 * max(0, self.link.bend.min()) * slack[0]).astype(np.float32)
            parts = [customers.blocks, customers.blocks * damping, slack]
            products -= centres
            products[terms[:, 0] != SHARED] *= damping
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
