"""An uploaded file that is not loaded yet. It is kept with the campaign, with its mapping, to survive a reload."""

import hashlib
import json
from typing import Any, NoReturn

import streamlit as st

from dashboard.widgets import ui, work
from engine import intake
from engine.campaign import Campaign

TYPES = ["csv", "tsv", "txt", "xlsx", "xls", "parquet", "gz", "zip"]


def kept(campaign: Campaign, slot: str) -> dict[str, Any] | None:
    return campaign.status().preferences.drafts.get(slot)


def draft(campaign: Campaign, slot: str, label: str) -> dict[str, Any] | None:
    """The fields of an `intake.File`, or an upload box until there is one. It names a staged upload, never a path."""
    if file := kept(campaign, slot):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f":material/description: **{ui.text(file['name'])}**", width="content")
            st.button("Remove", key=f"remove {slot}", type="tertiary", on_click=discard, args=(campaign, slot))
        return file
    if upload := upload_box(slot, label):
        take(campaign, slot, upload)
    return None


def upload_box(slot: str, label: str) -> Any:
    """A file, once. Streamlit remembers a box's, so each upload needs a new box or a removed file would come back."""
    taken = st.session_state.setdefault("uploads taken", {})
    upload = st.file_uploader(label, TYPES, key=f"upload {slot} {taken.get(slot)}", label_visibility="collapsed")
    if upload is not None:
        taken[slot] = upload.file_id
    return upload


def take(campaign: Campaign, slot: str, upload: Any) -> NoReturn:
    staged = intake.stage(campaign, upload.getbuffer())
    save(campaign, slot, {"upload": staged, "name": upload.name, "id": upload.file_id})
    st.rerun()


def save(campaign: Campaign, slot: str, file: dict[str, Any] | None) -> None:
    others = {name: draft for name, draft in campaign.status().preferences.drafts.items() if name != slot}
    campaign.prefer(drafts=others | ({slot: file} if file else {}))


def discard(campaign: Campaign, slot: str) -> None:
    save(campaign, slot, None)


def ask(campaign: Campaign, title: str, verb: str, version: object, **arguments: Any) -> Any:
    """What a verb that changes nothing returns, once a worker has run it. Until then None, and the page goes on."""
    key = verb + hashlib.sha256(json.dumps([version, arguments], sort_keys=True).encode()).hexdigest()[:16]
    return work.result(campaign, key, title, f"engine.intake:{verb}", block=False, **arguments)


def applied(campaign: Campaign, key: str, slot: str) -> dict[str, Any] | None:
    """Follow the job that applies an upload. Once it is done the draft goes, and this gives its result."""
    job = work.ended(campaign, key)
    if job is None or job.state != "done":
        return None
    discard(campaign, slot)
    return job.result
