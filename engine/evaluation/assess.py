"""The heavy half of an evaluation: refit the model, and keep the little that the answers need.

Of the design it reads only what `depends_on` gives, so a change of costs refits nothing.
"""

from typing import Any

import numpy as np
import pandas as pd

from engine import progress
from engine.design.declared import Design
from engine.design.streams import Stream, stream
from engine.evaluation.checks import design_checks
from engine.evaluation.forecasts import CALIBRATED, OTHER, model_forecasts
from engine.evaluation.measure import MAIN, Column, Measured, kinds, measure_offer
from engine.evaluation.metrics import part_in_top, rank_span
from engine.evaluation.outliers import limit, limited
from engine.evaluation.refits import UPLIFT, Fitter, ForwardTest, Refitter, cross_fit, forward_test
from engine.evaluation.sample import Sample
from engine.evaluation.segments import drivers, find_segments
from engine.evaluation.signals import comparable
from engine.evaluation.trial import Trial
from engine.models.base import Labels
from engine.models.scores import Scores

VERSION = 13  # raise it when results change, so that cached ones are not served
PANEL = 10_000  # customers enough to place the cuts of a ranking
DISCOVERY = 0.45  # about the share of the labels from which segments are found
TOP = 0.2  # the share whose membership shows whether a ranking has settled


def depends_on(design: Design) -> list[Any]:
    """What a cached assessment must be keyed by, beside the trial and the model."""
    return [design.kind, design.money().sign, design.holdout, [(r.name, r.kind) for r in design.watched]]


def assess(
    trial: Trial, scores: list[Scores], fit: Fitter, design: Design, seed: int, prove: bool = True, explain: bool = True
) -> dict[str, Any]:
    """`scores` are those of `fit(limited(trial.labels))`, one for each offer.

    Without `prove`, a gain is not tested, which saves three refits of seven and changes no list or profit. Without
    `explain`, segments and drivers are left out.
    """
    rng, sign = stream(seed, Stream.FOLDS), design.money().sign
    trial = trial.reordered(_in_time(trial.labels, rng))
    labels, tested = limited(trial.labels), np.flatnonzero(trial.tested)
    rows, weight = _measurable(trial, tested)
    everyone, listed = np.flatnonzero(trial.population), np.arange(len(trial.population))
    groups = [] if trial.representative else [np.intersect1d(labels.customer[rows], listed)]
    spoken_for = next(group for group in (*groups, everyone, listed) if len(group))
    refit = Refitter(labels, fit, np.sort(rng.choice(spoken_for, min(PANEL, len(spoken_for)), replace=False)))
    final = model_forecasts(scores, refit.panel).astype(float)

    with progress.stage(0, 0.3, "Testing the ranking on later results"):
        forward = forward_test(refit, tested if prove else tested[:0])
    with progress.stage(0.3, 0.85, "Measuring the ranking on customers it has not seen"):
        unseen = cross_fit(refit, rows, sign)
    outcomes = _outcomes(trial, design)
    measured = Measured(labels[rows], weight, {name: column.of(rows) for name, column in outcomes.items()}, unseen)
    offers, guardrails = [], {rail.name for rail in design.watched}
    with progress.stage(0.85, 1, "Finding who responds"):
        for place in progress.track(range(labels.offers)):
            uplift = final[UPLIFT, place]
            prior = (CALIBRATED if scores[place].calibrated else OTHER).among(labels.offers)
            offer = measure_offer(measured, place, final[:, place].mean(1), guardrails, prior)
            offer |= {"z": forward.z[place], "forecast": _forecast(uplift, sign)}
            offer["history"] = _history(trial, {n: u[place] for n, u in forward.uplifts.items()}, uplift, sign)
            if explain:
                offer |= _segments(trial, refit.panel, forward, rows, offer, place)
                offer["drivers"] = drivers(trial.audience, refit.panel, sign * uplift)
            offers.append(offer)
    used = labels.customer[tested[labels.treated[tested]] if design.holdout == "everyone" else tested]
    return {
        "customers": len(everyone),
        "representative": trial.representative,
        "provisional": trial.provisional,
        "untested": len(np.setdiff1d(everyone, used)),
        "rows": {"row": labels.customer[rows], "copy": labels.rows[rows], "weight": weight, "fold": unseen.fold},
        "offers": offers,
        "arms": arm_counts(labels.arm[tested], trial.labels.outcome[tested], labels.offers),
        "limited": {name: _limited(trial, own) for name, own in outcomes.items() if name == MAIN or len(own.huge)},
        "checks": design_checks(trial.audience, labels[tested], design.kind),
    }


