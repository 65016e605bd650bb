"""Bringing a trial of one's own. It becomes a campaign, so it is read and checked as any past campaign is."""

from itertools import count
from pathlib import PurePath

import streamlit as st

from dashboard.panels.files import drafts
from dashboard.panels.files.mapping import mapped_file
from dashboard.widgets import ui, work
from engine import Campaign
from engine.benchmark.own import MIN_RESULTS, PREFIX

SLOT, JOB = "customers", "load trial"
PARAMETER = "trial"  # of the address: the campaign whose file is being read, so that a reload finds it
ABOUT = (
    "One row a customer: what was known of them beforehand, which offer they got at random or none, and what they "
    f"did. It needs {MIN_RESULTS} results. It is kept as a campaign, which you can delete on the Campaigns page."
)


def upload(expanded: bool) -> str | None:
    """The name of the data set, once, when its file has been loaded. While one is being read, the page ends here."""
    known = Campaign.all(ui.workspace())
    reading = next((one for one in known.values() if str(one.id) == st.query_params.get(PARAMETER)), None)
    if reading:
        drafts.applied(reading, JOB, SLOT)
    if reading and not drafts.kept(reading, SLOT):
        del st.query_params[PARAMETER]
        status = reading.status()
        if status.has_audience:
            return PREFIX + reading.name
        # Its file was removed on this page. An address alone must never delete a campaign.
        if st.session_state.get("trial shown") == reading.id and not status.preferences.drafts:
            reading.delete()
        st.rerun()
    with st.expander("Upload a trial of your own", expanded or bool(reading), icon=":material/upload:"), ui.errors():
        st.caption(ABOUT)
        if reading:
            st.session_state["trial shown"] = reading.id
            _confirm(reading)
        elif file := drafts.upload_box("trial", "Trial file"):
            stem = " ".join(PurePath(file.name).stem.split())[:40] or "Trial"
            name = next(name for n in count(1) if (name := f"{stem} {n}" if n > 1 else stem) not in known)
            reading = Campaign.create(ui.workspace(), name)
            st.query_params[PARAMETER] = str(reading.id)
            drafts.take(reading, SLOT, file)
    if reading:
        st.stop()
    return None


def _confirm(campaign: Campaign) -> None:
    if not (file := mapped_file(campaign, SLOT, SLOT, "Trial file")):
        return
    if not (complete := {"arm", "outcome"} <= set(file["roles"].values())):
        st.warning("Say which column holds the offer or hold-out, and which the result.")
    if st.button("Use this trial", type="primary", icon=":material/check:", disabled=not complete):
        work.start(campaign, JOB, "Loading", "engine.intake:load", customers=file)
        st.rerun()
