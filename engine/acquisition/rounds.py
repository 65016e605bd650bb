"""One round's batch, for live campaigns and benchmarks alike."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from engine.acquisition import STRATEGIES
from engine.acquisition.arms import balanced_arms
from engine.acquisition.audit import next_in_line, tickets
from engine.acquisition.base import CRITERIA, Choice, Pool
from engine.acquisition.lottery import draw, draw_arms, scaled_chances
from engine.design.streams import Stream, stream
from engine.errors import InputError
from engine.models.registry import look_up

AUDIT_SHARE = 0.48  # keeps intervals within 1.5 times those of a plain A/B test, even for small budgets
CEILING = 0.9  # on the chance of an offer when everyone else is the hold-out, so that anyone may be held out

Chooser = Callable[[Pool, int, np.random.Generator], Choice]


def plan_round(
    pool: Pool,
    strategy: str,
    size: int,
    seed: int,
    number: int = 1,
    audit_share: float | None = None,
    budget_left: int = 0,
    options: Mapping[str, Any] | None = None,
) -> pd.DataFrame:
    """Round `number`: row, arm, treated, p1 to pK, probability, drawn, audit, cluster and each criterion's part.

    `arm` is 0 for the hold-out. `pK` is the K-th offer's chance for a customer in the round, and `probability` their
    sum. `drawn` is the chance of being in the round, or NaN for the audit sample and a strategy's own picks.
    With everyone as the hold-out, `size` counts offers and every candidate has a row.
    `budget_left` includes this round: later rounds' audit samples are kept out of the strategy's reach.
    In a replay (`pool.arms`), the arm is the logged one and the caller knows its chance.
    """
    method = look_up(STRATEGIES, strategy, "strategy")
    choose, rng = method.load(options), stream(seed, Stream.BATCH, number)
    pool = replace(pool, weights=pool.weights or method.weights)
    if audit_share is None and not method.lottery:
        audit_share = AUDIT_SHARE
    if pool.design.holdout == "everyone":
        if len(pool.candidates) < 2:
            raise InputError("Too few customers are left to test: a round needs one to get the offer and one not to.")
        size = min(size, int(CEILING * len(pool.candidates)))
        share = None if strategy == "random" else audit_share
        return _among_everyone(pool, choose, size, share, rng)
    size = min(size, len(pool.candidates))
    if audit_share is None:
        return _paired_lottery(pool, size, rng)
    audited = round(size * audit_share)
    reserved = min(max(audited, round(budget_left * audit_share)), len(pool.candidates) - (size - audited))
    line = next_in_line(tickets(len(pool.audience), seed), pool.candidates, reserved)
    pool = replace(pool, candidates=pool.candidates[~np.isin(pool.candidates, line)])
    return _audit_and_picks(pool, choose, line[:audited], size - audited, rng)


def _paired_lottery(pool: Pool, size: int, rng: np.random.Generator) -> pd.DataFrame:
    order = _alike_in_turn(pool, rng)
    chance = scaled_chances(np.ones(len(order)), size)
    places = order[draw(chance[order], rng)]
    chances = _even_arms(pool, size)
    return _frame(pool, pool.candidates[places], draw_arms(chances, rng), chances, drawn=chance[places])


def _among_everyone(
    pool: Pool, choose: Chooser, size: int, audit_share: float | None, rng: np.random.Generator
) -> pd.DataFrame:
    """A strategy that picks gives its picks the highest chance allowed, and the others share the offers left."""
    count, offers = len(pool.candidates), len(pool.design.offers)
    chance, parts = np.full(count, size / count), None
    if audit_share is not None and (picks := size - round(size * audit_share)):
        choice = _for_each_offer(pool, choose, picks, rng)
        places = np.searchsorted(pool.candidates, choice.rows)
        chance[:] = (size - CEILING * picks) / (count - picks)
        chance[places] = CEILING
        parts = _padded(choice.parts, places, count)
    chances = np.repeat(chance[:, None] / offers, offers, axis=1)
    order = _alike_in_turn(pool, rng)
    sent, arm = order[draw(chance[order], rng)], np.zeros(count, np.int8)
    arm[sent] = 1 + draw_arms(chances[sent, 1:] / chance[sent, None], rng)
    return _frame(pool, pool.candidates, arm, chances, drawn=1.0, parts=parts)


def _audit_and_picks(
    pool: Pool, choose: Chooser, audited: np.ndarray, picks: int, rng: np.random.Generator
) -> pd.DataFrame:
    pool = replace(pool, pending=np.r_[pool.pending, audited].astype(int))
    choice = _for_each_offer(pool, choose, picks, rng) if picks else Choice(audited[:0])
    rows = np.r_[audited, choice.rows]
    audit, cluster = np.arange(len(rows)) < len(audited), pool.clusters.label[rows].astype(int)
    chances = _even_arms(pool, len(rows))
    if len(pool.design.offers) > 1:
        order, arm = np.lexsort([rng.random(len(rows)), cluster, audit]), np.empty(len(rows), np.int8)
        arm[order] = draw_arms(chances, rng)
    else:
        arm = balanced_arms([2 * cluster + audit, cluster], rng)
        if choice.treated is not None and pool.arms is None:
            arm = np.r_[balanced_arms([cluster[audit]], rng), choice.treated]
            chances[~audit, 0] = choice.probability
    return _frame(pool, rows, arm, chances, audit=audit, parts=_padded(choice.parts, ~audit, len(rows)))


def _for_each_offer(pool: Pool, choose: Chooser, size: int, rng: np.random.Generator) -> Choice:
    """A strategy knows one offer. With several, it picks an equal part of the batch by the scores of each."""
    if len(pool.offers) < 2:
        return choose(pool, size, rng)
    choices = []
    for scores, places in zip(pool.offers, np.array_split(range(size), len(pool.offers)), strict=True):
        if len(places):
            choices.append(choose(replace(pool, scores=scores), len(places), rng))
            taken = choices[-1].rows
            left = pool.candidates[~np.isin(pool.candidates, taken)]
            pool = replace(pool, candidates=left, pending=np.r_[pool.pending, taken].astype(int))
    parts = [_padded(choice.parts, slice(None), len(choice.rows)) for choice in choices]
    return Choice(np.concatenate([choice.rows for choice in choices]), np.concatenate(parts))


def _alike_in_turn(pool: Pool, rng: np.random.Generator) -> np.ndarray:
    """Places among the candidates, by cluster and then by forecast baseline. Ties fall at random."""
    shuffled = rng.permutation(len(pool.candidates))
    if pool.scores is not None:
        shuffled = shuffled[np.argsort(pool.scores.baseline[pool.candidates[shuffled]])]
    return shuffled[np.argsort(pool.clusters.label[pool.candidates[shuffled]], kind="stable")]


def _even_arms(pool: Pool, size: int) -> np.ndarray:
    offers = len(pool.design.offers)
    return np.full((size, offers), 1 / (offers + 1))


def _padded(parts: np.ndarray | None, places: np.ndarray | slice, size: int) -> np.ndarray:
    padded = np.full((size, len(CRITERIA)), np.nan)
    if parts is not None:
        padded[places] = parts
    return padded


def _frame(
    pool: Pool,
    rows: np.ndarray,
    arm: np.ndarray,
    chances: np.ndarray,
    drawn: np.ndarray | float = np.nan,
    audit: np.ndarray | bool = False,
    parts: np.ndarray | None = None,
) -> pd.DataFrame:
    arm = (arm if pool.arms is None else pool.arms[rows]).astype(np.int8)
    columns = {"row": rows, "arm": arm, "treated": arm > 0}
    columns |= {f"p{offer}": chance for offer, chance in enumerate(chances.T, 1)}
    frame = pd.DataFrame(columns).assign(probability=chances.sum(1), drawn=drawn, audit=audit)
    parts = _padded(parts, slice(None), len(rows))
    return frame.assign(cluster=pool.clusters.label[rows].astype(int), **dict(zip(CRITERIA, parts.T, strict=True)))
