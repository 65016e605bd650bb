"""Outcomes from a file with one row a customer."""

from typing import Any

import numpy as np
import pandas as pd

from engine.campaign import Campaign, leavers, recording, snapshot_of
from engine.campaign.recording import Column
from engine.campaign.reported import members, repeated, reported_on
from engine.campaign.revision import Revision
from engine.campaign.snapshot import Snapshot
from engine.data.findings import Findings
from engine.data.matching import match_file
from engine.data.measures import settled_direction
from engine.data.one_arm import looks_like_attribution, refuse_if_one_arm
from engine.data.outcomes import once_each
from engine.design.checks import MAX_NAME
from engine.errors import InputError
from engine.intake.files import Source, Table, open_table
from engine.intake.recorded import finish
from engine.intake.result_columns import column_of, earlier_columns
from engine.store.state import Round
from engine.tables.cells import Question, pick, sample, spread, words
from engine.tables.numbers import currency_of, parse_numbers, require_numbers

UNTELLING = ("outcome", "result", "response", "target", "value", "y")  # headers that could be any outcome's
LISTED = "bought"  # the outcome of a bare list of customers, unless the campaign has one


def record(
    campaign: Campaign,
    file: Source,
    *,
    round: int | None = None,
    absent_is_zero: bool = False,
    guardrails: dict[str, str | None] | None = None,
    trust_holdout: bool = False,
    preview: bool = False,
) -> dict[str, Any]:
    """Record a file with one row a customer: the main outcome, any guardrails, or both.

    Those who are absent or blank stay pending. With `absent_is_zero`, the file lists every buyer of `round` (by default
    the latest), and the others bought nothing. `guardrails` gives the column of each that has another name in the file.
    `trust_holdout` accepts a hold-out with nothing but zeros.
    """
    findings, now = Findings(), snapshot_of(campaign)
    latest = now.round(round, "test", "rollout")
    table = open_table(campaign, file, "results", findings)
    ids, headers = table.need("id"), _headers(now, table, guardrails or {}, absent_is_zero, findings)
    rows = match_file(now.audience, ids, table.file.match_on, findings)
    sends = now.sends if round is None else [latest]
    columns = _columns(now, table, headers, np.where(_in_rounds(now, sends, rows), rows, -1))
    first = columns[name := recording.leading(columns)]
    if not absent_is_zero:
        sends = reported_on(now, sends, name, first.values) or sends
    elif round is None:
        sends = [(latest.holdout == "everyone" and repeated(now, sends, name, first.values)) or latest]

    tested = _in_rounds(now, sends, rows)
    given = tested & ~np.isnan(first.values[rows])
    findings.leave_out(ids, (rows >= 0) & ~tested, "not in this batch" if len(sends) == 1 else "not in any batch")
    findings.leave_out(ids, tested & ~given & (not absent_is_zero), "no result yet")
    if not any(tested[~np.isnan(column.values[rows])].any() for column in columns.values()):
        raise InputError(f"{table.name} has no result for any customer in a batch. Check that it is the right file.")

    main = name not in [rail.name for rail in now.design.guardrails]
    buyers_only = bool((first.values[rows[given]] != 0).all())
    adds = any((np.isnan(now.values(r)) & ~np.isnan(first.values[now.arms(r)["row"]])).any() for r in sends)
    if main and (absent_is_zero or (buyers_only and adds) or looks_like_attribution(table.file.roles)):
        refuse_if_one_arm(table.name, table.file.roles, rows[given | ~tested], map(now.arms, sends))
    if absent_is_zero:
        columns = {one: _with_zeros(now, sends[0], one, column, findings) for one, column in columns.items()}
    beside = table.frame.drop(columns=[ids.name, headers[name] if main else None], errors="ignore")

    def revise(revision: Revision) -> None:
        recording.state(revision, sends, columns)
        leavers.in_columns(revision, beside, rows, table.file.consent)
        if main:
            recording.check_holdout(revision, name, first.header or name, table.file.roles, trust_holdout)
        if main and headers[name] and revision.design.kind == "money" and not revision.design.currency:
            revision.design = revision.design.changed(currency=currency_of(table.frame[headers[name]]))
        if buyers_only and not absent_is_zero and (not main or (adds and any(map(revision.pending, sends)))):
            did, who = ("bought", "buyers") if main and now.design.money().sign > 0 else (f"has '{name}'", "of them")
            revision.notes.append(
                f"Everyone in this file {did}. If it lists all {who}, say so: the rest count as zero."
            )

    revision, changes = recording.apply(now, revise, preview, table.name, table.shape)
    column = headers[name] if main else None
    how = f"read from the column '{column}'" if column else "whether a customer is listed" if main else None
    used = {rail.name: headers[rail.name] for rail in now.design.guardrails if rail.name in headers}
    return finish(campaign, table, revision, changes, sends, findings, preview, how, column=column, guardrails=used)


