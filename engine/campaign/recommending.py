"""The recommended list: who could go on it, and their forecasts. Costs enter only afterwards, so they refit nothing."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from engine import progress
from engine.campaign import customers
from engine.campaign.answers import Answers
from engine.campaign.snapshot import Snapshot
from engine.campaign.trials import trial_of
from engine.data.audience import Audience, check_audience
from engine.data.eligibility import meets
from engine.design.streams import Stream, stream
from engine.evaluation.forecasts import Forecast, forecast_for
from engine.evaluation.recommendation import Recommendation
from engine.evaluation.shifts import shifts
from engine.models.scores import Scores
from engine.store.packing import digest
from engine.tables.cells import called

AWAITING, OFFERED = "awaiting a result", "already offered, or held out of a roll-out"
_latest: dict[str, dict[str, Any]] = {}  # one forecast, for reading millions again would slow every change of a cost


def recommend(answers: Answers, newer: Audience | None = None, include_offered: bool = False) -> Recommendation:
    """For the campaign's own customers, or for `newer` ones."""
    if newer is not None:
        check_audience(newer)
    now, evidence = answers.now, answers.evidence()
    sent = [(r.arms, r.pending and r.results.get(r.main or "")) for r in now.sends]
    inputs = answers.assessment_inputs, str(sent), include_offered, newer and _fingerprint(newer)

    def compute() -> dict[str, Any]:
        closed = {AWAITING: now.awaiting} | ({} if include_offered else {OFFERED: now.offered})
        if newer is None:
            return _forecast(answers, answers.scores, now.population, closed)
        return _for_newer(answers, newer, closed)

    key = digest(str(now.folder), inputs)
    if (found := _latest.get(key)) is None:
        found = now.cached("forecast", 1, inputs, compute)
        _latest.clear()
        _latest[key] = found
    forecast, marks = Forecast(found["rows"], found["values"]), None
    if _has_rule(now, newer):
        marks = now.cached("rule", 1, (inputs, now.design.rule), lambda: _rule_marks(answers, newer, forecast))

    def ids(rows: np.ndarray) -> pd.Index:
        return (now.customer_ids if newer is None else newer.ids)[rows]

    told = {"left_out": found["left_out"], "shifts": found.get("shifts", [])}
    return Recommendation(**evidence, forecast=forecast, ids=ids, rule_marks=marks and tuple(marks), **told)


def _forecast(
    answers: Answers, scores: list[Scores], population: np.ndarray, closed: dict[str, np.ndarray]
) -> dict[str, Any]:
    """`closed` marks, for each reason, those who cannot go on the list."""
    left_out = {}
    for reason, marks in closed.items():
        if count := int(np.count_nonzero(population & marks)):
            left_out[reason], population = count, population & ~marks
    rows = np.flatnonzero(population).astype(np.int32)
    forecast = forecast_for(answers.assessment, scores, rows, stream(answers.now.seed, Stream.TIES))
    return vars(forecast) | {"left_out": left_out}


def _for_newer(answers: Answers, newer: Audience, closed: dict[str, np.ndarray]) -> dict[str, Any]:
    """What the campaign knows of a customer follows them, so a fresh file's silence never lifts a refusal."""
    now = answers.now
    newer, rows = customers.fresh(now, newer)
    population = customers.contactable(now, newer)
    population &= meets(now.design.who, *_columns(newer), len(newer))
    with progress.stage(0, 1, "Scoring the newer customers"):
        scores = answers.scores_of(trial_of(now, newer, population))
    closed = {reason: (rows >= 0) & marks[rows] for reason, marks in closed.items()}
    found = _forecast(answers, scores, population, closed)
    used = now.audience.features.drop(columns=list(answers.leaks()), errors="ignore")
    return found | {"shifts": shifts(used[now.population], newer.features[population])}


def _columns(audience: Audience) -> tuple[list[str], Callable[[str], pd.Series]]:
    frames = {name: frame for frame in (audience.details, audience.features) for name in frame}
    return [str(name) for name in frames], lambda name: frames[name][name]


def _has_rule(now: Snapshot, newer: Audience | None) -> bool:
    """A rule about a column that has since gone is passed over: it is only a comparison."""
    rule = now.design.rule
    if not rule:
        return False
    lists = [now.columns()] if newer is None else [now.columns(), _columns(newer)[0]]
    return all(condition.values and called(condition.column, names) for condition in rule for names in lists)


def _rule_marks(answers: Answers, newer: Audience | None, forecast: Forecast) -> list[np.ndarray]:
    """Whom the manager's rule picks today, and whom it would have picked among the tested when they were drawn."""
    now, rows, frozen = answers.now, answers.assessment["rows"], answers.trial.audience.features

    def as_drawn(name: str) -> pd.Series:
        then = frozen[name].iloc[rows["copy"]] if name in frozen else now.column(name).reindex(rows["row"])
        return then.reset_index(drop=True)

    today = now.meeting(now.design.rule) if newer is None else meets(now.design.rule, *_columns(newer), len(newer))
    return [today[forecast.rows], meets(now.design.rule, now.columns(), as_drawn, len(rows["row"]))]


def _fingerprint(audience: Audience) -> str:
    frames = [audience.features, audience.details, audience.people.refusals]
    frames += [audience.ids.to_frame(), audience.products.to_frame()]
    hashes = [pd.util.hash_pandas_object(frame, index=False).to_numpy() for frame in frames if frame.size]
    names = [str(name) for frame in frames[:2] for name in frame]
    return digest(hashes, names, audience.graph.indptr, audience.graph.indices, audience.contactable)
