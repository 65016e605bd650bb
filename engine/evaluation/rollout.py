"""What a roll-out really did, measured against its own hold-out."""

from collections.abc import Mapping

import numpy as np

from engine.design.declared import Design
from engine.evaluation.outliers import limit
from engine.evaluation.sample import Estimate, Sample
from engine.evaluation.signals import Comparison, unit_of
from engine.models.base import Labels


def actual(
    arm: np.ndarray, outcome: np.ndarray, design: Design, guardrails: Mapping[str, np.ndarray] | None = None
) -> tuple[Estimate, Estimate]:
    """The effect and the profit for each customer contacted. Outcomes are NaN where they are not known.

    Everyone on the list had the same chance of being held out, whichever offer the list gave them.
    """
    customer = np.arange(len(arm))
    outcome, earned, money = limit(outcome, customer), np.zeros(len(arm)), design.money()
    for place in range(len(design.offers)):
        earned -= (arm == place + 1) * design.money(place).spending(outcome, 1.0 * (outcome > 0))
    earned += money.sign * money.margin * outcome
    for rail in design.watched:
        if rail.cost and rail.name in (guardrails or {}):
            earned += rail.sign * rail.cost * _filled(limit((guardrails or {})[rail.name], customer), arm > 0)
    unit = unit_of(outcome, design.kind)
    return _difference(arm > 0, outcome, unit), _difference(arm > 0, earned, unit * money.margin)


def _filled(values: np.ndarray, treated: np.ndarray) -> np.ndarray:
    """With unknown values at their arm's mean. If an arm has none, the guardrail cannot be charged."""
    known = ~np.isnan(values)
    counts = np.bincount(treated[known], minlength=2)
    if not counts.all():
        return np.zeros(len(values))
    return np.where(known, values, (np.bincount(treated[known], values[known]) / counts)[treated.astype(int)])


def _difference(treated: np.ndarray, values: np.ndarray, unit: float) -> Estimate:
    known = ~np.isnan(values)
    count = int(known.sum())
    ones, zeros = np.ones(count), np.zeros(count)
    comparison = Comparison(Labels(np.arange(count), treated[known], ones / 2, values[known], zeros), 0, ones, zeros)
    signals = comparison.signals(values[known], zeros, zeros)
    sample = Sample({"weight": ones, "inverse": comparison.inverse}, **comparison.noise(signals.residual, unit))
    return sample.mean(signals.effect)
