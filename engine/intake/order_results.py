"""Outcomes from raw order exports."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from engine import progress
from engine.campaign import Campaign, recording, snapshot_of
from engine.campaign.measuring import measuring
from engine.campaign.snapshot import Snapshot
from engine.data.findings import Findings
from engine.data.matching import match_file
from engine.data.one_arm import refuse_if_one_arm
from engine.data.orders import Orders, orders_of, read_orders
from engine.data.windows import OUTCOMES, Period, covered, outcomes_in
from engine.design.outcomes import FROM_ORDERS, Outcome
from engine.errors import InputError
from engine.intake import uploads
from engine.intake.files import Source, open_table, remember
from engine.intake.result_files import assigned, report, sent_rounds
from engine.store.files import save_table
from engine.store.state import OrderLog
from engine.tables.dates import local, moment


def record_orders(
    campaign: Campaign,
    file: Source,
    *,
    outcome: str | None = None,
    window: int | None = None,
    sent: dict[Any, str] | None = None,
    period: Sequence[str | None] = (None, None),
    preview: bool = False,
) -> dict[str, Any]:
    """Work out each batch's results from the orders in the `window` days after its send, merged with earlier exports.

    `outcome` is "bought", "orders" or "revenue"; it and `window` stay as last used. `sent` gives send dates by round.
    `period` is the first and last day that the export covers, by default from its first order's day to its last order.
    A batch stays pending, buyers included, until exports cover its whole window.
    """
    findings, now, sends = Findings(), snapshot_of(campaign), sent_rounds(campaign, None)
    if len(period) != 2:
        raise InputError("Give the export's period as two dates: its first day and its last.")
    declared, log = now.design.outcome, now.state.orders
    of_its_kind = next((name for name, kind in FROM_ORDERS.items() if kind == now.design.kind), "bought")
    outcome, window = outcome or of_its_kind, now.design.window if window is None else window
    stated = {now.round(int(number), "test", "rollout").number: str(when) for number, when in (sent or {}).items()}
    dates = {r.number: stated.get(r.number) or r.sent or r.committed for r in sends}
    with progress.stage(0, 0.4, "Reading the orders"):
        table = open_table(campaign, file, "orders", findings)
    table.need("id"), table.need("time")
    zone = table.timezone
    with progress.stage(0.4, 0.8, "Adding up the orders"):
        orders = read_orders(table.take_orders(), zone, findings)
    lines = match_file(now.audience, orders.customers, table.file.match_on, findings)
    ledger = assigned(now, sends)
    refuse_if_one_arm(table.name, table.file.roles, lines[orders.table.line], ledger)

    upload = uploads.describe(now, orders, export_period(orders, zone, *period))
    kept = uploads.add(now, upload, orders_of(orders, lines, ledger.row.to_numpy()))
    usable = [u for u in (*log.uploads, upload) if u.priced or outcome != "revenue"]
    merged = uploads.merge(kept, usable)
    # A zone guessed from a later file's offsets must not shift a window that was already measured.
    zones = {} if table.file.timezone else log.zones
    name = declared.name if declared and outcome == of_its_kind else outcome

    values: recording.Values = {}
    for send in sends:
        if dates[send.number] == send.committed:
            findings.notes.append(f"Round {send.number} has no send date, so its orders count from its commit.")
        span = outcome_window(dates[send.number], window, zones.get(send.id, zone), outcome, orders)
        # A stray early order stretches a file's period over days that it does not cover.
        seen = any(period) or any(times.between(*span, "left").any() for times in (orders.table.time, merged.time))
        if seen and covered(uploads.periods(usable, send), span):
            zones, rows = {send.id: zone} | zones, now.arms(send)["row"].to_numpy()
            found = np.where(_findable(now, rows, findings), outcomes_in(merged, rows, span, outcome), np.nan)
            values[send.number] = {name: found}
        elif send.pending:
            findings.notes.append(_waiting(send.number, span, upload.period, zone))
        elif (outcome, window) != (of_its_kind, now.design.window) and log.uploads:
            raise InputError(f"Round {send.number} was measured in another way, and these orders cannot redo it.")

    if preview:
        return report(campaign, [recording.compare(now, values, name)], sends, findings)
    with campaign.workspace.write():
        if snapshot_of(campaign).state.orders != log:
            raise InputError("Someone added other orders at the same moment, so nothing was saved. Try again.")
        for number, when in stated.items():
            campaign.mark_sent(number, when)
        log = OrderLog(save_table(now.folder, kept), (*log.uploads, upload), zones)
        changes = recording.record(now, values, name, table.name, log)
        measured = Outcome(name, FROM_ORDERS[outcome], window, declared.better if declared else "higher")
        with snapshot_of(campaign).locked() as now:
            design = now.design.changed(outcome=measured)
            now.save(None, design=design, rounds=measuring(now.rounds, design))
        remember(campaign, table)
    return report(campaign, [changes], sends, findings)


def outcome_window(sent: str, days: int, zone: str, outcome: str, orders: Orders) -> Period:
    if outcome not in OUTCOMES:
        raise InputError(f"The outcome of orders is one of {', '.join(OUTCOMES)}, not '{outcome}'.")
    if days not in range(1, 367):
        raise InputError(f"The window for results is 1 to 366 days, not {days!r}.")
    if outcome == "revenue" and not orders.priced:
        raise InputError("Revenue needs amounts. Say which column holds the order's total or each line's amount.")
    return moment(sent, zone), moment(sent, zone, days)


def export_period(orders: Orders, zone: str, first: str | None = None, last: str | None = None) -> Period:
    """Unless told, assume that the export began on its first order's day and was made right after its last order."""
    times = orders.table.time.dropna()
    if times.empty:
        raise InputError("None of the orders has a date.")
    start = moment(first or local(times.min(), zone).date(), zone)
    end = times.max().to_datetime64() if last is None else moment(last, zone, days_later=int(len(str(last)) <= 10))
    if last is not None and moment(last, zone) > moment(pd.Timestamp.now("UTC")):
        raise InputError(f"An export cannot cover {last}, which is still to come.")
    if first and last and end <= start:
        raise InputError(f"The export's first day, {first}, is after its last, {last}.")
    return start, end


def _findable(now: Snapshot, rows: np.ndarray, findings: Findings) -> np.ndarray:
    """Someone with no e-mail is absent from orders matched by e-mail, whatever they bought."""
    details, column = now.audience.details, findings.matches[-1]["on"]
    blank = details[column].iloc[rows].isna().to_numpy() if column in details else np.zeros(len(rows), bool)
    if blank.any():
        findings.notes.append(
            f"{blank.sum():,} customers have no '{column}' to find their orders by, so they stay pending."
        )
    return ~blank


def _waiting(number: int, window: Period, period: Any, zone: str) -> str:
    start, end, first, last = (f"{local(time, zone):%Y-%m-%d %H:%M}" for time in (*window, *period))
    return (
        f"Round {number} stays pending: its window runs from {start} to {end} ({zone}), and this file from {first} to "
        f"{last}. Add the missing orders or, if there were none, state the days that the export covers."
    )
