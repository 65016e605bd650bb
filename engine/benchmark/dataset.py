"""What a benchmark runs on."""

from dataclasses import dataclass

import numpy as np

from engine.data.audience import Audience

TEST_SHARE = 0.5


def room(customers: int, test_share: float) -> int:
    """How many customers are left to choose from, once the test set is put aside."""
    return customers - round(customers * test_share)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A simulation, in which an offer can be tried on anyone, or a logged trial of one or more, with fixed arms."""

    audience: Audience
    outcomes: np.ndarray  # customers x (without, with each offer); a trial knows only the logged arm's
    effect: np.ndarray | None = None  # each customer's true expected effect, where it is known
    arm: np.ndarray | None = None  # a trial's logged arms: 0 for the hold-out, k for the k-th offer
    chances: np.ndarray | None = None  # and customers x offers: the chance of each
    test_share: float = TEST_SHARE  # put aside before anyone is chosen
    round: np.ndarray | None = None  # of a trial that ran in several, each with its own base rate

    def __len__(self) -> int:
        return len(self.audience)

    @property
    def offers(self) -> int:
        return self.outcomes.shape[1] - 1

    @classmethod
    def simulated(cls, audience: Audience, baseline: np.ndarray, effect: np.ndarray, noise: np.ndarray) -> "Dataset":
        """`noise` is customers x 2: one draw for each arm."""
        return cls(audience, np.column_stack([baseline, baseline + effect]) + noise, effect)

    @classmethod
    def trial(
        cls,
        audience: Audience,
        arm: np.ndarray,
        outcome: np.ndarray,
        chances: np.ndarray | None = None,
        effect: np.ndarray | None = None,
    ) -> "Dataset":
        """Left out, the `chances` are the offers' shares of the trial."""
        arm = np.asarray(arm, np.int8)
        if chances is None:
            chances = np.tile(np.bincount(arm, minlength=2)[1:] / len(arm), (len(arm), 1))
        chances = chances.reshape(len(arm), -1)
        logged = arm[:, None] == np.arange(1 + chances.shape[1])
        return cls(audience, np.where(logged, np.asarray(outcome, float)[:, None], np.nan), effect, arm, chances)

    def outcome(self, rows: np.ndarray, arm: np.ndarray) -> np.ndarray:
        return self.outcomes[rows, arm.astype(int)]
