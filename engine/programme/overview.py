"""A workspace's campaigns at a glance. It fits no model."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from engine.campaign import Campaign, Status
from engine.campaign.snapshot import Snapshot
from engine.errors import InputError, NotComputed, StorageError
from engine.evaluation.sample import Estimate
from engine.programme.schedule import Due, due


@dataclass(frozen=True)
class Standing:
    """Profits are unknown without a margin."""

    status: Status
    due: Due | None  # None if its files cannot be read
    offers_sent: int
    forecast: Estimate = Estimate()  # of its roll-outs or, until there is one, of the recommended list
    measured: Estimate = Estimate()  # of its roll-outs, against their hold-outs


@dataclass(frozen=True)
class Total:
    currency: str | None
    campaigns: int
    offers_sent: int
    forecast: Estimate
    measured: Estimate


def standing(campaign: Campaign) -> Standing:
    now = Snapshot(campaign.workspace, campaign.id, compute=False)
    sent, quick = sum(r.treated for r in now.sends), Campaign(campaign.workspace, campaign.id, compute=False)
    try:
        if now.design.margin is None or not now.results:
            return Standing(now, due(now), sent)
        results = [quick.roll_out_result(r.number) for r in now.rollouts]
        forecast = _added(one.forecast_profit for one in results) if results else _recommended(now, quick)
        return Standing(now, due(now), sent, forecast, _added(one.profit for one in results))
    except (InputError, StorageError):  # one damaged campaign must not hide the others
        return Standing(now, None, sent)


def totals(standings: list[Standing]) -> list[Total]:
    """One for each currency. Examples count only while there is nothing else."""
    real = [one for one in standings if one.status.state.example is None] or standings
    groups: dict[str | None, list[Standing]] = {}
    for one in real:
        groups.setdefault(one.status.design.currency, []).append(one)
    if len(groups) == 2 and None in groups and not any(one.forecast.known for one in groups[None]):
        unpriced = groups.pop(None)
        next(iter(groups.values())).extend(unpriced)
    return [
        Total(
            currency,
            len(own),
            sum(s.offers_sent for s in own),
            _added(s.forecast for s in own),
            _added(s.measured for s in own),
        )
        for currency, own in groups.items()
    ]


def _recommended(now: Snapshot, quick: Campaign) -> Estimate:
    """Known once the campaign's results have been worked out, on any page or command."""

    def compute() -> list[float]:
        best = quick.recommend()
        return [] if best.obstacle else [best.profit.value, best.profit.low, best.profit.high]

    with suppress(NotComputed):
        return Estimate(*now.cached("headline", 1, (now.state.version, now.population_inputs), compute, quick=True))
    return Estimate()


def _added(estimates: Iterable[Estimate]) -> Estimate:
    """The sum of those that are known, whose errors are taken to be independent."""
    known = np.array([(one.value, one.value - one.low, one.high - one.value) for one in estimates if one.known])
    if not len(known):
        return Estimate()
    value, (below, above) = float(known[:, 0].sum()), np.linalg.norm(known[:, 1:], axis=0).tolist()
    return Estimate(value, value - below, value + above)
