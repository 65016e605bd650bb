"""Load or refresh a campaign's customers, with their order history and a past campaign."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from engine import progress
from engine.campaign import Campaign, past_campaigns, snapshot_of
from engine.campaign.customers import changes, combined, contactable, fresh, save
from engine.campaign.snapshot import Snapshot
from engine.data.audience import Audience
from engine.data.findings import Findings
from engine.data.history import RECENCY
from engine.data.identifiers import holds_emails
from engine.data.matching import match_file
from engine.data.refresh import Refreshed
from engine.errors import InputError
from engine.intake import audiences, consent
from engine.intake.files import Source, Table, open_table, place_of, remember
from engine.intake.histories import History, read_history, with_earlier_history
from engine.intake.past_campaigns import Context, read_past
from engine.intake.summaries import describe_past, summarise
from engine.store.audiences import save_audience
from engine.store.files import save_table
from engine.store.state import Loaded

STEPS = {"customers": "Reading the customers", "past": "Reading the past campaign", "orders": "Reading the orders"}


class Files(NamedTuple):
    tables: dict[str, Table]  # by purpose
    history: History | None
    findings: Findings


def load(
    campaign: Campaign,
    customers: Source | None = None,
    orders: Source | None = None,
    past: Source | None = None,
    *,
    start: str | None = None,
    adds: bool = False,
    preview: bool = False,
    past_date: str | None = None,
    representative: bool = False,
    trust_totals: bool = False,
    outcome: str | None = None,
    window: int | None = None,
) -> dict[str, Any]:
    """Any one file is enough. Gives the audience's summary, what `changes`, notes, match rates and the rows left out.

    Customers whom a newer file lacks are no longer contacted, unless it only `adds`. A `preview` saves nothing.
    Orders count up to `start` (by default the day after the last one) and, for a past campaign's customers, up to
    `past_date`. A past campaign without results takes its `outcome` from the orders in the `window` days after that.
    `representative`: its customers were a random sample. `trust_totals`: the customer file is older than its send.
    """
    before, files = snapshot_of(campaign), _open(campaign, customers, orders, past, start)
    tables, history, findings = files
    earlier = before.state.loaded or Loaded(from_orders=not before.has_audience)
    listing, trial = _purposes(files, before.has_audience)
    from_orders = listing is None and earlier.from_orders
    with progress.stage(0.6, 0.75, "Sorting out the customers"):
        refreshed = _refreshed(before, files, listing, from_orders, adds)
    progress.report(0.75, "Matching orders to customers")
    traits = [name for name in earlier.traits if listing is None or name not in listing.features]
    audience, lines, loaded = _described(before, refreshed, files, replace(earlier, traits=traits))
    labels = None
    if trial is not None:
        history = history and history._replace(traits=history.traits[loaded.traits])
        context = Context(
            trial is listing, history, lines, loaded.orders_until, past_date, trust_totals, outcome, window
        )
        labels, audience = read_past(before, audience, trial, context, findings)
    if listing is not None and any(match["on"] == "id" for match in findings.matches):
        listing.need("id")  # row numbers would match other files' ids by chance

    changed = changes(before, refreshed._replace(audience=audience))
    loaded = replace(loaded, from_orders=from_orders, **findings.report())
    report = {name: getattr(loaded, name) for name in ("orders_until", "orders_days", "from_orders", "traits")}
    report |= findings.report() | {"changes": changed._asdict()}
    if preview:
        return report | {"customers": changed.customers, "contactable": changed.contactable}

    progress.report(0.9, "Saving")
    loaded = replace(loaded, left_out_table=save_table(before.folder, findings.left_out()))
    saved, campaign = save_audience(before.folder, audience), Campaign(campaign.workspace, campaign.id)
    with campaign.workspace.write():
        save(before, saved, loaded, " and ".join(table.name for table in tables.values()))
        if labels is not None:
            past_campaigns.add(snapshot_of(campaign), labels, representative, past_date, window)
        if files.history and files.history.orders.currency and not before.design.currency:
            campaign.set_money(currency=files.history.orders.currency)
        remember(campaign, *tables.values())
        _keep_sources(snapshot_of(campaign), tables, adds)
    return summarise(campaign) | report | {"past": describe_past(campaign.status())}


def read_audience(
    campaign: Campaign, customers: Source | None = None, orders: Source | None = None, *, start: str | None = None
) -> Audience:
    """Newer customers for `Campaign.recommend`, read as the campaign's own were. The campaign stays as it is.

    Whoever said no to it, or is on a do-not-contact list, is not `contactable`.
    """
    now, files = snapshot_of(campaign), _open(campaign, customers, orders, None, start)
    new = _new_customers(files, files.tables.get("customers"), refreshing=True)
    audience = fresh(now, new).audience if now.has_audience else new
    if files.history is not None:
        audience = _with_orders(audience, files.history, files.findings)[0]
    return replace(audience, contactable=contactable(now, audience))


def _open(
    campaign: Campaign, customers: Source | None, orders: Source | None, past: Source | None, start: str | None
) -> Files:
    sources = {purpose: s for purpose, s in zip(STEPS, (customers, past, orders), strict=True) if s is not None}
    if not sources:
        raise InputError("Give a customer file, an order file or a past campaign.")
    findings, tables = Findings(), {}
    for step, (purpose, source) in enumerate(sources.items()):
        with progress.stage(step / 10, (step + 1) / 10, STEPS[purpose]):
            tables[purpose] = open_table(campaign, source, purpose, findings)
    with progress.stage(0.3, 0.6, "Adding up the orders"):
        return Files(tables, read_history(tables["orders"], start, findings) if orders is not None else None, findings)


def _purposes(files: Files, has_audience: bool) -> tuple[Table | None, Table | None]:
    """The table that lists the customers, and the one that holds a past campaign. One can be both."""
    listing, past = files.tables.get("customers"), files.tables.get("past")
    if listing is None and past is not None and not has_audience and (past.features or files.history is None):
        return past, past
    if listing is None or listing.column("arm") is None:
        return listing, past
    if past is not None:
        raise InputError(f"{listing.name} holds a past campaign too. Load one past campaign at a time.")
    return listing, listing


def _new_customers(files: Files, listing: Table | None, refreshing: bool) -> Audience:
    """Those in the `listing` or, without one, in the orders."""
    _, history, findings = files
    if listing is None:
        assert history is not None
        consent.note(history.contacts.frame, history.contacts.consent, findings, refreshing)
        return audiences.from_buyers(history, findings)
    if history is None or listing.consent.columns or not history.contacts.consent.columns:
        consent.note(listing.frame, listing.consent, findings, refreshing)
    return audiences.read_customers(listing, findings, history is not None and holds_emails(history.orders.customers))


def _refreshed(now: Snapshot, files: Files, listing: Table | None, from_orders: bool, adds: bool) -> Refreshed:
    if listing is None and not (from_orders and files.history):
        return Refreshed(now.audience, np.arange(now.customers))
    new = _new_customers(files, listing, now.has_audience or bool(now.state.predecessors))
    if listing is None or listing.column("id") is not None or not now.has_audience:
        return combined(now, new, adds)
    # Row numbers say who is who only if it is the same file again.
    shared = new.features.columns.intersection(now.audience.features.columns)
    if len(new) == now.customers and new.features[shared].equals(now.audience.features[shared]):
        return combined(now, new, adds)
    if now.rounds or adds:
        raise InputError(f"{listing.name} has no id column, so its rows cannot be matched to earlier customers.")
    return fresh(now, new)._replace(before=np.full(len(new), -1))


def _described(
    now: Snapshot, refreshed: Refreshed, files: Files, earlier: Loaded
) -> tuple[Audience, np.ndarray | None, Loaded]:
    """The customers with their order history, new or kept; each order line's customer; and what that history spans."""
    (audience, rows), history = refreshed, files.history
    if history is None:
        if not now.rounds and rows.max() >= 0:
            audience = with_earlier_history(audience, now.audience, rows, earlier.traits)
        return audience, None, earlier if RECENCY in audience.features else Loaded(traits=earlier.traits)
    audience = replace(audience, features=audience.features.drop(columns=earlier.traits, errors="ignore"))
    traits = [name for name in history.traits if name not in audience.features]
    days = history.days(earlier.orders_days if now.rounds and earlier.orders_until else 0)
    audience, lines = _with_orders(audience, history, files.findings)
    return audience, lines, Loaded(str(history.cutoff) if history.orders.dated else None, days, traits=traits)


