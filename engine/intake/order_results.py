"""Outcomes from raw order exports."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from engine import progress
from engine.campaign import Campaign, from_orders, measuring, recording, snapshot_of
from engine.campaign.revision import Revision
from engine.campaign.rounds import checked_time
from engine.campaign.snapshot import Snapshot
from engine.data.findings import Findings
from engine.data.matching import match_file
from engine.data.measures import KIND_OF, MEANINGS, check_size, order_measure
from engine.data.one_arm import refuse_if_one_arm
from engine.data.orders import PRICED, Orders, last_order, orders_of, read_orders
from engine.data.windows import Period
from engine.design.declared import Design
from engine.design.outcomes import FROM_ORDERS, Outcome
from engine.errors import InputError
from engine.intake import uploads
from engine.intake.files import Source, Table, open_table
from engine.intake.recorded import finish
from engine.store import ledger
from engine.store.state import OrderUpload
from engine.tables.dates import local, moment

BEFORE_SEND = 92  # days of earlier orders that are kept, in case a send date turns out to be wrong


def record_orders(
    campaign: Campaign,
    file: Source,
    *,
    outcome: str | None = None,
    window: int | None = None,
    sent: dict[Any, str] | None = None,
    period: Sequence[str | None] = (None, None),
    overlap: str | None = None,
    overwrite: bool = False,
    trust_holdout: bool = False,
    only_if_due: bool = False,
    preview: bool = False,
) -> dict[str, Any]:
    """Work out who bought, their orders and their revenue in the `window` days after each send.

    `outcome` makes "bought", "orders" or "revenue" the main one; it and `window` stay as they are by default. `sent`
    gives send dates by round. `period` is the first and last day that the export covers, by default from its first
    order's day to its last order. A round stays pending, buyers included, until exports cover its whole window.

    `overlap` is "replace" or "add", for an export that shares only some orders with an earlier one. Results that came
    from a file stand, unless told to `overwrite`. `trust_holdout` accepts a hold-out that bought nothing at all. With
    `only_if_due`, orders that change no result are not kept.
    """
    findings, now = Findings(), snapshot_of(campaign)
    now.round(None, "test", "rollout")
    if len(period) != 2:
        raise InputError("Give the export's period as two dates: its first day and its last.")
    dates = {now.round(int(number), "test", "rollout").id: checked_time(when) for number, when in (sent or {}).items()}
    with progress.stage(0, 0.4, "Reading the orders"):
        table = open_table(campaign, file, "orders", findings)
    with progress.stage(0.4, 0.8, "Adding up the orders"):
        export = _read(now, table, dates, period, findings)
    amounts = next((name for name, role in table.file.roles.items() if role in PRICED), None)
    facts: dict[str, Any] = {}

    def revise(revision: Revision) -> None:
        before = revision.now
        for round in (r for r in before.sends if r.id in dates):
            revision.change(round, sent=dates[round.id])
        if table.file.timezone:
            revision.log = replace(revision.log, zones=dict.fromkeys(revision.log.zones, table.file.timezone))
        uploads.merge(revision, export, overlap)
        _declare(revision, outcome, window, export.upload)
        rewindowed = revision.design.window != before.design.window
        shifted = [r for r in before.sends if r.results and (rewindowed or r.sent != revision.rounds[r.id].sent)]
        facts["standing"] = measuring.remeasure(revision, before.sends, shifted, overwrite)
        _refuse_if_lost(revision)
        if "currency" in table.file.roles.values():  # a mere sign, such as $, may stand for several
            _refuse_other_currency(revision.design, export.upload)
        measure = from_orders.main_measure(revision.design, revision.log)
        stored = from_orders.names(revision.design, revision.log)
        for one, column in {"bought": "bought", "revenue": amounts or "revenue"}.items():
            recording.check_holdout(revision, stored.get(one, one), column, table.file.roles, trust_holdout)
        revision.notes += _notes(revision, export.upload, facts["standing"])
        how = f"{MEANINGS[measure]}{f' in {amounts!r}' * (measure == 'revenue')}, by the orders" if measure else None
        facts.update(column=amounts if measure == "revenue" else None, how=how)
        if only_if_due and not revision.moves_results:
            revision.drop()

    revision, changes = recording.apply(now, revise, preview, table.name, table.shape)
    return finish(campaign, table, revision, changes, revision.sends, findings, preview, guardrails={}, **facts)


def by_orders(
    declared: Outcome | None, asked: str | None, priced: bool, vouched: bool = False
) -> tuple[Outcome, str | None]:
    """The main outcome once orders are in, and which of their measures it is, if any.

    Asking for a measure of the declared outcome's own kind says that orders show it. One of another kind replaces it.
    """
    if asked is not None and asked not in FROM_ORDERS:
        raise InputError(f"The outcome of orders is one of {', '.join(FROM_ORDERS)}, not '{asked}'.")
    outcome = declared or Outcome(asked or "bought")
    if asked:
        if outcome.name != asked and (outcome.name in FROM_ORDERS or outcome.kind not in (None, FROM_ORDERS[asked])):
            outcome = Outcome(asked, window=outcome.window)
        outcome = replace(outcome, kind=FROM_ORDERS[asked])
    measure = order_measure(outcome, vouched or bool(asked))
    if measure == "revenue" and not priced:
        raise InputError("Revenue needs amounts. Say which column holds the order's total or each line's amount.")
    return replace(outcome, kind=KIND_OF[measure]) if measure else outcome, measure


def export_period(orders: Orders, zone: str, first: str | None = None, last: str | None = None) -> Period:
    """Unless told, assume that the export began on its first order's day and was made right after its last order."""
    times = orders.table.time.dropna()
    if times.empty:
        raise InputError("None of the orders has a date.")
    start = moment(first or local(times.min(), zone).date(), zone)
    end = last_order(times) if last is None else moment(last, zone, days_later=int(_is_day(last)))
    if last is not None and moment(last, zone) > moment(pd.Timestamp.now("UTC")):
        raise InputError(f"An export cannot cover {last}, which is still to come.")
    if first and last and end <= start:
        raise InputError(f"The export's first day, {first}, is after its last, {last}.")
    return start, end


