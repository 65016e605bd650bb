"""Outcomes from a results file, with a preview of what it changes."""

from typing import Any

import numpy as np
import pandas as pd

from engine.campaign import Campaign, recording, snapshot_of
from engine.campaign.recording import Changes
from engine.campaign.snapshot import Snapshot
from engine.data.findings import Findings
from engine.data.matching import match_file
from engine.data.one_arm import looks_like_attribution, refuse_if_one_arm
from engine.data.outcomes import once_each
from engine.design.checks import MAX_NAME
from engine.errors import InputError
from engine.intake.files import Source, open_table, remember
from engine.intake.staging import stage
from engine.store.state import Round
from engine.tables.numbers import require_numbers

SHOWN = 200


def record(
    campaign: Campaign, file: Source, *, round: int | None = None, absent_is_zero: bool = False, preview: bool = False
) -> dict[str, Any]:
    """Record a file with one result a customer.

    Those who are absent stay pending. With `absent_is_zero`, the file lists every buyer of `round` (by default the
    latest), and the round's other pending customers bought nothing.
    """
    findings, now = Findings(), snapshot_of(campaign)
    sends = sent_rounds(campaign, now.round(round, "test", "rollout").number if absent_is_zero else round)
    table = open_table(campaign, file, "results", findings)
    ids = table.need("id")
    rows = match_file(now.audience, ids, table.file.match_on, findings)
    ledger = assigned(now, sends)
    tested = np.isin(rows, ledger.row)
    listed_only = absent_is_zero and table.column("outcome") is None
    outcome = np.ones(len(ids)) if listed_only else require_numbers(table.need("outcome").where(tested))
    findings.leave_out(ids, (rows >= 0) & ~tested, "not in this batch" if len(sends) == 1 else "not in any batch")
    findings.leave_out(ids, tested & np.isnan(outcome), "no result yet")
    results = once_each(ids, pd.DataFrame({"row": np.where(tested, rows, -1), "outcome": outcome}))
    if results.empty:
        raise InputError(f"{table.name} has no result for any customer in a batch. Check that it is the right file.")
    buyers_only = bool((results.outcome != 0).all())
    correcting = not ledger.outcome[ledger.row.isin(results.row)].isna().any()
    if absent_is_zero or (buyers_only and not correcting) or looks_like_attribution(table.file.roles):
        refuse_if_one_arm(table.name, table.file.roles, rows, ledger)
    absent = ledger.row[ledger.outcome.isna() & ~ledger.row.isin(rows)]
    if absent_is_zero:
        results = pd.concat([results, pd.DataFrame({"row": absent, "outcome": 0.0})])
    elif buyers_only and len(absent):
        findings.notes.append(
            "Everyone in this file bought. If it lists all buyers, say so, and the rest count as zero."
        )
    frame = pd.DataFrame({"customer_id": now.audience.ids[results.row], "outcome": results.outcome.to_numpy()})
    name = "bought" if listed_only else " ".join(str(table.need("outcome").name).split())[:MAX_NAME]
    values = recording.read(now, frame, sends[0].number if len(sends) == 1 else None, False, name)
    if preview:
        return report(campaign, [recording.compare(now, values, name)], sends, findings)
    with campaign.workspace.write():
        changes = recording.record(now, values, name, table.name)
        remember(campaign, table)
    return report(campaign, [changes], sends, findings)


def assigned(now: Snapshot, rounds: list[Round]) -> pd.DataFrame:
    """These rounds' rows, with their main outcome."""
    parts = [
        now.arms(r)[["row", "treated", "probability"]].assign(round=r.number, outcome=now.values(r)) for r in rounds
    ]
    return pd.concat(parts, ignore_index=True)


def sent_rounds(campaign: Campaign, number: int | None) -> list[Round]:
    now = snapshot_of(campaign)
    chosen = now.round(number, "test", "rollout")
    return [r for r in now.rounds if r.kind != "past"] if number is None else [chosen]


def report(campaign: Campaign, changes: list[Changes], sends: list[Round], findings: Findings) -> dict[str, Any]:
    new = sum(change.new for change in changes)
    rows = pd.concat([change.rows for change in changes]) if changes else pd.DataFrame(columns=["before"])
    shown = rows.drop(columns="row", errors="ignore").sort_values("before", kind="stable").head(SHOWN)
    left_out = findings.left_out()
    return {
        "new": new,
        "corrected": len(rows) - new,
        "unchanged": sum(change.unchanged for change in changes),
        "pending": sum(send.pending for send in sends) - new,
        "changes": shown.astype(object).where(shown.notna(), None).to_dict("records"),
        **findings.report(),
        "left_out_file": stage(campaign, left_out.to_parquet()) if len(left_out) else None,
    }