def arm_counts(arm: np.ndarray, outcome: np.ndarray, offers: int) -> pd.DataFrame:
    """By arm, the hold-out first: `customers` with a result, `responders` among them, and the outcome's `total`."""
    columns = {"customers": np.ones(len(arm)), "responders": outcome > 0, "total": outcome}
    counts = pd.DataFrame({name: np.bincount(arm, values, offers + 1) for name, values in columns.items()})
    return counts.astype({"customers": int, "responders": int})


def _in_time(labels: Labels, rng: np.random.Generator) -> np.ndarray:
    """Earlier campaigns and then round by round, in a random order that does not depend on the order given."""
    order = np.lexsort((labels.round, labels.rows))[rng.permutation(len(labels))]
    return order[np.lexsort((labels.round[order], ~labels.earlier[order]))]


def _measurable(trial: Trial, tested: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The labels to measure on, and their weights. A round with results from one arm alone is set aside."""
    drawn = tested[(trial.weight[tested] > 0) & (not trial.provisional)]  # the first results in are seldom typical
    usable = drawn[comparable(trial.labels.round[drawn], trial.labels.treated[drawn])]
    return usable, trial.weight[usable].astype(float)


def _outcomes(trial: Trial, design: Design) -> dict[str, Column]:
    recorded, kind = {MAIN: trial.labels.outcome, **trial.others}, kinds(design)
    return {name: Column(own, limit(own, trial.labels.customer), kind.get(name)) for name, own in recorded.items()}


def _limited(trial: Trial, column: Column) -> pd.DataFrame:
    """The test's results that were limited, largest first."""
    huge = column.huge[trial.tested[column.huge]]
    huge = huge[np.argsort(-abs(column.recorded[huge]), kind="stable")]
    ids = trial.audience.ids[trial.labels.rows[huge]]
    return pd.DataFrame({"customer_id": ids, "recorded": column.recorded[huge], "counted": column.values[huge]})


def _segments(
    trial: Trial, panel: np.ndarray, forward: ForwardTest, rows: np.ndarray, offer: dict[str, Any], place: int
) -> dict[str, Any]:
    """Segments are drawn from earlier labels and measured on later ones, or the best one would flatter."""
    due = np.flatnonzero(trial.tested)[int(DISCOVERY * trial.tested.sum()) :][:1].sum()
    learnt = min(forward.uplifts, key=lambda count: abs(count - due), default=0)
    uplift, later = forward.uplifts[learnt][place] if learnt else np.zeros(len(panel)), rows >= learnt
    sample = Sample(**offer["sample"])

    def excess(first: np.ndarray, second: np.ndarray) -> float:
        parts = np.zeros((2, len(rows)))
        parts[:, later] = first, second
        one, other = (sample.mean(sample["effect"], part) for part in parts)
        return (one.value - other.value) / np.hypot(one.error, other.error)

    segments, found = find_segments(trial.audience, panel, uplift, trial.labels.rows[rows[later]], excess)
    segment = np.full(len(rows), len(segments), np.int8)
    segment[later] = found
    return {"segments": segments, "segment": segment}


def _forecast(uplift: np.ndarray, sign: int) -> np.ndarray:
    """What the final model expects of each top 1%, 2%, ... 100%."""
    totals, reach = np.r_[0, (-sign * np.sort(-sign * uplift)).cumsum()], np.arange(1, 101) * len(uplift) / 100
    return np.interp(reach, np.arange(len(totals)), totals) / reach


def _history(trial: Trial, uplifts: dict[int, np.ndarray], final: np.ndarray, sign: int) -> pd.DataFrame:
    """The model at the end of each round: its forecasts, and how much of its top fifth it shares with the last."""
    labels, lines, before = trial.labels, [], None
    for learnt, uplift in (uplifts | {len(labels): final}).items():
        rounds = labels.round[:learnt][trial.tested[:learnt]]
        if not len(rounds) or (learnt < len(labels) and labels.round[learnt] == rounds[-1]):
            continue
        top = part_in_top(*rank_span(sign * uplift), TOP)
        kept = np.nan if before is None else top @ before / top.sum()
        lines.append((int(rounds[-1]), len(rounds), uplift.mean(), np.average(uplift, weights=top), kept))
        before = top
    return pd.DataFrame(lines, columns=["round", "results", "everyone", "top", "kept"])