def _in_rounds(now: Snapshot, rounds: list[Round], rows: np.ndarray) -> np.ndarray:
    """Which of these rows are of a customer in the rounds. Row -1 is not."""
    return spread(members(now, rounds), rows, False)


def _headers(
    now: Snapshot, table: Table, said: dict[str, str | None], absent_is_zero: bool, findings: Findings
) -> dict[str, str | None]:
    """Each outcome's column, the main one first. None where being listed is the result."""
    rails = [rail.name for rail in now.design.guardrails]
    if unknown := said.keys() - set(rails):
        raise InputError(
            f"There is no guardrail called '{unknown.pop()}'. This campaign has: {', '.join(rails) or 'none'}."
        )
    found = {rail: column_of(now, rail, table.frame) for rail in rails} | {
        rail: header and str(pick(table.frame, header).name) for rail, header in said.items()
    }
    found = {rail: header for rail, header in found.items() if header}
    column = table.column("outcome")
    if found and column is not None and "outcome" not in table.chosen and parse_numbers(sample(column)).unread.all():
        column = None  # it was guessed only as the last one left
    if column is None or column.name in found.values():
        if found:
            return found
        if not absent_is_zero:
            table.need("outcome")
        return {now.design.main or LISTED: None}
    header = str(column.name)
    _check_switch(now, table, header, findings)
    return {now.design.main or " ".join(header.split())[:MAX_NAME]: header} | found


def _check_switch(now: Snapshot, table: Table, header: str, findings: Findings) -> None:
    """Another column than before may hold another outcome, so only the user can choose it, and it is pointed out."""
    if (outcome := now.design.outcome) is None:
        return
    earlier = next((column for column in earlier_columns(now, outcome.name) if words(column) not in UNTELLING), None)
    if words(header) in (*UNTELLING, words(outcome.name), words(earlier)):
        return
    if earlier is None and (settled_direction(header) == "higher" or outcome.sign < 0):
        return
    so_far = f", which has come from the column '{earlier}' so far" if earlier else ""
    said = f"'{header}' in {table.name} would count as '{outcome.name}'{so_far}."
    if "outcome" not in table.chosen:
        raise Question(f"{said} If it is the same thing, give it the role 'outcome'.", "roles")
    findings.notes.append(f"{said} Check that it is the same thing.")


def _columns(now: Snapshot, table: Table, headers: dict[str, str | None], rows: np.ndarray) -> dict[str, Column]:
    """`rows` has -1 for those whose cells do not matter."""
    ids, columns = table.need("id"), {}
    for name, header in headers.items():
        values = np.ones(len(ids)) if header is None else require_numbers(table.frame[header].where(rows >= 0))
        results = once_each(ids, pd.DataFrame({"row": rows, "outcome": values}))
        columns[name] = recording.by_customer(now, header, results)
    return columns


def _with_zeros(now: Snapshot, round: Round, name: str, column: Column, findings: Findings) -> Column:
    """A full list completes a round that is pending, and takes the place of one that is complete."""
    rows, old, values = now.arms(round)["row"].to_numpy(), now.values(round, name), column.values.copy()
    absent = np.isnan(values[rows])
    if np.isnan(old).any():
        if earlier := (absent & (abs(old) > 0)).sum():
            findings.notes.append(f"{earlier:,} customers who are not in this file keep their earlier '{name}'.")
        absent &= np.isnan(old)
    values[rows[absent]] = 0
    return column._replace(values=values)
