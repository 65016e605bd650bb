"""Take in a do-not-contact list after a preview, and take a wrong one back."""

from typing import Any

import streamlit as st

from dashboard.panels.files import drafts
from dashboard.panels.files.mapping import mapped_file
from dashboard.widgets import controls, ui, work
from dashboard.wording.customers import exclusion_lines
from dashboard.wording.formats import count, sentence
from engine.campaign import Campaign, Status

SLOT, SHOWN = "new exclusions", 10
WHO = {True: "Everyone in this file", False: "Only those it marks as saying no"}


def exclusions_upload(campaign: Campaign) -> None:
    if done := drafts.applied(campaign, "exclude", SLOT):
        ui.announce(f"{count(done['matched'], 'customer')} will not be contacted, of {count(done['listed'])} listed.")
    now = campaign.status()
    if file := mapped_file(campaign, "exclusions", SLOT, "Do-not-contact list"):
        _preview(campaign, now, file)
    elif not drafts.kept(campaign, SLOT):
        _lists(campaign, now)


def _preview(campaign: Campaign, now: Status, file: dict[str, Any]) -> None:
    def ask(everyone: bool) -> Any:
        arguments = {"file": file, "everyone": everyone, "preview": True}
        return drafts.ask(campaign, "Checking the list", "exclude", drafts.version(now), **arguments)

    everyone, seen = True, ask(True)
    if seen and 0 < seen["agreeing"] < seen["listed"]:
        st.warning(f"This file marks {count(seen['agreeing'])} of its {count(seen['listed'])} as still subscribed.")
        key = f"{file['upload']} everyone"
        everyone = st.radio("Never contact", WHO, format_func=WHO.__getitem__, key=key, persist_state="session")
        seen = ask(everyone)
    elif seen and seen["agreeing"]:
        st.warning("This file marks everyone in it as subscribed. Go on only if it is a list of people not to contact.")
    if not seen:
        return
    lead, *rest = map(ui.text, exclusion_lines(seen, preview=True))
    st.markdown(f"**{lead}** {' '.join(rest)}")

    def start(campaign: Campaign) -> None:
        work.start(campaign, "exclude", "Excluding", "engine.intake:exclude", file=file, everyone=everyone)

    controls.action(campaign, now, "Never contact them", start, type="primary", icon=":material/block:")


def _lists(campaign: Campaign, now: Status) -> None:
    """Newest first."""
    lists = now.do_not_contact[::-1]
    for place, one in enumerate(lists):
        if place == SHOWN and not st.toggle(f"Show all {len(lists)} lists"):
            break

        def undo(campaign: Campaign, key: str = one.key) -> str:
            return f"Took back {campaign.undo_exclusion(key)}."

        with st.container(horizontal=True, vertical_alignment="center"):
            origin = ", from another campaign" if one.inherited else ""
            st.markdown(f":material/block: {ui.text(sentence(str(one)))}{origin}", width="stretch")
            where = " in every campaign" if one.shared else ""
            question = f"This lifts {one}{where}. Whoever is on no other list may be contacted again."
            answers = {"It was the wrong file: undo it": undo}
            controls.confirmed(campaign, now, "Undo", question, answers, f"{place} {one.key}", **controls.UNDO)
