"""Named random streams, so that no two purposes share the same luck."""

from enum import IntEnum, unique

import numpy as np


@unique
class Stream(IntEnum):
    """Never renumber one: a stored campaign's next draws depend on it."""

    PANEL = 1
    CLUSTERS = 2
    TICKETS = 3
    BATCH = 4
    EXAMPLE = 5
    MODEL = 6
    ROLL_OUT = 7
    LIBRARIES = 8
    FOLDS = 9
    TIES = 10
    HOLDOUT_SAMPLE = 11
    SIMULATION = 20
    TEST_SET = 21
    SWAPPED_FOLDS = 22
    MOVIELENS = 23
    MARKET = 24


def stream(seed: int, purpose: Stream, *parts: int) -> np.random.Generator:
    return np.random.default_rng([seed, purpose, *parts])
