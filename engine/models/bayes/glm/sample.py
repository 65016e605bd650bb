"""Labels as a generalised linear model takes them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.models.base import Labels
from engine.models.bayes.inputs import Described, Inputs

PIECE = 4096  # labels described at once, which keeps their columns in the cache


@dataclass(frozen=True)
class Sample(Described):
    """Labelled customers in order of their arm."""

    arm: np.ndarray
    y: np.ndarray
    rounds: np.ndarray  # centred indicators
    odds: np.ndarray  # the logged log odds of getting an offer
    offset: np.ndarray  # what sampling by outcome adds to the log odds of a yes

    def arms(self, offers: int) -> list[slice]:
        """Where each offer's customers lie."""
        ends = np.searchsorted(self.arm, np.arange(offers + 1), "right")
        return [slice(start, end) for start, end in zip(ends, ends[1:], strict=False)]


def describe(inputs: Inputs, labels: Labels, offset: np.ndarray | None = None) -> Sample:
    """`labels` are in order of their arm."""
    described, chance = inputs.describe(labels.rows), labels.probability.clip(1e-6, 1 - 1e-6)
    offset = np.zeros(len(labels)) if offset is None else offset
    setting = inputs.round_columns(labels).astype(np.float32), np.log(chance / (1 - chance)), offset
    return Sample(described.values, described.blocks, labels.arm, labels.outcome, *setting)


def pieces(inputs: Inputs, labels: Labels) -> Iterator[Sample]:
    for start in range(0, len(labels), PIECE):
        yield describe(inputs, labels[np.arange(start, min(start + PIECE, len(labels)))])


def subsample(inputs: Inputs, labels: Labels, size: int, yes_no: bool, rng: np.random.Generator) -> Sample:
    """About `size` labels, shared evenly between the arms and, for a yes/no outcome, between yes and no.

    So the scarce kinds are all kept. In such a case-control sample only the log odds' intercept changes, by the log of
    the ratio of the two sampling rates.
    """
    cell = 2 * labels.arm.astype(int) + (labels.outcome > 0) * yes_no
    counts = np.bincount(cell, minlength=2 * labels.offers + 2)
    taken = np.minimum(counts, _water_level(counts, size))
    kept = [rng.choice(np.flatnonzero(cell == kind), count, replace=False) for kind, count in enumerate(taken)]
    sample = labels[np.sort(np.concatenate(kept))]
    log_rate = np.log(np.maximum(taken, 1) / np.maximum(counts, 1))
    return describe(inputs, sample, yes_no * (log_rate[1::2] - log_rate[::2])[sample.arm])


def _water_level(counts: np.ndarray, size: int) -> int:
    """The cap on each count under which they add up to `size`."""
    ordered = np.sort(counts)
    return int(((size - np.cumsum(ordered) + ordered) / np.arange(len(counts), 0, -1)).max())
