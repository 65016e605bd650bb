"""A round's lists, each written exactly once wherever the process is killed.

A sending tool may take a list away as soon as it appears, so a list's absence does not show that it is still to write.
A table is therefore written in one transaction with a receipt. A file is first prepared under a hidden name, and
renamed: while that hidden file is there, the list has not gone out.
"""

import shutil
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from engine.campaign import Campaign, snapshot_of
from engine.campaign.snapshot import Snapshot
from engine.intake.layouts import LaidOut, check_lists, lay_out
from engine.intake.lists import save_list
from engine.store.files import sync_folder
from engine.store.routine import Delivery, Routine
from engine.tables.databases import address_of

ROUND = "{round}"  # in a destination: the round's number


def check(campaign: Campaign, routine: Routine, number: int) -> None:
    send, holdout = (place and place.replace(ROUND, str(number)) for place in (routine.send, routine.holdout))
    check_lists(campaign, send, holdout, routine.column, routine.header)


def owe(campaign: Campaign, number: int) -> None:
    """In the transaction that commits the round."""
    _note(campaign, Delivery(snapshot_of(campaign).round(number, "test", "rollout").id))


def deliver(campaign: Campaign) -> tuple[int, dict[str, int]] | None:
    """Write what is owed, with the latest opt-outs applied. Gives the round, and the customers written by place."""
    now = snapshot_of(campaign)
    routine, delivery = now.state.routine, now.state.routine.delivery
    round = next((r for r in now.sends if delivery and r.id == delivery.round), None)
    if delivery is None or round is None or round.sent:  # someone has cancelled it, or sent it by hand
        if delivery:
            _note(campaign, None)
        return None
    check(campaign, routine, round.number)
    lists, receipt = _lists(campaign, routine, round.number), _receipt(now, round.id)
    if not delivery.prepared:
        for place in (place for place in lists if not address_of(place)):
            _hidden(place, receipt).touch()
            sync_folder(place.parent)
        _note(campaign, replace(delivery, prepared=True))
    written = {str(place): len(one.table) for place, one in lists.items() if _write_once(one, place, receipt)}
    with campaign.workspace.write():
        campaign.mark_sent(round.number, datetime.now(UTC).isoformat(timespec="seconds"))
        _note(campaign, None)
    return round.number, written


def _lists(campaign: Campaign, routine: Routine, number: int) -> dict[Path, LaidOut]:
    """The hold-out comes first, so that it is in place as a suppression list before anything is sent."""
    lists: dict[Path, LaidOut] = {}
    for place, make in ((routine.holdout, campaign.holdout_list), (routine.send, campaign.send_list)):
        if place:
            lists |= lay_out(campaign, make(number), place.replace(ROUND, str(number)), routine.column, routine.header)
    return lists


def _write_once(listed: LaidOut, place: Path, receipt: str) -> bool:
    if address := address_of(place):
        from engine.tables.databases.writing import write_table

        return write_table(listed.table, address, receipt)
    if not (hidden := _hidden(place, receipt)).exists():
        return False
    with suppress(FileNotFoundError):
        shutil.copymode(place, hidden)  # a list that only its owner could read stays so
    save_list(listed.table, hidden, place.suffix)
    hidden.replace(place)
    sync_folder(place.parent)
    return True


def _receipt(now: Snapshot, round: int) -> str:
    return f"{now.folder.name}-{round}"


def _hidden(place: Path, receipt: str) -> Path:
    """Without the list's ending, so that a tool that watches for such files leaves it alone."""
    return place.with_name(f".{place.name}.{receipt}")


def _note(campaign: Campaign, delivery: Delivery | None) -> None:
    with snapshot_of(campaign).locked() as now:
        now.save(None, routine=replace(now.state.routine, delivery=delivery))
