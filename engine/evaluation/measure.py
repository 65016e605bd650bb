"""One offer against the hold-out, on every outcome, as plain arrays that can be cached."""

from collections.abc import Collection
from dataclasses import astuple, dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from engine.design.declared import Design
from engine.design.outcomes import FROM_ORDERS, Kind
from engine.evaluation.forecasts import Prior, calibrate, calibrated
from engine.evaluation.refits import CrossFit
from engine.evaluation.sample import Estimate, Sample
from engine.evaluation.signals import Comparison, Signals, ratio, unit_of
from engine.models.base import Labels

SIGNALS = ("effect", "offered", "buyers")  # a sample's columns, in the order of an array of forecasts
MAIN = ""  # the main outcome's key, which no outcome has for a name


class Column(NamedTuple):
    """One outcome of the labels."""

    recorded: np.ndarray
    values: np.ndarray  # with huge ones limited
    kind: str | None

    @property
    def huge(self) -> np.ndarray:
        return np.flatnonzero(abs(self.recorded) > abs(self.values))

    def of(self, rows: np.ndarray) -> "Column":
        return Column(self.recorded[rows], self.values[rows], self.kind)


@dataclass(frozen=True)
class Measured:
    """The labels that estimates rest on."""

    labels: Labels
    weight: np.ndarray
    outcomes: dict[str, Column]  # the main one and any others
    unseen: CrossFit


class Reading(NamedTuple):
    sample: Sample
    signals: Signals

    @property
    def effect(self) -> Estimate:
        return self.sample.mean(self.signals.effect)


class Reader:
    """Reads any outcome of one offer. The main outcome's forecasts also steady another that goes with it."""

    def __init__(self, measured: Measured, offer: int) -> None:
        self.measured, self.offer = measured, offer
        self.comparison = self._comparison(True)

    def __call__(self, values: np.ndarray, kind: str | None) -> Reading:
        measured, known = self.measured, ~np.isnan(values)
        comparison = self.comparison if known.all() else self._comparison(known)
        scale = ratio(_spread(values), _spread(measured.labels.outcome))
        uplift, offered, _ = scale * measured.unseen.forecasts[:, self.offer]
        signals = comparison.signals(values, offered - uplift, uplift)
        start, end = measured.unseen.spans[self.offer]
        rows = {"weight": measured.weight, "inverse": comparison.inverse, "start": start, "end": end}
        noise = comparison.noise(signals.residual, unit_of(values, kind))
        return Reading(Sample(rows, **noise, instability=float(measured.unseen.instability[self.offer])), signals)

    def _comparison(self, known: np.ndarray | bool) -> Comparison:
        labels = self.measured.labels
        return Comparison(labels, self.offer, self.measured.weight, labels.round, known)


def kinds(design: Design) -> dict[str, Kind | None]:
    """The kind of each outcome that has one."""
    main = design.outcome.kind if design.outcome else None
    return {**FROM_ORDERS, **{rail.name: rail.kind for rail in design.watched}, MAIN: main}


def measure_offer(
    measured: Measured, offer: int, centre: np.ndarray, guardrails: Collection[str], prior: Prior
) -> dict[str, Any]:
    """`centre` holds the means of the final model's three forecasts."""
    read, (_, outcome, kind) = Reader(measured, offer), measured.outcomes[MAIN]
    others = {name: read(column.values, column.kind) for name, column in measured.outcomes.items()}
    main = others.pop(MAIN)
    bought = main if kind == "yes/no" else read(1.0 * (outcome > 0), "yes/no")
    signals = np.array([main.signals.effect, main.signals.offered, bought.signals.offered])
    unseen = measured.unseen.forecasts[:, offer]
    calibration = calibrate([main.sample, main.sample, bought.sample], signals, unseen, centre, prior)
    calibration["bounds"] = [-np.inf if (outcome < 0).any() else 0, 1 if kind == "yes/no" else np.inf]
    sample = {field.name: getattr(main.sample, field.name) for field in fields(Sample)}
    limited = {name: column for name, column in measured.outcomes.items() if len(column.huge)}
    return {
        "sample": sample | {"rows": main.sample.rows | dict(zip(SIGNALS, signals, strict=True))},
        "unseen": calibrated(unseen, calibration),
        "calibration": calibration,
        "others": {name: [*astuple(r.effect), r.sample.mean(r.signals.offered).value] for name, r in others.items()},
        "charges": {
            name: {"effect": r.signals.effect.astype(np.float32), "variance": r.sample.residual_variance}
            for name, r in others.items()
            if name in guardrails and r.effect.known
        },
        "unlimited": {name: astuple(read(column.recorded, column.kind).effect) for name, column in limited.items()},
    }


def _spread(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.std()) if len(known) else 0.0
