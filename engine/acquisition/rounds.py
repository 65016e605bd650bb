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
from engine.acquisition.lean import INFLATION, Lean, lean
from engine.acquisition.lottery import draw, draw_arms, scaled_chances
from engine.acquisition.pairing import side_by_side
from engine.design.declared import Design
from engine.design.settings import Settings
from engine.design.streams import Stream, stream
from engine.errors import InputError
from engine.models.inputs import columns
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
    everyone = pool.design.holdout == "everyone"
    if everyone and len(pool.candidates) < 2:
        raise InputError("Too few customers are left to test: a round needs one to get the offer and one not to.")
    size = min(size, int(CEILING * len(pool.candidates)) if everyone else len(pool.candidates))
    if audit_share is None or everyone:
        leaning = Lean(np.ones((len(pool.candidates), len(pool.design.offers))))
        if method.needs_draws:
            picks = None if audit_share is None else size - round(size * audit_share)
            leaning = lean(pool, size, rng) if picks is None else _toward_picks(pool, choose, size, picks, rng)
        return _lottery(pool, leaning, size, rng)
    audited = round(size * audit_share)
    reserved = min(max(audited, round(budget_left * audit_share)), len(pool.candidates) - (size - audited))
    line = next_in_line(tickets(len(pool.audience), seed), pool.candidates, reserved)
    pool = replace(pool, candidates=pool.candidates[~np.isin(pool.candidates, line)])
    return _audit_and_picks(pool, choose, line[:audited], size - audited, rng)


def audit_share_of(settings: Settings) -> float | None:
    """The stated share, or the strategy's own. None stands for a lottery in which everyone counts."""
    own = None if STRATEGIES[settings.strategy].lottery else AUDIT_SHARE
    return own if settings.audit_share is None else settings.audit_share


def efficiency(design: Design) -> float:
    """The share of a budget that, drawn evenly, would measure the mean effect as well as this design does at worst."""
    share = audit_share_of(design.settings)
    if not STRATEGIES[design.settings.strategy].needs_draws:
        return 1.0
    if share is None:
        return 1 / INFLATION[1]
    return 1 - CEILING * (1 - share) if design.holdout == "everyone" else share


def _lottery(pool: Pool, leaning: Lean, size: int, rng: np.random.Generator) -> pd.DataFrame:
    """First who is drawn, and then which arm each of them gets."""
    everyone, total = pool.design.holdout == "everyone", leaning.odds.sum(1)
    chance, order = scaled_chances(total, size, CEILING if everyone else 1), _alike_in_turn(pool, rng)
    places, split = order[draw(chance[order], rng)], leaning.odds / total[:, None]
    if everyone:
        arm = np.zeros(len(chance), np.int8)
        arm[places] = 1 + draw_arms(split[places, 1:], rng)
        return _frame(pool, pool.candidates, arm, split * chance[:, None], drawn=1.0, parts=leaning.parts)
    places = places[side_by_side(_likeness(pool, pool.candidates[places]))]
    largest = leaning.odds.sum(0).max() / total.sum()  # the hold-out is as large as the largest offer's arm
    chances = split[places] / (1 + round(largest, 12))
    parts = None if leaning.parts is None else leaning.parts[places]
    return _frame(pool, pool.candidates[places], draw_arms(chances, rng), chances, drawn=chance[places], parts=parts)


def _toward_picks(pool: Pool, choose: Chooser, size: int, picks: int, rng: np.random.Generator) -> Lean:
    """A strategy's picks get the highest chance allowed, and the other candidates share the offers left."""
    count = len(pool.candidates)
    choice = _for_each_offer(pool, choose, picks, rng)
    places = np.searchsorted(pool.candidates, choice.rows)
    odds = np.full((count, len(pool.design.offers)), (size - CEILING * picks) / (count - picks))
    odds[places] = CEILING
    return Lean(odds, _padded(choice.parts, places, count))


def _audit_and_picks(
    pool: Pool, choose: Chooser, audited: np.ndarray, picks: int, rng: np.random.Generator
) -> pd.DataFrame:
    pool = replace(pool, pending=np.r_[pool.pending, audited].astype(int))
    choice = _for_each_offer(pool, choose, picks, rng)
    rows = np.r_[audited, choice.rows]
    audit, cluster = np.arange(len(rows)) < len(audited), pool.clusters.label[rows].astype(int)
    offers = len(pool.design.offers)
    chances = np.full((len(rows), offers), 1 / (offers + 1))
    if offers > 1:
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
    if not size:
        return Choice(pool.candidates[:0])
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


def _likeness(pool: Pool, rows: np.ndarray) -> np.ndarray:
    """Customers close in this should go to different arms. The forecast baseline weighs as much as all the features."""
    points = columns(pool.audience, rows)
    points = points / (np.sqrt(points.var(0).sum()) + 1e-12)
    if pool.scores is None:
        return points
    baseline = pool.scores.baseline[rows]
    return np.column_stack([baseline / (baseline.std() + 1e-12), points])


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
    values = {"row": rows, "arm": arm, "treated": arm > 0}
    values |= {f"p{offer}": chance for offer, chance in enumerate(chances.T, 1)}
    frame = pd.DataFrame(values).assign(probability=chances.sum(1), drawn=drawn, audit=audit)
    parts = _padded(parts, slice(None), len(rows))
    return frame.assign(cluster=pool.clusters.label[rows].astype(int), **dict(zip(CRITERIA, parts.T, strict=True)))
