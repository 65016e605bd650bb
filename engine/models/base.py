"""What every model takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

Pair = tuple[np.ndarray, np.ndarray]


def _unset() -> np.ndarray:
    return np.empty(())


@dataclass(frozen=True)
class Labels:
    """Tested customers whose outcome is known."""

    rows: np.ndarray  # positions in the audience
    treated: np.ndarray  # bool
    probability: np.ndarray  # of getting an offer
    outcome: np.ndarray  # float
    round: np.ndarray  # the base rate may differ between rounds
    # Left out, these describe one offer and customers who are each tested once, in this campaign.
    arm: np.ndarray = field(default_factory=_unset)  # 0 for the hold-out, k for the k-th offer
    chances: np.ndarray = field(default_factory=_unset)  # labels x offers; a row adds up to its `probability`
    customer: np.ndarray = field(default_factory=_unset)  # the same for all of one person's labels
    earlier: np.ndarray = field(default_factory=_unset)  # bool: from an earlier campaign, whose effect may have faded

    def __post_init__(self) -> None:
        usual = {
            "arm": np.asarray(self.treated, np.int8),
            "chances": np.asarray(self.probability)[:, None],
            "customer": self.rows,
            "earlier": np.zeros(len(self.rows), bool),
        }
        for name, values in usual.items():
            if getattr(self, name).ndim == 0:
                object.__setattr__(self, name, values)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: np.ndarray) -> "Labels":
        return Labels(**{name: values[which] for name, values in vars(self).items()})

    @property
    def offers(self) -> int:
        return self.chances.shape[1]

    def comparing(self, offer: int) -> np.ndarray:
        """Which labels got this offer (0 for the first), or could have and were held out."""
        return (self.arm == offer + 1) | ((self.arm == 0) & (self.chances[:, offer] > 0))

    def against(self, offer: int) -> "Labels":
        """Those labels as a trial of that offer alone."""
        own = self[self.comparing(offer)]
        if self.offers == 1:
            return own
        chance = own.chances[:, offer] / (own.chances[:, offer] + 1 - own.probability)
        return Labels(own.rows, own.treated, chance, own.outcome, own.round, customer=own.customer, earlier=own.earlier)

    def thinned(self, share: float, rng: np.random.Generator) -> "Labels":
        """Every offer and a random `share` of the hold-out, with the chances that hold among those kept."""
        kept = self[self.treated | (rng.random(len(self)) < share)]
        total = kept.probability + share * (1 - kept.probability)
        return replace(kept, probability=kept.probability / total, chances=kept.chances / total[:, None])

    @property
    def binary(self) -> bool:
        return bool(np.isin(self.outcome, (0, 1)).all())

    @property
    def usable(self) -> bool:
        """Whether there is enough in both arms to fit anything."""
        return bool(min(self.treated.sum(), (~self.treated).sum()) >= 2)


@dataclass(frozen=True)
class Fit:
    """A trained model, as functions of audience rows, on the outcome's own scale. It is never stored."""

    predict: Callable[[np.ndarray], Pair]  # (outcome without the offer, uplift), one value a row
    draws: Callable[[np.ndarray], Pair] | None = None  # (without, with the offer), each rows x draws
    variance: Callable[[np.ndarray], Pair] | None = None  # of the outcome (without, with the offer)
    buyers: Callable[[np.ndarray], np.ndarray] | None = None  # the chance of an outcome above zero with the offer
    calibrated: bool = False  # whether nine in ten true effects lie within their 90% intervals
    stretch: float = 1  # of those intervals, against the middle 90% of the draws

    def buying(self, rows: np.ndarray) -> np.ndarray:
        """`buyers`, which every fit from `fit_model` has. Without it the outcome is taken to be yes or no."""
        return self.buyers(rows) if self.buyers else np.add(*self.predict(rows)).clip(0, 1)


def with_buyers(fit: Fit, labels: Labels) -> Fit:
    """For a model that does not say who buys: the chance that gives its forecast if buyers spend the usual amount."""
    if fit.buyers:
        return fit
    bought = labels.outcome > 0

    def buyers(rows: np.ndarray) -> np.ndarray:
        if bought.all() or not bought.any():
            return np.full(len(rows), bought.mean())
        low, high = labels.outcome[~bought].mean(), labels.outcome[bought].mean()
        return ((np.add(*fit.predict(rows)) - low) / (high - low)).clip(0, 1)

    return replace(fit, buyers=buyers)


def mixture(first: Fit, second: Fit, share: float) -> Fit:
    """`share` of the forecast and of the draws comes from the first."""

    def predict(rows: np.ndarray) -> Pair:
        baseline, uplift = share * np.array(first.predict(rows)) + (1 - share) * np.array(second.predict(rows))
        return baseline, uplift

    def draws(rows: np.ndarray) -> Pair:
        assert first.draws and second.draws
        ones, others = np.array(first.draws(rows)), np.array(second.draws(rows))
        count = ones.shape[2]
        swapped = np.linspace(0, count - 1, round((1 - share) * count)).astype(int)
        ones[:, :, swapped] = others[:, :, swapped % others.shape[2]]
        return ones[0], ones[1]

    def buyers(rows: np.ndarray) -> np.ndarray:
        return share * first.buying(rows) + (1 - share) * second.buying(rows)

    return replace(
        first if share > 0.5 else second, predict=predict, draws=draws if first.draws else None, buyers=buyers
    )
