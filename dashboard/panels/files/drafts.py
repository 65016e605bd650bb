"""An uploaded file that is not loaded yet. It is kept with the campaign, with its mapping, to survive a reload."""

import hashlib
import json
import secrets
from typing import Any, NamedTuple, NoReturn

import streamlit as st

from dashboard.panels.files.tables import pick_table
from dashboard.widgets import ui, work
from engine import intake
from engine.campaign import Campaign, Status, prefer

TYPES = ["csv", "tsv", "txt", "xlsx", "xls", "parquet", "gz", "zip"]


class Upload(NamedTuple):
    name: str
    id: str
    data: memoryview | None  # None for a database table, whose name is its address


def kept(campaign: Campaign, slot: str) -> dict[str, Any] | None:
    return campaign.status().preferences.drafts.get(slot)


def draft(campaign: Campaign, slot: str, label: str) -> dict[str, Any] | None:
    """The fields of an `intake.File`, or an upload box until there is one. It never names a path."""
    if file := kept(campaign, slot):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/description: **{ui.text(file['name'])}**", width="content")
            look: dict[str, Any] = {"type": "tertiary", "icon": ":material/close:"}
            st.button("Remove", key=f"remove {slot}", on_click=discard, args=(campaign, slot), **look)
        return file
    if upload := upload_box(slot, label):
        take(campaign, slot, upload)
    return None


def upload_box(slot: str, label: str) -> Upload | None:
    """A file or a table, once."""
    # Streamlit remembers a box's file, so each upload needs a new box or a removed file would come back.
    taken = st.session_state.setdefault("uploads taken", {})
    key = f"upload {slot} {taken.get(slot)}"
    if file := st.file_uploader(label, TYPES, key=key, label_visibility="collapsed"):
        upload = Upload(file.name, file.file_id, file.getbuffer())
    elif table := pick_table(f"{key} database"):
        upload = Upload(table, secrets.token_hex(8), None)
    else:
        return None
    taken[slot] = upload.id
    return upload


def take(campaign: Campaign, slot: str, upload: Upload) -> NoReturn:
    token = upload.name if upload.data is None else intake.stage(campaign, upload.data)
    save(campaign, slot, {"upload": token, "name": upload.name, "id": upload.id})
    st.rerun()


def save(campaign: Campaign, slot: str, file: dict[str, Any] | None) -> None:
    others = {name: draft for name, draft in campaign.status().preferences.drafts.items() if name != slot}
    prefer(campaign, drafts=others | ({slot: file} if file else {}))


def discard(campaign: Campaign, slot: str) -> None:
    save(campaign, slot, None)


def version(now: Status) -> object:
    """Changes when the campaign does, or a do-not-contact list that holds for it."""
    return now.state.version, [one.key for one in now.do_not_contact]


def ask(campaign: Campaign, title: str, verb: str, as_of: object, **arguments: Any) -> Any:
    """What a verb that changes nothing returns, once a worker has run it. Until then None, and the page goes on."""
    asked = json.dumps([as_of, arguments], sort_keys=True)
    # A table has the same name each time that it is picked, whatever it holds by then.
    files = campaign.status().preferences.drafts.values()
    picks = [file["id"] for file in files if json.dumps(file["upload"]) in asked]
    key = verb + hashlib.sha256(f"{asked} {sorted(picks)}".encode()).hexdigest()[:16]
    return work.result(campaign, key, title, f"engine.intake:{verb}", block=False, **arguments)


def applied(campaign: Campaign, key: str, slot: str) -> dict[str, Any] | None:
    """Follow the job that applies an upload. Once it is done the draft goes, and this gives its result."""
    job = work.ended(campaign, key)
    if job is None or job.state != "done":
        return None
    discard(campaign, slot)
    return job.result
