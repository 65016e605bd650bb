"""One offer against the hold-out, on every outcome, as plain arrays that can be cached."""

from collections.abc import Collection, Mapping
from dataclasses import astuple, dataclass, fields
from typing import Any

import numpy as np

from engine.evaluation.forecasts import Prior, calibrate, calibrated
from engine.evaluation.refits import OFFERED, UPLIFT, CrossFit
from engine.evaluation.sample import Sample
from engine.evaluation.signals import Comparison, Signals, ratio, unit_of
from engine.models.base import Labels

SIGNALS = ("effect", "offered", "buyers")  # a sample's columns, in the order of an array of forecasts


@dataclass(frozen=True)
class Measured:
    """The labels that estimates rest on."""

    labels: Labels  # with huge values limited
    weight: np.ndarray
    kind: str | None
    recorded: np.ndarray  # the outcome before that
    others: Mapping[str, tuple[np.ndarray, str | None]]  # further outcomes' values and kinds
    unseen: CrossFit


def measure_offer(
    measured: Measured, offer: int, centre: np.ndarray, guardrails: Collection[str], prior: Prior
) -> dict[str, Any]:
    """`centre` holds the means of the final model's three forecasts."""
    labels, unseen = measured.labels, measured.unseen.forecasts[:, offer]
    comparison, baseline = Comparison(labels, offer, measured.weight, labels.round), unseen[OFFERED] - unseen[UPLIFT]
    start, end = measured.unseen.spans[offer]

    def read(own: Comparison, outcome: np.ndarray, kind: str | None) -> tuple[Sample, Signals]:
        """The main outcome's forecasts also steady any other outcome that goes with it."""
        scale = float(ratio(_spread(outcome), _spread(labels.outcome)))
        signals = own.signals(outcome, scale * baseline, scale * unseen[UPLIFT])
        rows = {"weight": measured.weight, "inverse": own.inverse, "start": start, "end": end}
        noise = own.noise(signals.residual, unit_of(outcome, kind))
        return Sample(rows, **noise, instability=float(measured.unseen.instability[offer])), signals

    sample, main = read(comparison, labels.outcome, measured.kind)
    counts, bought = (
        (sample, main) if measured.kind == "yes/no" else read(comparison, 1.0 * (labels.outcome > 0), "yes/no")
    )
    signals = np.array([main.effect, main.offered, bought.offered])
    calibration = calibrate([sample, sample, counts], signals, unseen, centre, prior)
    negative = labels.outcome.min(initial=0) < 0
    calibration["bounds"] = [-np.inf if negative else 0, 1 if measured.kind == "yes/no" else np.inf]
    sample.rows.update(zip(SIGNALS, signals, strict=True))

    others, charges = {}, {}
    for name, (values, kind) in measured.others.items():
        known = ~np.isnan(values)
        own = comparison if known.all() else Comparison(labels, offer, measured.weight, labels.round, known)
        other, reading = read(own, values, kind)
        others[name] = [*astuple(other.mean(reading.effect)), other.mean(reading.offered).value]
        if name in guardrails and other.mean(reading.effect).known:
            charges[name] = {"effect": reading.effect.astype(np.float32), "variance": other.residual_variance}
    raw = read(comparison, measured.recorded, measured.kind) if (measured.recorded != labels.outcome).any() else None
    return {
        "sample": {field.name: getattr(sample, field.name) for field in fields(sample)},
        "unseen": calibrated(unseen, calibration),
        "calibration": calibration,
        "others": others,
        "charges": charges,
        "unlimited": astuple(raw[0].mean(raw[1].effect) if raw else sample.mean(main.effect)),
    }


def _spread(values: np.ndarray) -> float:
    known = values[~np.isnan(values)]
    return float(known.std()) if len(known) else 0.0
