"""Lists that leave the product. Consent is applied as each is made, so a late opt-out is never on a send list."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.campaign import rounds
from engine.campaign.answers import Answers
from engine.campaign.leavers import opt_outs
from engine.campaign.recommending import recommend
from engine.campaign.snapshot import OVERTAKEN, Snapshot
from engine.campaign.trials import trial_inputs
from engine.design.checks import check_share
from engine.design.streams import Stream, stream
from engine.errors import InputError
from engine.evaluation.rollout import actual
from engine.evaluation.sample import Estimate
from engine.store import ledger
from engine.store.state import Forecast, Range, Round

Listed = tuple[pd.DataFrame, Estimate, Estimate]  # row, arm and forecast; then the effect and profit for each contact


class RollOut(NamedTuple):
    """Effects are per customer contacted, and profits for all of them. Measured ones are unknown until it counts."""

    round: Round
    forecast_effect: Estimate
    forecast_profit: Estimate
    effect: Estimate
    profit: Estimate


def send_list(now: Snapshot, number: int | None, offer: str | None) -> pd.DataFrame:
    """With several offers and none named, it has a column for the offer."""
    arms = now.arms(now.round(number, "test", "rollout"))
    wanted = arms["treated"] if offer is None else arms["arm"] == now.design.place(offer) + 1
    arms = arms[wanted & now.contactable[arms["row"]]]
    ids = pd.DataFrame({"customer_id": now.audience.ids[arms["row"]]})
    several = offer is None and len(now.design.offers) > 1
    return ids.assign(offer=rounds.offer_names(now, arms["arm"].to_numpy())) if several else ids


def holdout_list(now: Snapshot, number: int | None) -> pd.DataFrame:
    """It lists people not to send to, so it stays whole."""
    arms = now.arms(now.round(number, "test", "rollout"))
    return pd.DataFrame({"customer_id": now.audience.ids[arms.loc[~arms["treated"], "row"]]})


def sendable(now: Snapshot, sends: pd.DataFrame) -> pd.DataFrame:
    return sends[~sends["customer_id"].isin(now.customer_ids[~now.contactable | now.awaiting])]


def top_share(answers: Answers, share: float, offer: str | None) -> pd.DataFrame:
    top = answers.ranking(check_share(share, "The share to target"), offer)
    if top.empty and answers.now.pending:
        raise InputError("Everyone in that top share is in a round that awaits its results. Record those first.")
    return top


def roll_out(
    answers: Answers, share: float | None, holdout: float, offer: str | None, include_offered: bool, by_profit: bool
) -> int:
    before, design = answers.now, answers.now.design
    if before.rolling_out:
        raise InputError("A roll-out is already under way. Record its results, or cancel it, before another.")
    if share is None or by_profit or (offer is None and len(design.offers) > 1):
        listed, effect, each = _by_profit(answers, share, offer, include_offered)
    else:
        listed, effect, each = _by_lift(answers, share, offer, include_offered)
    rows = _with_holdout(before, listed, holdout)
    profit = each * int((rows["arm"] > 0).sum())
    forecast = Forecast(share, _stored(effect), _stored(profit), design.margin, design.offers, design.guardrails)
    round = rounds.new_round(before, "rollout", rows.sort_values("row"), forecast=forecast)
    with before.locked() as now:
        if (trial_inputs(now), now.design) != (trial_inputs(before), design):
            raise InputError(OVERTAKEN)
        rounds.add(now, round, f"Rolled out to {round.size:,} customers as round {round.number}")
    return round.number


def _by_profit(answers: Answers, share: float | None, offer: str | None, include_offered: bool) -> Listed:
    if offer is not None:
        raise InputError("The recommended list chooses each customer's offer. To roll out one offer, give a share.")
    best = recommend(answers, include_offered=include_offered)
    course = best.course if share is None else best.at(share)
    if best.obstacle or (share is None and not course.size):
        raise InputError(f"There is no list to roll out. {best.reason}")
    listed = course.listed(course.size)[["row", "arm", "forecast"]]
    return listed, course.effect, course.profit * (1 / max(1, course.size))


def _by_lift(answers: Answers, share: float, offer: str | None, include_offered: bool) -> Listed:
    now, top = answers.now, top_share(answers, share, offer)
    top = top if include_offered else top[~now.offered[top.index]]
    listed = pd.DataFrame({"row": top.index, "arm": now.design.place(offer) + 1, "forecast": top["uplift"]})
    if not len(listed):
        return listed, Estimate(), Estimate()
    evaluation, priced = answers.evaluation(offer), max(round(share, 2), 0.01)
    each = evaluation.profit.at(priced) * (1 / (priced * max(1, evaluation.customers)))
    return listed, evaluation.top(share), Estimate() if evaluation.obstacle else each


def _stored(estimate: Estimate) -> Range | None:
    return (float(estimate.value), float(estimate.low), float(estimate.high)) if estimate.known else None


def roll_out_result(now: Snapshot, number: int | None) -> RollOut:
    """Both figures are at the prices of the day when it was made, so that they can be compared."""
    round = now.round(number, "rollout")
    forecast, design = round.forecast or Forecast(None, None), now.design
    if forecast.offers:
        design = replace(design, margin=forecast.margin, offers=forecast.offers, guardrails=forecast.guardrails)

    def compute() -> list[Any]:
        arms, costly = now.arms(round), [rail.name for rail in design.watched if rail.cost]
        rails = {name: now.values(round, name) for name in costly if name in round.results}
        if (rail := design.opt_outs) and rail.cost:
            rails[rail.name] = opt_outs(now, round, rail.name)
        return [_stored(one) for one in actual(arms["arm"].to_numpy(), now.values(round), design, rails)]

    inputs = round.arms, str(round.results), str(design), now.contact_inputs
    measured = now.cached("roll-out", 1, inputs, compute, quick=True) if round.counts else [None, None]
    effect, each = (Estimate(*one or ()) for one in measured)
    lift, profit = (Estimate(*one or ()) for one in (forecast.effect, forecast.profit))
    return RollOut(round, lift, profit, effect, Estimate() if design.needs_margin else each * round.treated)


def _with_holdout(now: Snapshot, rows: pd.DataFrame, holdout: float) -> pd.DataFrame:
    """Ledger rows for a roll-out of each `row`'s `arm`, of whom a random share get no offer."""
    held = round(check_share(holdout, "The hold-out") * len(rows))
    if not 0 < held < len(rows):
        raise InputError("A roll-out needs customers both with the offer and in the hold-out. Change the shares.")
    sent = stream(now.seed, Stream.ROLL_OUT, now.next_number).permutation(len(rows)) >= held
    columns = ledger.chance_columns(len(now.design.offers))
    chances = {column: (rows["arm"] == arm) * (1 - held / len(rows)) for arm, column in enumerate(columns, 1)}
    return rows.assign(**chances, arm=np.where(sent, rows["arm"], 0))
