"""Customers whom two campaigns of a workspace would test at once, each spoiling the other's results."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.campaign.snapshot import Snapshot
from engine.store import campaigns
from engine.store.state import Round


class Overlap(NamedTuple):
    campaign: str
    customers: int
    paired: bool  # only these can be left out: another campaign's hold-out of everyone would leave nobody


def inputs(now: Snapshot) -> Any:
    return [(r.arms, r.results[r.main].table if r.main in r.results else None) for _, r in _awaited(now)]


def busy(now: Snapshot) -> np.ndarray:
    """Who awaits a result in either arm of another campaign's paired round."""
    found = np.zeros(now.customers, bool)
    for other, round in _awaited(now):
        if round.holdout == "paired":
            found |= now.audience.ids.isin(_pending(other, round))
    return found


def overlaps(now: Snapshot, ids: pd.Index) -> list[Overlap]:
    """How many of these customers await a result in each other campaign."""
    found: dict[tuple[str, bool], np.ndarray] = {}
    for other, round in _awaited(now):
        key = other.name, round.holdout == "paired"
        found[key] = found.get(key, False) | ids.isin(_pending(other, round))
    return [Overlap(name, int(marks.sum()), paired) for (name, paired), marks in found.items() if marks.any()]


def _awaited(now: Snapshot) -> Iterator[tuple[Snapshot, Round]]:
    for campaign in campaigns.names(now.workspace).values():
        if campaign != now.id:
            other = Snapshot(now.workspace, campaign)
            yield from ((other, round) for round in other.sends if round.pending)


def _pending(other: Snapshot, round: Round) -> pd.Index:
    return other.customer_ids[other.arms(round)["row"].to_numpy()[np.isnan(other.values(round))]]
