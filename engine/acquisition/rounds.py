"""One round's batch, for live campaigns and benchmarks alike."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from engine.acquisition import STRATEGIES
from engine.acquisition.arms import balanced_arms
from engine.acquisition.audit import next_in_line, tickets
from engine.acquisition.base import CRITERIA, Choice, Pool
from engine.design.streams import Stream, stream
from engine.models.registry import look_up

AUDIT_SHARE = 0.48  # keeps intervals within 1.5 times those of a plain A/B test, even for small budgets


def plan_round(
    pool: Pool,
    strategy: str,
    size: int,
    seed: int,
    number: int = 1,
    audit_share: float = AUDIT_SHARE,
    budget_left: int = 0,
    options: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Round `number`: row, treated, probability, audit, cluster and each criterion's part of the score.

    `budget_left` includes this round: later rounds' audit samples are kept out of the strategy's reach.
    In a replay (`pool.arms`), `treated` is the logged arm and the caller knows the probability.
    """
    method = look_up(STRATEGIES, strategy, "strategy")
    rng = stream(seed, Stream.BATCH, number)
    size = min(size, len(pool.candidates))
    audited = round(size * audit_share)
    reserved = min(max(audited, round(budget_left * audit_share)), len(pool.candidates) - (size - audited))
    line = next_in_line(tickets(len(pool.audience), seed), pool.candidates, reserved)
    pool = replace(
        pool,
        candidates=pool.candidates[~np.isin(pool.candidates, line)],
        pending=np.r_[pool.pending, line[:audited]].astype(int),
        weights=pool.weights or method.weights,
    )
    choice = method.load(options)(pool, size - audited, rng) if audited < size else Choice(line[:0])

    rows = np.r_[line[:audited], choice.rows]
    audit, cluster = np.arange(size) < audited, pool.clusters.label[rows].astype(int)
    treated, probability = balanced_arms([2 * cluster + audit, cluster], rng), np.full(size, 0.5)
    if pool.arms is not None:
        treated = pool.arms[rows]
    elif choice.treated is not None:
        treated = np.r_[balanced_arms([cluster[audit]], rng), choice.treated]
        probability[audited:] = choice.probability
    parts = np.full((size, len(CRITERIA)), np.nan)
    if choice.parts is not None:
        parts[audited:] = choice.parts
    columns = {"row": rows, "treated": treated, "probability": probability, "audit": audit, "cluster": cluster}
    return pd.DataFrame(columns | dict(zip(CRITERIA, parts.T, strict=True)))
