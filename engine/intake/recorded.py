"""The report of an upload of results or orders, and its preview."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from engine.campaign import Campaign
from engine.campaign.revision import Changes, Revision
from engine.data.findings import Findings
from engine.intake.files import Table, remember
from engine.intake.staging import stage
from engine.store.state import Round

SHOWN = 200  # changes


def finish(
    campaign: Campaign,
    table: Table,
    revision: Revision,
    changes: Changes,
    rounds: Iterable[Round],
    findings: Findings,
    preview: bool,
    how: str | None,
    **more: Any,
) -> dict[str, Any]:
    """Remember the mapping of a file that changed something, and report. `how` says what the main outcome is."""
    if revision.changed and not preview:
        remember(Campaign(campaign.workspace, campaign.id), table)  # no longer bound to the state before the upload
    rows, outcome, earlier = changes.rows, changes.outcome, revision.now.design.outcome
    shown = rows.iloc[np.argsort(rows["before"].isna().to_numpy(), kind="stable")[:SHOWN]].drop(columns="row")
    findings.notes += changes.notes
    if earlier and outcome and earlier.kind and (earlier.name, earlier.kind) != (outcome.name, outcome.kind):
        findings.notes.append(f"The main outcome changes from '{earlier.name}' to '{outcome.name}', in every round.")
    if revision.now.design.margin is not None and revision.design.margin is None:
        findings.notes.append("The margin and discounts were for an outcome in another unit. Enter them again.")
    left_out = findings.left_out()
    return {
        "changed": revision.changed,
        "new": changes.new,
        "corrected": changes.corrected,
        "cleared": changes.cleared,
        "unchanged": changes.unchanged,
        "pending": sum(revision.pending(round) for round in rounds),
        "rounds": [int(number) for number in rows["round"].unique()],
        "changes": shown.astype(object).where(shown.notna(), None).to_dict("records"),
        "others": changes.others,
        "outcome": outcome and vars(outcome),
        "measured": f"The result is {how}. It is kept as {outcome}." if outcome and how else None,
        **more,
        **findings.report(),
        "left_out_file": stage(campaign, left_out.to_parquet()) if len(left_out) else None,
    }
