"""A past campaign from its file, with its customers as they were when it was sent."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.campaign.past_campaigns import check, declared_offers, repeats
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
from engine.intake.audiences import with_refusals
from engine.intake.files import Table
from engine.intake.histories import History
from engine.intake.order_results import by_orders, export_period
from engine.tables.cells import Question, spread, words
from engine.tables.dates import moment
from engine.tables.numbers import parse_numbers


class Context(NamedTuple):
    """What the rest of a load says about its past campaign."""

    lists_customers: bool  # it stands in the customer file
    history: History | None
    lines: np.ndarray | None  # each order line's customer on today's list
    orders_until: str | None  # the end of the order history that today's features come from
    sent: str | None
    trust_totals: bool
    outcome: str | None
    window: int | None


def read_past(
    now: Snapshot, today: Audience, table: Table, context: Context, findings: Findings
) -> tuple[Past | None, Audience]:
    """The past campaign, or None if it is there already; and `today` with its refusals, less what gives it away."""
    past, then = _labels(now, today, table, context, findings)
    if context.lists_customers:
        measured = [name for name in today.features if words(name) in map(words, past.results)]
        today = replace(today, features=today.features.drop(columns=measured))
    else:
        today = with_refusals(today, table.consent.refusals(table.frame).iloc[past.lines], past.rows)
    known = today if context.trust_totals else without_running_totals(today, findings, but=then.features.columns)
    today = today if now.sends else known  # committed rounds were drawn with those totals
    if repeats(now, past):
        findings.notes.append("This past campaign was loaded before, and stays as it was. Remove it to change it.")
        return None, today
    history, until, sent = context.history, context.orders_until, context.sent
    dated = history is not None and history.orders.dated
    if dated:
        past, then = _from_orders(now.design, past, then, len(today), context)
    elif until and not (sent and moment(sent) >= np.datetime64(until)):
        raise InputError(
            "The order history loaded earlier may include orders from after the past campaign, which would give its "
            "results away. Add the order file again together with it, and say when it was sent."
        )
    if past.results.columns.empty:
        table.need("outcome")
    if (main := now.design.outcome) and words(main.name) != words(past.results.columns[0]):
        findings.notes.append(f"{table.name}: '{main.name}' is read from '{past.results.columns[0]}'.")
    past = completed(past, then, known, findings, with_orders=not dated)
    check(now.design, today, past)
    return past, today


def _labels(
    now: Snapshot, today: Audience, table: Table, context: Context, findings: Findings
) -> tuple[Past, Audience]:
    """Its groups and results, and its customers as far as its own file describes them."""
    ids, file, columns = table.column("id"), table.file, {words(name): column for name, column in table.frame.items()}
    groups = read_groups(
        table.need("arm"), declared_offers(now), findings, file.control, file.offer, columns.get("offer")
    )
    outcomes = _outcomes(table, now.design, context.outcome)
    results = read_outcomes(outcomes, groups.arm >= 0, file.blank_is_zero, findings)
    if ids is None:
        rows = np.arange(len(table.frame)) if context.lists_customers else np.full(len(table.frame), -1)
    elif context.lists_customers:
        rows = find_rows(today, ids)
    else:
        rows = find_rows(today, ids, column := file.match_on or best_column(today, ids)[0])
        findings.match(ids, column, rows)
    past = enrol(today, ids, rows, groups, results, table.column("probability"), findings, columns.get("round"))
    own = [] if context.lists_customers else [name for name in table.frame if name in table.features]
    then = own_features(today, table.frame[own], past, findings)
    if past.rows.max() < 0 and then.features.columns.empty:
        locate(table.need("id"), known_by(today, file.match_on))  # refuses, with an example from each side
    if ids is None and len(rows) == len(today) and _alike(then, today, past.lines):
        # The file that the customers were loaded from, given again.
        past = replace(past, ids=today.ids[past.lines], rows=past.lines)
        then = replace(then, ids=past.ids, features=then.features[[]])
    return past, then


def _outcomes(table: Table, design: Design, asked: str | None) -> list[pd.Series]:
    """The main one first: the one named as it is asked for or declared, or else the first of that kind."""
    roles, rails = table.file.roles, {words(rail.name): rail.name for rail in design.guardrails}
    wanted, kind = asked or design.main or "", FROM_ORDERS.get(asked or "", design.kind)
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


def _from_orders(design: Design, past: Past, then: Audience, customers: int, context: Context) -> tuple[Past, Audience]:
    """Its customers' history up to the send and, if its file has no results, what they bought after it."""
    history, rows, sent = context.history, context.lines, context.sent
    assert history is not None and rows is not None
    if sent is None:
        raise Question("Say when the past campaign was sent: only orders before that may be used.", "past_date")
    orders, ids = history.orders, pd.Series(past.ids)
    first, place = positions(ids, ids), np.full(customers, -1)  # a ledger may have a customer in several rounds
    place[past.rows[past.rows >= 0]] = first[past.rows >= 0]
    lines = spread(place, rows, -1)
    if (past.rows < 0).any():
        lines = np.where(rows < 0, positions(orders.customers, ids.where(past.rows < 0)), lines)
    then = history.describe(then, lines, moment(sent, history.zone))
    then = replace(then, features=then.features.iloc[first].reset_index(drop=True), graph=then.graph[first])
    if not past.results.columns.empty:
        return past, then
    outcome, main = by_orders(design.outcome, context.outcome, orders.priced)
    if main is None:
        raise InputError(f"Orders do not show '{outcome.name}'. Give the past campaign a column with its results.")
    days = replace(outcome, window=context.window or outcome.window).window
    window = moment(sent, history.zone), moment(sent, history.zone, days)
    if not covered([export_period(orders, history.zone)], window):
        raise InputError(f"The orders do not cover the {days} days from {sent}, so the past campaign has no results.")
    names = dict.fromkeys([main, *(name for name in FROM_ORDERS if orders.priced or name != "revenue")])
    found = outcomes_in(orders_of(orders, lines), first, window)
    return replace(past, results=pd.DataFrame({name: found[name] for name in names})), then
