"""Lists that leave the product. Consent is applied as each is made, so a late opt-out is never on a send list."""

import numpy as np
import pandas as pd

from engine.campaign import rounds
from engine.campaign.answers import Answers
from engine.campaign.snapshot import OVERTAKEN, Snapshot
from engine.campaign.trials import trial_inputs
from engine.design.checks import check_share
from engine.design.streams import Stream, stream
from engine.errors import InputError
from engine.store import ledger
from engine.store.state import Forecast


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


def top_share(answers: Answers, share: float, offer: str | None) -> pd.DataFrame:
    top = answers.ranking(check_share(share, "The share to target"), offer)
    if top.empty and answers.now.pending:
        raise InputError("Everyone in that top share is in a round that awaits its results. Record those first.")
    return top


def roll_out(answers: Answers, share: float, holdout: float, offer: str | None, include_offered: bool) -> int:
    before, place = answers.now, answers.now.design.place(offer)
    if before.rolling_out:
        raise InputError("A roll-out is already under way. Record its results, or cancel it, before another.")
    top = top_share(answers, share, offer)
    top = top if include_offered else top[~before.offered[top.index]]
    rows = _with_holdout(before, pd.DataFrame({"row": top.index, "arm": place + 1, "forecast": top["uplift"]}), holdout)
    effect = answers.evaluation(offer).top(share)
    forecast = Forecast(share, (effect.value, effect.low, effect.high) if effect.known else None)
    round = rounds.new_round(before, "rollout", rows.sort_values("row"), forecast=forecast)
    with before.locked() as now:
        if trial_inputs(now) != trial_inputs(before):
            raise InputError(OVERTAKEN)
        rounds.add(now, round, f"Rolled out to {round.size:,} customers as round {round.number}")
    return round.number


def _with_holdout(now: Snapshot, rows: pd.DataFrame, holdout: float) -> pd.DataFrame:
    """Ledger rows for a roll-out of each `row`'s `arm`, of whom a random share get no offer."""
    held = round(check_share(holdout, "The hold-out") * len(rows))
    if not 0 < held < len(rows):
        raise InputError("A roll-out needs customers both with the offer and in the hold-out. Change the shares.")
    sent = stream(now.seed, Stream.ROLL_OUT, now.next_number).permutation(len(rows)) >= held
    columns = ledger.chance_columns(len(now.design.offers))
    chances = {column: (rows["arm"] == arm) * (1 - held / len(rows)) for arm, column in enumerate(columns, 1)}
    return rows.assign(**chances, arm=np.where(sent, rows["arm"], 0))
