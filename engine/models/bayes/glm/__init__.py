"""Who buys and how much, each as a generalised linear model. For features x, arm a (0 for the hold-out) and round r:

    E[y] = P(y is not 0) x E[y | y is not 0]
    link(either part) = m + d[r] + f(x) + [a > 0] (common(x) + departure_a(x))

    f          the baseline: shrunken linear blocks and sparse terms                                     baseline
    common     t (1 + k s(x)) + b s(x) + g(x) (shrunken blocks and curves + sparse terms in x, f(x))    basis, effect
    departure  the same form again for each offer, shrunk toward zero                                    basis
    s, g       both fall as f(x) rises, so that the effect levels off among sure buyers                  basis

The link is the logit for buying, and the logarithm for amounts, or the identity if many are negative. So with few
results the offer shifts everyone's log odds alike, and the baseline, which the whole hold-out teaches, says who gains
most.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from engine import progress
from engine.data.audience import Audience
from engine.models.base import Fit, Labels, Pair
from engine.models.bayes.glm.effect import Posterior
from engine.models.bayes.glm.families import Family, Log, Logit
from engine.models.bayes.inputs import Described, Inputs
from engine.models.scores import CHUNK

DRAWS = 99
STRETCH = 1.2  # of the 90% intervals, for what the search has missed; set on the tuning worlds
PIECE = 1024  # customers predicted at once, which keeps their draws in the cache
REFUNDS = 0.1  # negative amounts as a share of the positive ones, up to which their mean still has a logarithm


@dataclass(frozen=True)
class Part:
    """A factor of the expected outcome: centre + scale x a model's mean, or the centre alone."""

    centre: float
    scale: float = 0
    model: Posterior | None = None

    def draws(self, customers: Described, arms: list[int]) -> list[np.ndarray] | list[float]:
        if self.model is None:
            return [self.centre] * len(arms)
        means = self.model.means(customers, arms)
        return means if (self.centre, self.scale) == (0, 1) else [self.centre + self.scale * mean for mean in means]

    def variance(self, mean: np.ndarray) -> np.ndarray | float:
        return self.scale**2 * self.model.family.variance((mean - self.centre) / self.scale) if self.model else 0


def fit(audience: Audience, labels: Labels, two_parts: bool, rng: np.random.Generator) -> list[Fit]:
    """Unless there are `two_parts`, everyone counts as a buyer."""
    labels = labels[np.lexsort((labels.outcome, labels.round, labels.rows, labels.arm))]
    inputs, bought = Inputs(audience, labels), (labels.outcome != 0) | (not two_parts)
    with progress.stage(0, 0.6):
        buying = Part(1.0)
        if two_parts:
            buying = Part(0, 1, Posterior(inputs, replace(labels, outcome=1.0 * bought), Logit(), DRAWS, rng))
    with progress.stage(0.6, 1):
        amount = _amount(inputs, labels[bought], rng)
    positive = float(np.mean(labels.outcome[bought] > 0))
    return [Forecast(inputs, buying, amount, offer + 1, positive).fit() for offer in range(labels.offers)]


def _amount(inputs: Inputs, buyers: Labels, rng: np.random.Generator) -> Part:
    y = buyers.outcome
    if np.ptp(y) == 0 or not buyers.treated.any():
        return Part(float(y.mean()))
    family: Family
    if -y[y < 0].sum() < REFUNDS * y[y > 0].sum():
        family, centre, scale = Log(), 0.0, float(y.mean())
    else:
        family, centre, scale = Family(), float(y.mean()), float(y.std())
    return Part(centre, scale, Posterior(inputs, replace(buyers, outcome=(y - centre) / scale), family, DRAWS, rng))


class Forecast:
    """One offer against the hold-out, for any customer. `positive` is that share of the outcomes other than zero."""

    def __init__(self, inputs: Inputs, buying: Part, amount: Part, arm: int, positive: float) -> None:
        self.inputs, self.buying, self.amount, self.arms, self.positive = inputs, buying, amount, [0, arm], positive
        # Scoring asks for the forecast, the buyers and the draws of the same customers in turn.
        self._remembered = lru_cache(1)(lambda key: self._evaluate(np.frombuffer(key, np.intp)))

    def fit(self) -> Fit:
        return Fit(self.predict, self.draws, self.variance, self.buyers, stretch=STRETCH)

    def predict(self, rows: np.ndarray) -> Pair:
        without, offered = self._means(rows)[0]
        return without, offered - without

    def buyers(self, rows: np.ndarray) -> np.ndarray:
        return self._means(rows)[1, 1] * self.positive

    def variance(self, rows: np.ndarray) -> Pair:
        mean, chance = self._means(rows)
        without, offered = chance * self.amount.variance(mean / chance) + (1 - chance) * mean**2 / chance
        return without, offered

    def draws(self, rows: np.ndarray) -> Pair:
        without, offered = self._remembered(np.asarray(rows, np.intp).tobytes())[0]
        return without, offered

    def _means(self, rows: np.ndarray) -> np.ndarray:
        chunks = np.split(np.asarray(rows, np.intp), range(CHUNK, len(rows), CHUNK))
        return np.concatenate([self._remembered(chunk.tobytes())[1] for chunk in chunks], axis=2)

    def _evaluate(self, rows: np.ndarray) -> Pair:
        """Arms x customers x draws; and (the mean outcome, the chance of buying) x arms x customers."""
        draws, means = np.empty((2, len(rows), DRAWS), np.float32), np.empty((2, 2, len(rows)))
        for start in range(0, len(rows), PIECE):
            own = slice(start, start + PIECE)
            customers = self.inputs.describe(rows[own])
            chances, amounts = (part.draws(customers, self.arms) for part in (self.buying, self.amount))
            for arm in 0, 1:
                np.multiply(chances[arm], amounts[arm], out=draws[arm, own])
                means[0, arm, own], means[1, arm, own] = draws[arm, own].mean(1), np.atleast_2d(chances[arm]).mean(1)
        draws.flags.writeable = False
        return draws, means
