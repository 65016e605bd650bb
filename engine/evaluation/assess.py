"""The heavy half of an evaluation: refit the model, and keep the little that `Evaluation` needs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from engine import progress
from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.evaluation.checks import design_checks
from engine.evaluation.metrics import part_in_top, rank_span
from engine.evaluation.refits import Refitter, cross_fit, forward_test
from engine.evaluation.segments import drivers, find_segments
from engine.evaluation.signals import comparable, read_sample
from engine.models.base import Fit, Labels
from engine.models.scores import Scores

VERSION = 4  # raise it when results change, so that cached ones are not served
PANEL = 10_000  # customers enough to place the cuts of a ranking
REPRESENTED = 0.9  # the share of the audience that the weights must add up to for the results to speak for it
MOST_ORDERS = 30  # outcomes that are all whole numbers up to this are taken for counts rather than money
DISCOVERY = 0.4  # the least share of the labels from which segments are found


def assess(
    audience: Audience,
    labels: Labels,
    weight: np.ndarray,
    scores: Scores,
    fit: Callable[[Labels], Fit],
    seed: int,
    explain: bool = True,
) -> dict[str, Any]:
    """`weight` is how many customers each label stands for; `scores` are those of `fit(labels)`.

    Without `explain`, segments and drivers are left out, which saves one refit.
    """
    rng = stream(seed, Stream.FOLDS)
    order = np.argsort(labels.rows, kind="stable")[rng.permutation(len(labels))]
    order = order[np.argsort(labels.round[order], kind="stable")]
    labels, weight = labels[order], np.asarray(weight, float)[order]
    everyone = np.flatnonzero(audience.contactable)
    left = int((~audience.contactable[labels.rows]).sum())  # tested and since opted out: the weights count them too
    measured, weight, representative = _measurable(labels, weight, len(everyone) + left)
    population = (
        everyone
        if len(everyone) and (representative or labels.rows.max() >= len(scores.uplift))
        else labels.rows[measured]
        if len(measured)
        else labels.rows
    )
    refit = Refitter(labels, fit, np.sort(rng.choice(population, min(PANEL, len(population)), replace=False)))

    with progress.stage(0, 0.35, "Testing the ranking on later results"):
        z, history = forward_test(refit)
    with progress.stage(0.35, 0.85, "Measuring the ranking on customers it has not seen"):
        sample = read_sample(labels[measured], weight, *cross_fit(refit, measured))
    final = scores.uplift[refit.panel].astype(float)
    assessment = {
        "customers": len(everyone),
        "results": len(labels),
        "representative": representative,
        "untested": len(everyone) + left - len(labels),
        "binary": labels.binary,
        "revenue": not np.isin(labels.outcome, np.arange(MOST_ORDERS + 1)).all(),
        "sample": sample,
        "z": z,
        "forecast": _forecast(final),
        "history": _history(labels, history | {len(labels): final}),
        "checks": design_checks(audience, labels),
    }
    if explain:
        with progress.stage(0.85, 1, "Finding who responds"):
            # Segments are drawn from some labels and measured on others, or the best one would flatter.
            spent = max(0, round(DISCOVERY * len(labels)) - (len(labels) - len(measured)))
            kept = np.sort(rng.permutation(len(measured))[spent:])
            _, uplift = refit(np.delete(np.arange(len(labels)), measured[kept]), measured[:0])
            segments, found = find_segments(audience, refit.panel, uplift, labels.rows[measured[kept]])
            sample["rows"]["segment"] = len(segments)
            sample["rows"].loc[kept, "segment"] = found
            assessment |= {"segments": segments, "drivers": drivers(audience, refit.panel, final)}
    return assessment


def _measurable(labels: Labels, weight: np.ndarray, customers: int) -> tuple[np.ndarray, np.ndarray, bool]:
    """The labels to measure on, their weights, and whether they speak for the audience or only for themselves."""
    chosen = np.flatnonzero(weight > 0)
    usable = chosen[comparable(labels.round[chosen], labels.treated[chosen])]
    # A round with results from one arm alone is set aside, and rows of the same weight stand in for it.
    stood_for = weight[np.isin(weight, weight[usable])].sum()
    if len(usable) and stood_for >= REPRESENTED * customers:
        kinds = pd.Series(weight[chosen]).value_counts() / pd.Series(weight[usable]).value_counts()
        return usable, weight[usable] * kinds[weight[usable]].to_numpy(), True
    usable = np.flatnonzero(comparable(labels.round, labels.treated))
    return usable, np.ones(len(usable)), False


def _forecast(uplift: np.ndarray) -> np.ndarray:
    """What the final model expects of each top 1%, 2%, ... 100%."""
    span = rank_span(uplift) if len(uplift) else None
    return np.array(
        [np.average(uplift, weights=part_in_top(*span, k / 100)) if span else np.nan for k in range(1, 101)]
    )


def _history(labels: Labels, uplifts: dict[int, np.ndarray]) -> pd.DataFrame:
    """The model at the end of each round: its forecasts, and how much of its top fifth it shares with the last."""
    lines, before = [], None
    for results, uplift in uplifts.items():
        if not len(uplift):
            continue
        top = part_in_top(*rank_span(uplift), 0.2)
        lines.append(
            (
                int(labels.round[results - 1]),
                results,
                uplift.mean(),
                np.average(uplift, weights=top),
                np.nan if before is None else top @ before / top.sum(),
            )
        )
        before = top
    return pd.DataFrame(lines, columns=["round", "results", "everyone", "top", "kept"])
