"""Take in a do-not-contact list, or take the latest back."""

import streamlit as st

from dashboard.panels.files import drafts
from dashboard.panels.files.mapping import mapped_file
from dashboard.widgets import ui, work
from dashboard.wording.formats import count
from engine.campaign import Campaign


def exclusions_upload(campaign: Campaign) -> None:
    if done := drafts.applied(campaign, "exclude", "new exclusions"):
        ui.confirm(f"{count(done['matched'], 'customer')} will not be contacted, of {count(done['listed'])} listed.")
    if file := mapped_file(campaign, "exclusions", "new exclusions", "Do-not-contact list"):
        if st.button("Never contact them", type="primary", icon=":material/block:"):
            work.start(campaign, "exclude", "Excluding", "engine.intake:exclude", file=file)
            st.rerun()
    elif added := [entries.size for entries in campaign.status().state.exclusions]:
        with st.container(horizontal=True, vertical_alignment="center"), ui.errors():
            st.markdown(f"Listed so far: **{count(sum(added))}**.", width="content")
            with st.popover("Undo the last list", icon=":material/undo:", type="tertiary", key=f"undo {added}"):
                st.markdown(f"Only if it was the wrong file: the {count(added[-1])} it added may be contacted again.")
                if st.button("It was the wrong file: undo it", key=f"confirm undo {added}"):
                    campaign.undo_exclusion()
                    ui.confirm("The last list was undone.")
