"""What every model takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

Pair = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Labels:
    """Tested customers whose outcome is known."""

    rows: np.ndarray  # positions in the audience
    treated: np.ndarray  # bool
    probability: np.ndarray  # of getting the offer
    outcome: np.ndarray  # float
    round: np.ndarray  # the base rate may differ between rounds

    @classmethod
    def from_frame(cls, ledger: pd.DataFrame) -> "Labels":
        """The rows of a ledger that have an outcome."""
        known = ledger.dropna(subset="outcome")
        return cls(*(known[name].to_numpy(copy=True) for name in ("row", "treated", "probability", "outcome", "round")))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: np.ndarray) -> "Labels":
        return Labels(**{name: values[which] for name, values in vars(self).items()})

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
    state: dict[str, np.ndarray] = field(default_factory=dict)  # small arrays that a strategy can use
