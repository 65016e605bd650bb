"""A past campaign from its file, with its customers as they were when it was sent."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.campaign.past_campaigns import declared_offers
from engine.campaign.snapshot import Snapshot
from engine.data.audience import Audience
from engine.data.findings import Findings
from engine.data.identifiers import locate, positions
from engine.data.matching import best_column, find_rows, known_by
from engine.data.measures import settled_kind
from engine.data.orders import orders_of
from engine.data.past import Past, enrol, read_groups, read_outcomes
from engine.data.past_features import completed, own_features, without_running_totals
from engine.data.windows import covered, outcomes_in
from engine.design.declared import Design
from engine.design.outcomes import FROM_ORDERS
from engine.errors import InputError
from engine.intake.files import Table
from engine.intake.histories import History
from engine.intake.order_results import by_orders, export_period
from engine.tables.cells import Question, spread, words
from engine.tables.dates import moment
from engine.tables.numbers import parse_numbers


class Options(NamedTuple):
    sent: str | None
    trust_totals: bool
    outcome: str | None
    window: int | None


def read_past(
    now: Snapshot,
    today: Audience,
    table: Table,
    lists_customers: bool,
    history: tuple[History, np.ndarray] | None,
    options: Options,
    findings: Findings,
) -> tuple[Past, Audience]:
    """The past campaign, and `today` without what would give it away.

    `lists_customers`: it stands in the customer file. `history` comes with each order line's row in `today`.
    """
    ids, file = table.column("id"), table.file
    names = next((column for name, column in table.frame.items() if words(name) == "offer"), None)
    groups = read_groups(table.need("arm"), declared_offers(now), findings, file.control, file.offer, names)
    results = read_outcomes(
        _outcomes(table, now.design, options.outcome), groups.arm >= 0, file.blank_is_zero, findings
    )
    rows = np.full(len(table.frame), -1)
    if ids is not None:
        column = file.match_on or (None if lists_customers else best_column(today, ids)[0])
        rows = find_rows(today, ids, column)
        if not lists_customers:
            findings.matches.append(
                {"file": table.name, "on": column or "id", "rows": len(rows), "matched": int((rows >= 0).sum())}
            )
    elif lists_customers:
        rows = np.arange(len(rows))
    past = enrol(today, ids, rows, groups, results, table.column("probability"), findings)
    own = table.frame[[] if lists_customers else [name for name in table.frame if name in table.features]]
    then = own_features(today, own, past, findings)
    if past.rows.max() < 0 and then.features.columns.empty:
        locate(table.need("id"), known_by(today, file.match_on))  # refuses, with an example from each side
    if ids is None and len(rows) == len(today) and _alike(then, today, past.lines):
        # The file that the customers were loaded from, given again.
        past = replace(past, ids=today.ids[past.lines], rows=past.lines)
        then = replace(then, ids=past.ids, features=then.features[[]])
    if not options.trust_totals:
        kept = without_running_totals(today, findings, but=then.features.columns)
        today, known = today if now.sends else kept, kept  # committed rounds were drawn with them
    else:
        known = today
    dated = history is not None and history[0].orders.dated
    if history is not None and dated:
        past, then = _from_orders(now.design, past, then, today, *history, options)
    if past.results.columns.empty:
        table.need("outcome")
    if (main := now.design.outcome) and words(main.name) != words(past.results.columns[0]):
        findings.notes.append(f"{table.name}: '{main.name}' is read from '{past.results.columns[0]}'.")
    return completed(past, then, known, findings, with_orders=not dated), today


def _outcomes(table: Table, design: Design, asked: str | None) -> list[pd.Series]:
    """The main one first: the one named as it is asked for or declared, or else the first of that kind."""
    roles, rails = table.file.roles, {words(rail.name): rail.name for rail in design.guardrails}
    wanted, kind = asked or (design.outcome.name if design.outcome else ""), FROM_ORDERS.get(asked or "", design.kind)
    named = [name for name in roles if wanted and words(name) == words(wanted)]
    found = [name for role in ("outcome", "further") for name in roles if roles[name] == role]
    if asked and asked not in FROM_ORDERS and not named:
        raise InputError(f"{table.name} has no column called '{asked}'. It has: {', '.join(found or roles)}.")
    if not named and "outcome" not in roles.values():
        return []

    def rank(name: str) -> tuple[bool, ...]:
        fits = kind is None or settled_kind(name, parse_numbers(table.frame[name]).values) in (kind, None)
        return table.stated["roles"].get(name) != "outcome", words(name) in rails, not fits

    names = dict.fromkeys([*named, *sorted(found, key=rank), *(name for name in roles if words(name) in rails)])
    return [table.frame[name].rename(rails.get(words(name), name)) for name in names]


def _alike(then: Audience, today: Audience, rows: np.ndarray) -> bool:
    own, listed = (f.astype(object).reset_index(drop=True) for f in (then.features, today.features.iloc[rows]))
    return not own.columns.empty and own.equals(listed[own.columns])


def _from_orders(
    design: Design, past: Past, then: Audience, today: Audience, history: History, rows: np.ndarray, options: Options
) -> tuple[Past, Audience]:
    """Its customers' history up to the send and, if its file has no results, what they bought after it."""
    if options.sent is None:
        raise Question("Say when the past campaign was sent: only orders before that may be used.", "past_date")
    orders, place = history.orders, np.full(len(today), -1)
    place[past.rows[past.rows >= 0]] = np.flatnonzero(past.rows >= 0)
    lines = spread(place, rows, -1)
    if len(unlisted := np.flatnonzero(past.rows < 0)):
        lines = np.where(
            rows < 0, spread(unlisted, positions(orders.customers, pd.Series(past.ids[unlisted])), -1), lines
        )
    then = history.describe(then, lines, moment(options.sent, history.zone))
    if not past.results.columns.empty:
        return past, then
    outcome, main = by_orders(design.outcome, options.outcome, orders.priced)
    if main is None:
        raise InputError(f"Orders do not show '{outcome.name}'. Give the past campaign a column with its results.")
    days = replace(outcome, window=options.window or outcome.window).window
    window = moment(options.sent, history.zone), moment(options.sent, history.zone, days)
    if not covered([export_period(orders, history.zone)], window):
        raise InputError(
            f"The orders do not cover the {days} days from {options.sent}, so the past campaign has no results."
        )
    everyone = np.arange(len(past.ids))
    names = dict.fromkeys([main, *(name for name in FROM_ORDERS if orders.priced or name != "revenue")])
    found = outcomes_in(orders_of(orders, lines), everyone, window)
    return replace(past, results=pd.DataFrame({name: found[name] for name in names})), then
