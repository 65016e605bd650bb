"""A campaign's audience in a few lines of JSON, kept so that a page can show it without loading it."""

from typing import Any

import numpy as np
import pandas as pd

from engine.campaign import Campaign
from engine.campaign.snapshot import Snapshot
from engine.data.identifiers import holds_emails
from engine.tables.cells import sample


def summarise(campaign: Campaign) -> dict[str, Any]:
    """Work the summary out and keep it. `opted_out` counts opt-outs after assignment, who stay in their arm."""
    now = campaign.now()
    audience, assigned = now.audience, now.read_rounds([r for r in now.stored.rounds if r.kind != "past"])
    gone = assigned.treated[~now.contactable[assigned.row]]
    summary = {
        "of": _inputs(now),
        "customers": len(audience),
        "contactable": int(now.contactable.sum()),
        "opted_out": {"offer": int(gone.sum()), "holdout": int((~gone).sum())},
        "buyers": int(np.count_nonzero(audience.degree)),
        "products": len(audience.products),
        "features": [_feature(column) for _, column in audience.features.items()],
        "details": {
            name: {"blank": int(column[now.contactable].isna().sum()), "email": holds_emails(column)}
            for name, column in audience.details.items()
        },
    }
    campaign.keep(summary=summary)
    return summary


def stored_summary(campaign: Campaign) -> dict[str, Any] | None:
    """The kept summary, unless the customers or exclusions have changed since."""
    now = campaign.now()
    summary = now.stored.notes.get("summary")
    return summary if summary and summary["of"] == _inputs(now) else None


def _inputs(now: Snapshot) -> list[str]:
    return [*now.audience_files.values(), now.stored.tables.get("exclusions", "")]


def _feature(column: pd.Series) -> dict[str, Any]:
    about = {"name": column.name, "blank": float(column.isna().mean())}
    if isinstance(column.dtype, pd.CategoricalDtype):
        common = sample(column).value_counts().index[:4].str[:40].tolist()
        return about | {"kind": "category", "levels": len(column.cat.categories), "values": common}
    dated = pd.api.types.is_datetime64_any_dtype(column)
    ends = [] if column.isna().all() else [column.min(), column.max()]
    return about | {"kind": "date" if dated else "number", "values": [f"{e:%F}" if dated else float(e) for e in ends]}