def _is_day(when: object) -> bool:
    return len(str(when)) <= len("2026-03-31")


def _read(
    now: Snapshot, table: Table, dates: dict[int, str], period: Sequence[str | None], findings: Findings
) -> uploads.Export:
    table.need("id"), table.need("time")
    zone = table.timezone
    orders = read_orders(table.take_orders(), zone, findings)
    check_size("revenue", orders.table.value.to_numpy())
    lines = match_file(now.audience, orders.customers, table.file.match_on, findings)
    refuse_if_one_arm(table.name, table.file.roles, lines[orders.table.line], map(now.arms, now.sends))
    start, end = export_period(orders, zone, *period)
    earliest = min(end, *(moment(dates.get(r.id) or r.sent or r.committed, zone) for r in now.sends))
    since, kept = moment(local(earliest, zone).date(), zone, -BEFORE_SEND), orders_of(orders, lines)
    # An older order still matters if it is returned later: the return then counts with it, outside any window.
    kept = kept[(kept.time >= since) | kept.key.isin(kept.key[kept.value < 0])].reset_index(drop=True)
    upload = OrderUpload(
        name=table.name,
        source=0,
        period=(str(max(start, since)), str(end)),
        rounds=tuple(r.id for r in now.sends),
        zone=zone,
        currency=orders.currency,
        priced=orders.priced,
        numbered=orders.numbers is not None,
        reused=bool(orders.reused),
        stated=any(period),
        unfindable=_unfindable(now, findings),
    )
    return uploads.Export(upload, kept, (period[0] is not None, period[1] is not None))


