"""What a benchmark runs on."""

from dataclasses import dataclass

import numpy as np

from engine.data.audience import Audience


@dataclass(frozen=True, eq=False)
class Dataset:
    """A simulation, in which either arm can be tried on anyone, or a logged trial, whose arms are fixed."""

    audience: Audience
    outcomes: np.ndarray  # customers x (without, with the offer); a trial knows only the logged arm's
    effect: np.ndarray | None = None  # each customer's true expected effect, where it is known
    treated: np.ndarray | None = None  # a trial's logged arms
    probability: np.ndarray | None = None  # and each customer's chance of the offer
    test_share: float = 0.5  # put aside before anyone is chosen
    round: np.ndarray | None = None  # of a trial that ran in several, each with its own base rate

    def __len__(self) -> int:
        return len(self.audience)

    @classmethod
    def simulated(cls, audience: Audience, baseline: np.ndarray, effect: np.ndarray, noise: np.ndarray) -> "Dataset":
        """`noise` is customers x 2: one draw for each arm."""
        return cls(audience, np.column_stack([baseline, baseline + effect]) + noise, effect)

    @classmethod
    def trial(
        cls,
        audience: Audience,
        treated: np.ndarray,
        outcome: np.ndarray,
        probability: np.ndarray | None = None,
        effect: np.ndarray | None = None,
    ) -> "Dataset":
        treated = np.asarray(treated, bool)
        outcomes = np.where(treated[:, None] == [False, True], np.asarray(outcome, float)[:, None], np.nan)
        chance = np.full(len(treated), treated.mean()) if probability is None else probability
        return cls(audience, outcomes, effect, treated, chance)

    def outcome(self, rows: np.ndarray, treated: np.ndarray) -> np.ndarray:
        return self.outcomes[rows, treated.astype(int)]
