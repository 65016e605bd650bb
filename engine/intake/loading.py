"""Load or refresh a campaign's customers, with their order history and a past campaign."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine import progress
from engine.campaign import Campaign, snapshot_of
from engine.campaign.snapshot import excluded
from engine.data.audience import Audience
from engine.data.findings import Findings
from engine.data.history import DERIVED, RECENCY
from engine.data.identifiers import holds_emails
from engine.data.matching import match_file
from engine.data.orders import Orders, orders_of, read_orders
from engine.data.outcomes import once_each
from engine.data.windows import covered, latest_traits, outcomes_in, with_history
from engine.design.outcomes import WINDOW
from engine.errors import InputError
from engine.intake import audiences
from engine.intake.files import Source, Table, open_table, remember
from engine.intake.order_results import export_period, outcome_window
from engine.intake.summaries import summarise
from engine.store.files import save_table
from engine.store.state import Loaded
from engine.tables.cells import Question
from engine.tables.dates import NAT, local, moment

STEPS = {"customers": "Reading the customers", "past": "Reading the past campaign", "orders": "Reading the orders"}


class History(NamedTuple):
    orders: Orders
    zone: str
    cutoff: np.datetime64
    contacts: Table  # the order file's e-mail and consent columns
    traits: pd.DataFrame  # its columns that describe the customer, a row a line


class Trial(NamedTuple):
    table: Table
    rows: np.ndarray  # the customer in each of the table's rows, or -1


def load(
    campaign: Campaign,
    customers: Source | None = None,
    orders: Source | None = None,
    past: Source | None = None,
    *,
    start: str | None = None,
    past_date: str | None = None,
    representative: bool = False,
    trust_totals: bool = False,
    outcome: str = "bought",
    window: int = WINDOW,
) -> dict[str, Any]:
    """Any one file is enough. Gives the audience's summary, with notes, match rates and the rows left out.

    Orders count up to `start` (by default the day after the last one) and, for a past campaign's customers, up to
    `past_date`. A past campaign without results takes its `outcome` from the orders in the `window` days after that.
    `representative`: its customers were a random sample. `trust_totals`: the customer file is older than its send.
    """
    sources = {purpose: s for purpose, s in zip(STEPS, (customers, past, orders), strict=True) if s is not None}
    if not sources:
        raise InputError("Give a customer file, an order file or a past campaign.")
    findings, tables, earlier = Findings(), {}, snapshot_of(campaign).state.loaded
    for step, (purpose, source) in enumerate(sources.items()):
        with progress.stage(step / 10, (step + 1) / 10, STEPS[purpose]):
            tables[purpose] = open_table(campaign, source, purpose, findings)
    opened = list(tables.values())
    with progress.stage(0.3, 0.6, "Adding up the orders"):
        history = _history(tables.pop("orders"), start, findings) if "orders" in tables else None
    from_orders = customers is None and (earlier.from_orders if earlier else not snapshot_of(campaign).has_audience)
    with progress.stage(0.6, 0.75, "Sorting out the customers"):
        audience, trial = _customers(campaign, tables, history, from_orders, trust_totals, findings)
        arms = None if trial is None else audiences.read_arms(*trial, findings)

    merging = bool(snapshot_of(campaign).rounds)  # until someone is tested, the new audience replaces the old
    until = earlier.orders_until if earlier and (merging or RECENCY in audience.features) else None
    days = earlier.orders_days if earlier and until else 0
    own = tables["customers"].features if "customers" in tables else set()
    traits = [name for name in (earlier.traits if earlier else ()) if name not in own]
    if history is not None:
        audience = replace(audience, features=audience.features.drop(columns=traits, errors="ignore"))
        traits = [name for name in history.traits if name not in audience.features]  # the customer file's own win
        history = history._replace(traits=history.traits[traits])
        days = _days(history, days if merging else 0)
        progress.report(0.75, "Matching orders to customers")
        rows = match_file(audience, history.orders.customers, history.contacts.file.match_on, findings)
        audience = _with_orders(audience, history, rows, arms, past_date, findings)
        until = str(history.cutoff) if history.orders.dated else None
        if arms is not None and "outcome" not in arms and past_date and history.orders.dated:
            arms["outcome"] = _past_outcomes(history, rows, arms, past_date, window, outcome)
    elif arms is not None and until and not (past_date and moment(past_date) >= np.datetime64(until)):
        raise InputError(
            "The order history loaded earlier may include orders from after the past campaign, which would give its "
            "results away. Add the order file again together with it, and say when it was sent."
        )
    if "customers" in tables and any(match["on"] == "id" for match in findings.matches):
        tables["customers"].need("id")  # row numbers would match other files' ids by chance
    known = None if trial is None or arms is None else _past_results(audience, trial.table, arms)

    if not merging:
        excluded(audience, snapshot_of(campaign).exclusions)  # refuses a new list that the opt-outs cannot be found in

    progress.report(0.9, "Saving")
    report: dict[str, Any] = {
        "orders_until": until,
        "orders_days": days,
        "from_orders": from_orders and set(audience.features) <= {*DERIVED, *traits},
        "traits": traits,
    }
    # A past campaign can still be refused, and then the customers must not have changed either.
    with nullcontext() if known is None else campaign.workspace.write():
        campaign.set_audience(audience)
        if known is not None and known.customer_id.isin(campaign.ledger().query("round <= 0").customer_id).all():
            findings.notes.append("This past campaign was loaded before, and stays as it was. Remove it to change it.")
        elif known is not None:
            campaign.add_past_experiment(known, representative or len(known) == len(audience), past_date)
        report |= findings.report()
        remember(campaign, *opened)
        with snapshot_of(campaign).locked() as now:
            now.save(None, loaded=Loaded(**report, left_out_table=save_table(now.folder, findings.left_out())))
    return summarise(campaign) | report


def _history(table: Table, start: str | None, findings: Findings) -> History:
    table.need("id")
    zone, traits = table.timezone, table.take_traits(findings)
    orders = read_orders(table.take_orders(), zone, findings)
    if start is None and orders.table.time.notna().any():
        cutoff = moment(local(orders.table.time.max(), zone).date(), zone, days_later=1)
    else:
        cutoff = NAT if start is None else moment(start, zone)
    roles = {name: table.file.roles[name] for name in table.frame}
    return History(orders, zone, cutoff, replace(table, file=replace(table.file, roles=roles)), traits)


def _days(history: History, before: int) -> int:
    """How long the history is. Tested customers keep theirs, so a much shorter one would not compare with it."""
    first = history.orders.table.time.min()
    days = 0 if pd.isna(first) else max(0, (history.cutoff - first).days)
    if days < before / 2:
        raise InputError(
            f"{history.contacts.name} would cut the order history from {before:,} days to {days:,}. "
            "Export the whole history or, if these orders followed a send, add them as results."
        )
    return days


def _customers(
    campaign: Campaign,
    tables: dict[str, Table],
    history: History | None,
    from_orders: bool,
    trust_totals: bool,
    findings: Findings,
) -> tuple[Audience, Trial | None]:
    now, table, past = snapshot_of(campaign), tables.get("customers"), tables.get("past")
    from_history = {*DERIVED, *(now.state.loaded.traits if now.state.loaded else ())}
    described = set() if past is None else past.features
    if table is None and not now.has_audience and past is not None and (described or history is None):
        table, past = past, None
    if table is not None:
        if table.column("id") is None and now.rounds:
            raise InputError(f"{table.name} has no id column, so its rows cannot be matched to earlier customers.")
        by_email = history is not None and holds_emails(history.orders.customers)
        audience, kept = audiences.read_customers(table, findings, by_email)
        if history is None and now.has_audience and not now.rounds and table.column("id") is not None:
            audience = audiences.with_earlier_history(audience, now.audience, from_history)
        if table.column("arm") is not None:
            if past is not None:
                raise InputError(f"{table.name} holds a past campaign too. Load one past campaign at a time.")
            rows = np.full(len(table.frame), -1)
            rows[kept] = np.arange(len(kept))
            return audience, Trial(table, rows)
    elif history is not None and from_orders:
        audience = audiences.from_buyers(history.orders, history.contacts, history.cutoff, past, findings)
    else:
        audience = now.audience
    if past is None:
        return audience, None
    own = set(audience.features) - from_history
    if own and (own <= described or (own & described and past.column("id") is None)):
        audience, rows = audiences.with_own_features(audience, past, findings)
        return audience, Trial(past, rows)
    rows = match_file(audience, past.need("id"), past.file.match_on, findings)
    return audience if trust_totals else audiences.without_running_totals(audience, findings), Trial(past, rows)


def _with_orders(
    audience: Audience,
    history: History,
    rows: np.ndarray,
    arms: pd.DataFrame | None,
    past_date: str | None,
    findings: Findings,
) -> Audience:
    orders, cutoffs = history.orders, np.full(len(audience), history.cutoff)
    if not orders.dated:
        findings.notes.append("The purchases have no dates, so all are taken to be from before the campaign.")
    elif arms is not None:
        if past_date is None:
            raise Question("Say when the past campaign was sent: only orders before that may be used.", "past_date")
        cutoffs[arms.row[arms.row >= 0]] = moment(past_date, history.zone)
    late = (rows >= 0) & (orders.table.time.to_numpy() >= cutoffs[rows[orders.table.line]])[orders.order]
    findings.leave_out(orders.customers, late, "not before the campaign's start")
    if len(history.traits.columns):
        traits = latest_traits(orders, history.traits, rows, cutoffs)
        audience = replace(audience, features=audience.features.assign(**traits))
    return with_history(audience, orders, rows, cutoffs)


def _past_outcomes(
    history: History, rows: np.ndarray, arms: pd.DataFrame, sent: str, days: int, outcome: str
) -> np.ndarray:
    orders = history.orders
    window = outcome_window(sent, days, history.zone, outcome, orders)
    if not covered([export_period(orders, history.zone)], window):
        raise InputError(f"The orders do not cover the {days} days from {sent}, so the past campaign has no results.")
    wanted = arms.row.to_numpy()
    return outcomes_in(orders_of(orders, rows, wanted), wanted, window, outcome)


def _past_results(audience: Audience, table: Table, arms: pd.DataFrame) -> pd.DataFrame:
    if "outcome" not in arms:
        table.need("outcome")
    known = once_each(table.need("arm" if table.column("id") is None else "id"), arms)
    return known.assign(customer_id=audience.ids[known.row]).drop(columns="row")
