"""A campaign's audience in a few lines of JSON, kept so that a page can show it without loading it."""

from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from engine.campaign import Campaign, Status
from engine.campaign.snapshot import Snapshot
from engine.data.identifiers import holds_emails
from engine.errors import NotComputed
from engine.tables.cells import sample


def summarise(campaign: Campaign) -> dict[str, Any]:
    """`opted_out` counts opt-outs after assignment, who stay in their arm."""
    return _summary(Snapshot(campaign.workspace, campaign.id))


def stored_summary(campaign: Campaign) -> dict[str, Any] | None:
    """The summary, if it has been worked out since the customers or the exclusions changed."""
    with suppress(NotComputed):
        return _summary(Snapshot(campaign.workspace, campaign.id, compute=False))
    return None


def describe_past(now: Status) -> list[dict[str, Any]]:
    """Each past campaign's groups, and the results that it has, the main one first."""
    offers = [offer.name for offer in now.design.offers]
    return [
        {
            "round": past.number,
            "offers": {name: size for name, size in zip(offers, past.sizes[1:], strict=False) if size},
            "holdout": past.sizes[0],
            "outcomes": sorted(past.results, key=lambda name: name != past.main),
        }
        for past in now.past
    ]


def _summary(now: Snapshot) -> dict[str, Any]:
    def compute() -> dict[str, Any]:
        audience, offered = now.audience, now.among(now.sends, lambda r: now.arms(r)["treated"].to_numpy())
        gone, people = now.among(now.sends) & now.opted_out, audience.people
        by_email = any(one.shared for one in now.do_not_contact)  # such lists cannot find a customer without one
        return {
            "customers": len(audience),
            "contactable": int(now.contactable.sum()),
            "not_contacted": _not_contacted(now),
            "consent": {name: int(people.refusals[name][: len(audience)].sum()) for name in people.columns},
            "unchecked": int(people.inbox[: len(audience)][now.contactable].isna().sum()) * by_email,
            "opted_out": {"offer": int((gone & offered).sum()), "holdout": int((gone & ~offered).sum())},
            "buyers": int(np.count_nonzero(audience.degree)),
            "products": len(audience.products),
            "features": [_feature(column) for _, column in audience.features.items()],
            "details": {
                name: {"blank": int(column[now.contactable].isna().sum()), "email": holds_emails(column)}
                for name, column in audience.details.items()
            },
        }

    # Nobody is drawn who has opted out, so a new round changes nothing here.
    return now.cached("summary", 3, now.contact_inputs, compute)


def _not_contacted(now: Snapshot) -> dict[str, int]:
    """How many, by the first reason that applies."""
    reasons = pd.Series(now.audience.people.reasons[: now.customers]).value_counts(sort=False).to_dict()
    reasons["on a do-not-contact list"] = (now.audience.contactable & ~now.contactable).sum()
    return {reason: int(count) for reason, count in reasons.items() if count}


def _feature(column: pd.Series) -> dict[str, Any]:
    about = {"name": column.name, "blank": float(column.isna().mean())}
    if isinstance(column.dtype, pd.CategoricalDtype):
        common = sample(column).value_counts().index[:4].str[:40].tolist()
        return about | {"kind": "category", "levels": len(column.cat.categories), "values": common}
    dated = pd.api.types.is_datetime64_any_dtype(column)
    ends = [] if column.isna().all() else [column.min(), column.max()]
    return about | {"kind": "date" if dated else "number", "values": [f"{e:%F}" if dated else float(e) for e in ends]}
