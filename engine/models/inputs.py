"""What the papers' methods start from: columns, weights, outcomes, seeds and optional libraries."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.errors import InputError
from engine.models.base import Labels


def columns(audience: Audience, rows: np.ndarray | slice, paper: bool = False) -> np.ndarray:
    """The features and, unless the `paper` is followed to the letter, the purchase embedding."""
    parts = [audience.x[rows]] if paper else [audience.x[rows], audience.embedding[rows]]
    return np.ascontiguousarray(np.hstack(parts), np.float32)


def arm_weights(labels: Labels) -> np.ndarray:
    """Weights under which both arms hold the same mix of rounds and customers. All one if the odds never varied."""
    share = labels.probability.mean()
    return np.where(labels.treated, share / labels.probability, (1 - share) / (1 - labels.probability))


def standardised(labels: Labels) -> tuple[np.ndarray, float, float]:
    """The outcome as models learn it, with the centre and scale that restore it. Yes/no stays as it is."""
    centre, scale = (0.0, 1.0) if labels.binary else (float(labels.outcome.mean()), float(labels.outcome.std()))
    return (labels.outcome - centre) / scale, centre, scale


def library_seed(seed: int) -> int:
    """A seed small enough for any library."""
    return int(stream(seed, Stream.LIBRARIES).integers(2**31))


@contextmanager
def baselines_extra() -> Iterator[None]:
    logging.getLogger("duecredit").disabled = True  # or importing CausalML logs an error that means nothing
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"This model needs {(error.name or 'causalml').partition('.')[0]}, which is not installed yet. "
            "Choose another model, or install it with: pip install 'liftplan[baselines]'"
        ) from error
