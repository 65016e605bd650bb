"""All that a campaign has observed, as the statistics take it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from engine.data.audience import Audience
from engine.models.base import Labels


@dataclass(frozen=True)
class Trial:
    """`audience` starts with today's customers. Copies of labelled ones as they were when drawn may follow.

    A hold-out of everyone is thinned at random, and `labels.probability` is then the chance within what is left.
    """

    audience: Audience
    population: np.ndarray  # for each of today's customers: eligible, and may be contacted
    labels: Labels  # of the main outcome, as recorded, from the rounds that count
    weight: np.ndarray  # how many of the population each label stands for; zero for one that only teaches
    representative: bool = True  # whether the weighted labels speak for the population, or only for themselves
    provisional: bool = False  # no round counts yet, and these are the results so far: they support no verdict
    others: dict[str, np.ndarray] = field(default_factory=dict)  # further outcomes of those labels; NaN if unknown
    rolled_out: np.ndarray | None = None  # for each label: from a roll-out

    @cached_property
    def tested(self) -> np.ndarray:
        """Which labels are this campaign's own test. The others only teach."""
        return ~self.labels.earlier if self.rolled_out is None else ~self.labels.earlier & ~self.rolled_out

    def reordered(self, order: np.ndarray) -> "Trial":
        others = {name: values[order] for name, values in self.others.items()}
        rolled_out = None if self.rolled_out is None else self.rolled_out[order]
        return replace(self, labels=self.labels[order], weight=self.weight[order], others=others, rolled_out=rolled_out)
