"""What every strategy takes and gives. No outcome is among it."""

from dataclasses import dataclass

import numpy as np

from engine.acquisition.clusters import Clusters
from engine.data.audience import Audience
from engine.design.declared import Design
from engine.models.scores import Scores

CRITERIA = ("uncertainty", "degree", "distance")
Weights = tuple[float, float, float]


@dataclass(frozen=True)
class Pool:
    audience: Audience
    clusters: Clusters
    scores: Scores | None  # None until there are results to learn from
    candidates: np.ndarray  # sorted rows that may be chosen
    labelled: np.ndarray  # rows that the scores were learnt from
    pending: np.ndarray  # rows tested, or in this round's audit sample, with no outcome yet
    weights: Weights | None = None  # None: the strategy's own
    arms: np.ndarray | None = None  # in the replay of a trial, everyone's logged arm, for the half-and-half cap alone
    design: Design = Design()
    offers: tuple[Scores, ...] = ()  # one for each offer, or none; a strategy that knows one offer reads `scores`


@dataclass(frozen=True)
class Choice:
    rows: np.ndarray
    parts: np.ndarray | None = None  # rows x CRITERIA: each criterion's weighted part of the score
    treated: np.ndarray | None = None  # with `probability`, for a strategy that draws its own arms
    probability: np.ndarray | None = None
