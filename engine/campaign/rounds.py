"""Rounds into the ledger, their dates, and the ledger as people read it."""

from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from engine.acquisition.base import CRITERIA
from engine.campaign.snapshot import Snapshot
from engine.data.descriptions import Described, describe
from engine.design.declared import Design
from engine.design.offers import SOLE_OFFER
from engine.design.streams import Stream, stream
from engine.errors import InputError
from engine.store import campaigns, ledger
from engine.store.state import Round, RoundKind

# A hold-out this many times the offers gives a range within 3% of an endless one's, so more would only cost time.
HOLDOUTS_AN_OFFER = 20
DESCRIBED = 100_000  # hold-outs over all rounds, and each arm of a roll-out, that the model may always learn from


def new_round(
    now: Snapshot, kind: RoundKind, rows: pd.DataFrame, described: Described | None = None, offers: int = 0, **more: Any
) -> Round:
    """Write a round's tables from `rows`, which hold the ledger's columns. `add` then puts it in the campaign.

    Unless they are `described`, the customers are frozen as they are today.
    """
    offers, arm = offers or len(now.design.offers), rows["arm"].to_numpy()
    number = min([1, *(r.number for r in now.rounds)]) - 1 if kind == "past" else now.next_number
    sizes = ledger.arm_sizes(arm, offers)
    kept = (1.0, 1.0) if described else _kept(now, kind, sizes[0], sum(sizes[1:]))
    taken = stream(now.seed, Stream.HOLDOUT_SAMPLE, abs(number)).random(len(rows)) < np.where(arm > 0, kept[1], kept[0])
    rows = rows.assign(position=np.where(taken, taken.cumsum() - 1, -1), audit=rows.get("audit", False))
    return Round(
        id=0,
        number=number,
        kind=kind,
        committed=campaigns.now(),
        arms=ledger.save_arms(now.folder, rows, offers, with_ids=kind == "past"),
        sizes=sizes,
        audience=now.customers,
        described=ledger.save_described(now.folder, described or describe(now.audience, rows["row"].to_numpy()[taken])),
        described_from=() if described else now.model_files,
        kept=kept,
        main=now.design.main,
        **more,
    )


def add(now: Snapshot, round: Round, entry: str, **changes: Any) -> None:
    """On a locked snapshot. The entry's number in the history becomes the round's id."""
    now.save(entry, rounds=now.with_rounds(replace(round, id=now.state.version + 1)), **changes)


def _kept(now: Snapshot, kind: RoundKind, held: int, offered: int) -> tuple[float, float]:
    if kind == "rollout":
        return min(1, DESCRIBED / 2 / max(1, held)), min(1, DESCRIBED / 2 / max(1, offered))
    if kind == "test" and now.design.holdout == "everyone":
        return min(1, max(DESCRIBED / now.design.settings.rounds, HOLDOUTS_AN_OFFER * offered) / max(1, held)), 1.0
    return 1.0, 1.0


def checked_time(when: object) -> str:
    try:
        datetime.fromisoformat(str(when))
    except ValueError:
        raise InputError(f"'{when}' is not a date. Write it like 2027-03-31, or 2027-03-31T09:00+01:00.") from None
    return str(when)


def cancel(before: Snapshot, number: int | None) -> None:
    with before.locked() as now:
        found = now.round(number, "test", "rollout", *([] if number is None else ["past"]))
        if found.kind != "past" and (found.sent or found.results):
            raise InputError(f"Round {found.number} has been sent, so it must stay in the ledger.")
        what = "Removed a past campaign" if found.kind == "past" else f"Cancelled round {found.number}"
        recordings = tuple(one for one in now.state.recordings if one.results.keys() != {found.id})
        rounds = tuple(r for r in now.rounds if r is not found)
        design = now.design
        if not rounds and design.margin is None and all(offer.free for offer in design.offers):
            design = replace(design, **{part: getattr(Design, part) for part in found.settled})  # for the next file
        now.save(f"{what}: {found.size:,} customers", rounds=rounds, recordings=recordings, design=design)


def offer_names(now: Snapshot, arm: np.ndarray) -> pd.Series:
    """Each arm's offer, missing for the hold-out."""
    return pd.Series(pd.array([None, *(offer.name for offer in now.design.offers)], dtype="str").take(arm))


def entries(now: Snapshot, number: int | None) -> pd.DataFrame:
    """The whole ledger, or one round's rows with why each was chosen."""
    if number is not None:
        round = now.round(number, "test", "past", "rollout")
        return _entries(now, round).join(now.arms(round)[["forecast", *CRITERIA]].astype(float))
    names = ["customer_id", "round", "treated", "probability", "audit", "outcome"]
    frames = [_entries(now, round) for round in now.rounds]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=names)


def _entries(now: Snapshot, round: Round) -> pd.DataFrame:
    arms = now.arms(round)
    arm = arms["arm"].to_numpy()
    chances = np.column_stack([1 - arms["probability"], arms[ledger.chance_columns(len(now.design.offers))]])
    frame = pd.DataFrame({"customer_id": now.ids(round), "round": round.number}).join(
        arms[["treated", "probability", "audit"]]
    )
    frame = frame.assign(outcome=now.values(round))
    if [offer.name for offer in now.design.offers] != [SOLE_OFFER.name]:  # or `treated` says it all
        frame = frame.assign(offer=offer_names(now, arm), chance=chances[np.arange(len(arm)), arm])
    others = dict.fromkeys([*(guardrail.name for guardrail in now.design.guardrails), *round.results])
    return frame.assign(
        **{name: now.values(round, name) for name in others if name != round.main and name not in frame}
    )


def summary(now: Snapshot) -> pd.DataFrame:
    columns = ["number", "kind", "committed", "sent", "representative", "size", "treated", "pending", "counts"]
    return pd.DataFrame([[getattr(r, name) for name in columns] for r in now.rounds], columns=columns)
