"""Changes to a campaign. Slow work comes first; then one transaction checks that it still applies and writes it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import Any

import pandas as pd

from engine.campaign import lists
from engine.campaign.pipeline import Pipeline
from engine.campaign.recording import Changes, find_changes
from engine.campaign.snapshot import Snapshot, excluded
from engine.data.audience import Audience
from engine.data.outcomes import read_past
from engine.data.refresh import refresh
from engine.design.checks import check_amount
from engine.design.settings import Settings
from engine.design.streams import Stream, stream
from engine.errors import InputError, NotComputed
from engine.models.base import Labels
from engine.store import campaigns, ledger
from engine.store.audiences import save_audience
from engine.store.files import save_table
from engine.store.packing import pack
from engine.store.workspace import Workspace
from engine.tables.cells import as_text

STALE = "This batch is out of date: it has been committed, or the campaign has changed. Look at the current one."
OVERTAKEN = "Someone changed this campaign at the same moment, so nothing was saved. Try again."


@contextmanager
def changing(before: Snapshot) -> Iterator[tuple[Snapshot, Callable[..., None]]]:
    """Hold the write lock, and give the campaign as it is now and a function that adds to its history."""
    workspace, campaign = before.workspace, before.stored.id
    with workspace.write():
        now = Snapshot(workspace, campaign)
        yield now, partial(campaigns.log, workspace, campaign)


def create(workspace: Workspace, name: str, audience: Audience | None, wanted: dict[str, Any]) -> int:
    campaigns.free_name(workspace, name)
    settings = Settings().changed(**wanted)
    folder, tables = campaigns.new_folder(workspace), {}
    if audience is not None:
        settings = _within(settings, len(audience), "budget" in wanted)
        tables = save_audience(folder, audience)
    with workspace.write():
        campaign = campaigns.insert(workspace, name, folder, settings, tables, {})
        campaigns.log(workspace, campaign, "Created the campaign")
    return campaign


def _within(settings: Settings, customers: int, asked: bool) -> Settings:
    """A budget that the user asked for must fit the audience; a default one is cut to fit."""
    if settings.budget <= customers:
        return settings
    if asked:
        raise InputError(f"The budget of {settings.budget:,} is more than the audience of {customers:,} customers.")
    budget = max(2, customers // 2)
    return settings.changed(budget=budget, rounds=min(settings.rounds, budget // 2))


def configure(before: Snapshot, wanted: dict[str, Any]) -> None:
    with changing(before) as (now, log):
        old, new = now.stored.settings, now.stored.settings.changed(**wanted)
        tests = [r.size for r in now.stored.rounds if r.kind == "test"]
        if tests and new.seed != old.seed:
            raise InputError("The seed cannot change once a batch is committed: the audit sample depends on it.")
        if new.budget < sum(tests) or new.rounds < len(tests):
            raise InputError(f"The plan cannot be less than what is done: {sum(tests):,} tested, {len(tests)} rounds.")
        if new.budget != old.budget and now.has_audience:
            _within(new, now.customers, asked=True)
        campaigns.update(now.workspace, now.stored.id, settings=asdict(new))
        _log_changes(log, asdict(old), asdict(new))


def set_money(before: Snapshot, amounts: dict[str, Any]) -> None:
    with changing(before) as (now, log):
        old = asdict(now.money)
        del old["sign"]
        if unknown := amounts.keys() - old:
            raise InputError(f"There is no amount called '{unknown.pop()}'. Choose from: {', '.join(old)}.")
        new = {
            name: None if (name, value) == ("cap", None) else check_amount(value, name)
            for name, value in (old | amounts).items()
        }
        if new["margin"] == 0:
            raise InputError("The margin must be above zero, or no offer could ever pay.")
        campaigns.update(now.workspace, now.stored.id, notes={"money": new})
        _log_changes(log, old, new)


def _log_changes(log: Callable[..., None], old: dict[str, Any], new: dict[str, Any]) -> None:
    different = {
        name: "its default" if value in (None, {}) else value for name, value in new.items() if value != old[name]
    }
    if different:
        log("Set " + ", ".join(f"{name.replace('_', ' ')} to {value}" for name, value in different.items()))


def set_audience(before: Snapshot, audience: Audience) -> None:
    # Until someone is in the ledger nothing depends on the old rows, so a wrong file can simply be replaced.
    if before.stored.rounds:
        audience = refresh(before.audience, audience, before.tested["row"].to_numpy())
    try:
        excluded(audience, before.table("exclusions"))
    except InputError as error:
        raise InputError(f"This campaign's do-not-contact list could no longer be applied. {error}") from error
    tables = save_audience(before.stored.folder, audience)
    with changing(before) as (now, log):
        if _arms(now) != _arms(before) or (before.stored.rounds and now.audience_files != before.audience_files):
            raise InputError(OVERTAKEN)
        settings = _within(now.stored.settings, len(audience), asked=False)
        campaigns.update(now.workspace, now.stored.id, tables=tables, settings=asdict(settings))
        log(f"{'Refreshed' if before.has_audience else 'Loaded'} the audience: {len(audience):,} customers")


def _arms(now: Snapshot) -> list[str]:
    return [r.arms_hash for r in now.stored.rounds]


def exclude(before: Snapshot, values: Iterable[Any], column: str | None) -> int:
    if isinstance(values, pd.DataFrame):
        raise InputError("Give one column of ids or e-mails to exclude, not a whole table.")
    texts = pd.Series([values] if isinstance(values, str) else list(values)).dropna().convert_dtypes().astype(str)
    entries = pd.DataFrame({"column": column or "", "value": texts})
    matches = int(excluded(before.audience, entries).sum())
    with changing(before) as (now, log):
        old = now.table("exclusions")
        merged = pd.concat([old, entries]).drop_duplicates()
        added = len(merged) - (0 if old is None else len(old))
        _save_exclusions(now, merged, [*now.stored.notes.get("exclusions_added", []), added])
        log(f"Added {len(texts):,} entries to the do-not-contact list, matching {matches:,} customers")
    return matches


def undo_exclusion(before: Snapshot) -> None:
    with changing(before) as (now, log):
        added, entries = now.stored.notes.get("exclusions_added"), now.table("exclusions")
        if not added or entries is None:
            raise InputError("There is no do-not-contact list to take back.")
        _save_exclusions(now, entries.head(len(entries) - added[-1]), added[:-1])
        log(f"Took the latest {added[-1]:,} entries off the do-not-contact list")


def _save_exclusions(now: Snapshot, entries: pd.DataFrame, added: list[int]) -> None:
    """`added` counts the entries that each list brought and no earlier one had, which is what an undo removes."""
    tables = {"exclusions": save_table(now.stored.folder, entries)}
    campaigns.update(now.workspace, now.stored.id, tables=tables, notes={"exclusions_added": added})


def add_past(before: Snapshot, past: pd.DataFrame, representative: bool, sent: str | None) -> None:
    from engine.evaluation.checks import refuse_if_not_randomised

    audience = before.audience
    rows = read_past(audience, past)
    rows = rows.assign(customer_id=audience.ids[rows["row"]], audit=False, round=0)
    if len(again := rows[rows["row"].isin(before.ledger["row"])]):
        raise InputError(
            f"{len(again):,} of these customers, such as '{again['customer_id'].iloc[0]}', are already in this "
            "campaign's ledger. A customer can be tested only once, so leave them out."
        )
    refuse_if_not_randomised(audience, Labels.from_frame(rows))
    with changing(before) as (now, log):
        if _arms(now) != _arms(before) or now.audience_files != before.audience_files:
            raise InputError(OVERTAKEN)
        number = min([1, *(r.number for r in now.stored.rounds)]) - 1
        when = sent and _checked_time(sent)
        ledger.add_round(now.workspace, now.stored.id, number, "past", rows, len(audience), representative, when)
        log(f"Added a past campaign of {len(rows):,} customers")


def commit(pipeline: Pipeline, batch: pd.DataFrame | None) -> int:
    if batch is not None and not pipeline.now.next_size:
        raise InputError(STALE)
    try:
        proposal = pipeline.proposal()
    except NotComputed:
        raise InputError(STALE) from None
    if batch is not None and _assignments(batch) != _assignments(proposal):
        raise InputError(STALE)
    return _add_round(pipeline, "test", proposal, "Committed round {number}: {size:,} customers")


def _assignments(batch: pd.DataFrame) -> list[tuple[str, str]]:
    if not isinstance(batch, pd.DataFrame) or not {"customer_id", "treated"} <= set(batch):
        raise InputError("Commit the batch as it was proposed, with its customer_id and treated columns.")
    treated = batch["treated"].astype(str).str.lower().isin(["true", "1", "1.0"])
    return sorted(zip(as_text(batch["customer_id"]).fillna(""), treated, strict=True))


def roll_out(pipeline: Pipeline, share: float, holdout: float) -> int:
    now = pipeline.now
    if now.rolling_out:
        raise InputError("A roll-out is already under way. Record its results, or cancel it, before another.")
    rng = stream(now.stored.settings.seed, Stream.ROLL_OUT, now.next_number)
    rows = lists.with_holdout(lists.top_share(pipeline, share), holdout, rng)
    note = {"share": share, "forecast": asdict(pipeline.evaluation().top(share))}
    with now.workspace.write():
        number = _add_round(pipeline, "rollout", rows, "Rolled out to {size:,} customers as round {number}")
        campaigns.update(now.workspace, now.stored.id, notes={f"rollout {number}": note})
    return number


def _add_round(pipeline: Pipeline, kind: str, rows: pd.DataFrame, entry: str) -> int:
    with changing(pipeline.now) as (now, log):
        if Pipeline(now).batch_inputs != pipeline.batch_inputs:
            raise InputError(STALE)
        at_random = kind == "test" and now.stored.settings.strategy == "random"
        ledger.add_round(now.workspace, now.stored.id, now.next_number, kind, rows, now.customers, at_random)
        log(entry.format(number=now.next_number, size=len(rows)))
    return now.next_number


def mark_sent(before: Snapshot, number: int, when: str | None) -> None:
    with changing(before) as (now, log):
        number = now.round(number, "test", "rollout", "past").number
        ledger.set_sent(now.workspace, now.stored.id, number, when and _checked_time(when))
        log(f"Marked round {number} as sent on {when}" if when else f"Marked round {number} as not sent")


def mark_representative(before: Snapshot, number: int, representative: bool) -> None:
    with changing(before) as (now, log):
        ledger.set_representative(now.workspace, now.stored.id, now.round(number, "past").number, representative)
        log(f"Marked a past campaign as {'a' if representative else 'not a'} random sample of the audience")


def _checked_time(when: object) -> str:
    try:
        datetime.fromisoformat(str(when))
    except ValueError:
        raise InputError(f"'{when}' is not a date. Write it like 2027-03-31, or 2027-03-31T09:00+01:00.") from None
    return str(when)


def cancel(before: Snapshot, number: int | None) -> None:
    with changing(before) as (now, log):
        found = now.round(number, "test", "rollout", *([] if number is None else ["past"]))
        if found.kind != "past" and (found.sent or found.pending < found.size):
            raise InputError(f"Round {found.number} has been sent, so it must stay in the ledger.")
        ledger.remove_round(now.workspace, now.stored.id, found.number)
        what = "Removed a past campaign" if found.kind == "past" else f"Cancelled round {found.number}"
        log(f"{what}: {found.size:,} customers")


def record(before: Snapshot, results: pd.DataFrame, number: int | None, skip_untested: bool) -> Changes:
    before.audience  # noqa: B018 - load it before taking the lock
    with changing(before) as (now, log):
        changes = find_changes(now, results, number, skip_untested)
        if len(changes.rows):
            ledger.set_outcomes(now.workspace, now.stored.id, changes.rows)
            undo = pack(changes.rows[["round", "row"]].assign(outcome=changes.rows["before"]))
            log(f"Recorded {changes.new:,} new results and {changes.corrected:,} corrections", undo)
    return changes
