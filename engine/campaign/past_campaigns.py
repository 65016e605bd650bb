"""A past campaign: results with their own frozen features, which teach the model and use up no customers."""

from dataclasses import replace

import pandas as pd

from engine.campaign import measuring, rounds
from engine.campaign.snapshot import OVERTAKEN, Snapshot
from engine.data.outcomes import read_past
from engine.errors import InputError
from engine.models.base import Labels
from engine.store import ledger


def add(before: Snapshot, past: pd.DataFrame, representative: bool, sent: str | None, name: str = "outcome") -> None:
    """`name` is what the outcome is called, if the campaign has not declared one."""
    from engine.evaluation.checks import refuse_if_not_randomised

    audience = before.audience
    rows = read_past(audience, past).sort_values("row", ignore_index=True)
    rows = rows.assign(customer_id=audience.ids[rows["row"]], arm=rows["treated"].astype(int), p1=rows["probability"])
    rows = rows.reindex(columns=rows.columns.union(ledger.chance_columns(len(before.design.offers))), fill_value=0.0)
    values = rows["outcome"].to_numpy(float)
    design = measuring.settled(before.design, name, values)
    refuse_if_not_randomised(audience, Labels.from_frame(rows.assign(round=0)))
    assert design.outcome is not None
    results = {
        design.outcome.name: ledger.save_measured(before.folder, values, rows["arm"].to_numpy(), len(design.offers))
    }
    whole = representative or len(rows) == len(audience)
    round = rounds.new_round(before, "past", rows, sent=sent and rounds.checked_time(sent), representative=whole)
    round = replace(round, results=results, main=design.outcome.name)
    with before.locked() as now:
        if (now.design, now.audience_files, len(now.past)) != (before.design, before.audience_files, len(before.past)):
            raise InputError(OVERTAKEN)
        if any(r.arms == round.arms for r in now.past):
            raise InputError("This past campaign has been added already. Its results can count only once.")
        rounds.add(now, round, f"Added a past campaign of {len(rows):,} customers", design=design)


def mark_representative(before: Snapshot, number: int, representative: bool) -> None:
    with before.locked() as now:
        round = replace(now.round(number, "past"), representative=bool(representative))
        entry = f"Marked a past campaign as {'a' if representative else 'not a'} random sample of the audience"
        now.save(entry, rounds=now.with_rounds(round))
