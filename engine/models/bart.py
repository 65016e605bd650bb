"""Bayesian additive regression trees on pymc-bart: a baseline forest + (t - e) x an effect forest."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import lru_cache
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.special import expit, logit

from engine import progress
from engine.data.audience import Audience
from engine.errors import InputError
from engine.models.base import Fit, Labels, Pair
from engine.models.inputs import arm_weights, columns, library_seed, standardised
from engine.models.scores import CHUNK

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # ArviZ announces its plans on import
    import pymc as pm
    import pymc_bart

THIN = 5  # a step redraws a tenth of the trees, so neighbouring steps are nearly the same
SHIFT = 0.1234  # pymc-bart 0.11 jitters columns of whole numbers, from a generator that takes no seed
Forest = Callable[[np.ndarray], np.ndarray]  # columns -> draws x customers


def fit(
    audience: Audience,
    labels: Labels,
    seed: int,
    trees: int = 50,
    tune: int = 500,
    draws: int = 100,
    paper: bool = False,
) -> Fit:
    if min(trees, tune, draws - 1) < 1:
        raise InputError("BART needs at least one tree, one tuning step and two draws.")

    def inputs(rows: np.ndarray) -> np.ndarray:
        return np.asfortranarray(columns(audience, rows, paper), float) + SHIFT

    y, centre, scale = standardised(labels)
    with _contained(library_seed(seed)):
        baseline, effect = _sample(inputs(labels.rows), y, labels, trees, tune, draws, library_seed(seed))
    share = labels.probability.mean()

    @lru_cache(maxsize=1)  # scoring asks for the means and then the draws of the same rows
    def outcomes(rows: bytes) -> Pair:
        x = inputs(np.frombuffer(rows, np.int64))
        middle, gap = baseline(x).T, effect(x).T
        link = expit if labels.binary else lambda values: centre + scale * values
        return link(middle - share * gap), link(middle + (1 - share) * gap)

    def draw(rows: np.ndarray) -> Pair:
        return outcomes(rows.astype(np.int64).tobytes())

    def predict(rows: np.ndarray) -> Pair:
        chunks = np.array_split(rows, max(1, -(-len(rows) // CHUNK)))
        without, offered = np.hstack([np.mean(draw(chunk), 2) for chunk in chunks])
        return without, offered - without

    return Fit(predict, draw)


def _sample(x: np.ndarray, y: np.ndarray, labels: Labels, trees: int, tune: int, draws: int, seed: int) -> list[Forest]:
    share, weights = labels.probability.mean(), arm_weights(labels)
    arms = [(weights[arm] @ y[arm] + y.mean()) / (weights[arm].sum() + 1) for arm in (~labels.treated, labels.treated)]
    without, offered = logit(arms) if labels.binary else arms
    # pymc-bart reads only two things from a forest's `Y`: where to start (its mean) and how far to step (its spread).
    unit = (y - y.mean()) / y.std()
    starts = {"baseline": without + share * (offered - without), "effect": offered - without}
    steps = iter(np.linspace(0, 1, tune + draws * THIN))
    with pm.Model():
        forests = [pymc_bart.BART(name, x, start + unit, m=trees) for name, start in starts.items()]
        mean, scalars = forests[0] + (labels.treated - share) * forests[1], []
        if np.ptp(labels.probability):
            # Whatever goes with a customer's odds, such as the base rate of a lopsided round, is no effect.
            scalars.append(pm.Normal("odds", 0, 3))
            mean += scalars[-1] * (labels.probability - share)
        if labels.binary:
            pm.Bernoulli("outcome", logit_p=mean, observed=y)
        else:
            scalars.append(pm.HalfNormal("noise", 1))
            pm.Normal("outcome", mean, scalars[-1], observed=y)
        pm.sample(
            draws * THIN,
            tune=tune,
            chains=1,
            cores=1,
            step=[pm.Slice([scalar]) for scalar in scalars] or None,
            random_seed=seed,
            progressbar=False,
            compute_convergence_checks=False,
            return_inferencedata=False,
            callback=lambda **_: progress.report(next(steps, 1)),
        )
    return [_forest(forest.owner.op, list(range(THIN - 1, draws * THIN, THIN))) for forest in forests]


def _forest(op: Any, kept: list[int]) -> Forest:
    """Predict from the stored trees. PyMC's own prediction picks draws at random, which would unpair the forests."""
    stored = list(op.all_trees)
    op.all_trees.clear()  # PyMC keeps the class that holds this list for good
    if hasattr(op, "n_outputs"):  # pymc-bart 0.13, whose sampler is written in Rust
        from pymc_bart.pymc_bart import PosteriorSampler

        start, changes = stored[0]
        sampler = PosteriorSampler.from_history(changes, start, op.m, op.n_outputs)
        return lambda x: sampler.sample_posterior(np.ascontiguousarray(x), kept, None)[:, 0]
    history = [stored[step][0] for step in kept]

    def predict(x: np.ndarray) -> np.ndarray:
        total = np.zeros((len(history), len(x)))
        for slot in zip(*history, strict=True):
            for draw, tree in enumerate(slot):
                if draw == 0 or tree is not slot[draw - 1]:
                    values = tree.predict(x)[0]
                total[draw] += values
        return total

    return predict


class _History(list):
    """Keeps copies, as the sampler goes on to change the array that it hands in."""

    def append(self, trees: Any) -> None:
        super().append(copy(trees))


@contextmanager
def _contained(seed: int) -> Iterator[None]:
    """Sample quietly, from the seed, and in this process alone.

    pymc-bart draws from NumPy's global generator, and keeps each forest in a server process of its own,
    which a pool's worker may not start and a cancelled job would leave behind.
    """
    state, logger = np.random.get_state(), logging.getLogger("pymc")
    np.random.seed(seed)
    try:
        with (
            patch("pymc_bart.bart.Manager", lambda: SimpleNamespace(list=_History)),
            patch.multiple(logger, handlers=[logging.NullHandler()], propagate=False),
            warnings.catch_warnings(action="ignore"),
        ):
            yield
    finally:
        np.random.set_state(state)