def _with_orders(audience: Audience, history: History, findings: Findings) -> tuple[Audience, np.ndarray]:
    orders, contacts = history.orders, history.contacts
    rows = match_file(audience, orders.customers, contacts.file.match_on, findings)
    late = (rows >= 0) & (orders.table.time.to_numpy() >= history.cutoff)[orders.order]
    findings.leave_out(orders.customers, late, "not before the campaign's start")
    if said := [name for name in contacts.consent.columns if name not in audience.details]:
        if set(audience.people.columns) <= set(said):
            lines = history.latest_lines(rows)
            refusals = contacts.consent.refusals(contacts.frame.iloc[lines])
            audience = audiences.with_refusals(audience, refusals, lines.index.to_numpy())
        else:
            findings.notes.append(f"{contacts.name}: the customers' own consent counts, not {', '.join(said)}.")
    return history.describe(audience, rows, history.cutoff), rows


def _keep_sources(before: Snapshot, tables: dict[str, Table], adds: bool) -> None:
    """An upload makes the campaign forget that source, or the next unattended run would bring the old file back."""
    places = {purpose: place_of(tables[purpose].file) for purpose in ("customers", "orders") if purpose in tables}
    with before.locked() as now:
        sources = now.state.sources
        # A file that only adds must not take the place of the whole list, from which the refusals come.
        if adds and not sources.adds and sources.customers and sources.customers != places.get("customers"):
            places.pop("customers", None)
            adds = False
        if places:
            customers, orders = places.get("customers", sources.customers), places.get("orders", sources.orders)
            now.save(None, sources=replace(sources, customers=customers, orders=orders, adds=adds))