def _unfindable(now: Snapshot, findings: Findings) -> str | None:
    """Someone with no e-mail is absent from orders matched by e-mail, whatever they bought."""
    details, column = now.audience.details, findings.matches[-1]["on"]
    if column not in details or not len(rows := np.flatnonzero(details[column].isna() & now.among(now.sends))):
        return None
    findings.notes.append(f"{len(rows):,} customers have no '{column}' to find their orders by, so they stay pending.")
    return ledger.save_values(now.folder, rows)


def _declare(revision: Revision, asked: str | None, window: int | None, upload: OrderUpload) -> None:
    """Settle the main outcome and the currency."""
    design, log = revision.design, revision.log
    outcome, measure = by_orders(design.outcome, asked, upload.priced, revision.main in log.vouched)
    if measure and not order_measure(outcome, outcome.name in log.vouched):
        revision.log = replace(log, vouched=(*log.vouched, outcome.name))
    outcome = replace(outcome, window=outcome.window if window is None else window)
    measuring.redeclare(revision, design.changed(outcome=outcome, currency=design.currency or upload.currency))


def _refuse_other_currency(design: Design, upload: OrderUpload) -> None:
    """Only codes can be compared: a campaign's currency may be any text."""
    codes = {code.upper() for code in (design.currency, upload.currency) if code and re.fullmatch("[A-Za-z]{3}", code)}
    if len(codes) > 1 and design.kind == "money":
        raise InputError(
            f"{upload.name} is in {upload.currency}, and the campaign's costs in {design.currency}. Export the orders "
            "in that currency, or change the campaign's."
        )


def _refuse_if_lost(revision: Revision) -> None:
    """Another measure must not quietly take a round's results out of the analysis."""
    now = revision.now
    if now.design.outcome and now.design.outcome.name != revision.main:
        for round in (r for r in now.rounds if r.recorded and not revision.has(r, revision.main)):
            if round.kind != "past":
                raise InputError(
                    f"Round {round.number} was measured as '{round.main}', and these orders cannot measure it as "
                    f"'{revision.main}'. Keep to '{round.main}', or correct the campaign's outcome first."
                )
            revision.notes.append(
                f"The past campaign measured '{round.main}', so it is set aside while the outcome is '{revision.main}'."
            )


def _notes(revision: Revision, upload: OrderUpload, standing: int) -> list[str]:
    design, log, notes = revision.design, revision.log, []
    if from_orders.main_measure(design, log) is None:
        notes.append(
            f"Orders do not show '{revision.main}', so they give only who bought, orders and revenue beside it. Upload "
            "it as results by customer or, if it is one of those, name that as the measure."
        )
    for round in (r for r in revision.sends if revision.now.round(r.number, r.kind).pending or revision.pending(r)):
        if round.sent is None:
            notes.append(f"Round {round.number} has no send date, so its orders count from its commit.")
        if not any(revision.has(round, name) for name in from_orders.names(design, log).values()):
            notes.append(_waiting(round.number, from_orders.window_of(round, design.window, log), upload))
    for first, second in pairwise(revision.sends):
        windows = [from_orders.window_of(round, design.window, log) for round in (first, second)]
        if first.holdout == "everyone" and second.sent and windows[0][0] <= windows[1][0] < windows[0][1]:
            notes.append(
                f"Round {second.number} went to some of round {first.number}'s hold-out before that round's window "
                "had closed, which makes its effect look smaller. Check the send dates, or shorten the window."
            )
    if standing:
        notes.append(
            f"{standing:,} results that came from a file or by hand differ from the orders. They stand, unless you "
            "let the orders overwrite them."
        )
    return notes


def _waiting(number: int, window: Period, upload: OrderUpload) -> str:
    zone = upload.zone
    start, end, first, last = (f"{local(time, zone):%Y-%m-%d %H:%M}" for time in (*window, *upload.period))
    return (
        f"Round {number} stays pending: its window runs from {start} to {end} ({zone}), and this file from {first} to "
        f"{last}. Add the missing orders or, if there were none, state the days that the export covers."
    )
