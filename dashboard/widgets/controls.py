"""Widgets that show a stored value and save a change at once, so that no input is lost and two tabs cannot clash."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from dashboard.widgets import ui
from engine.campaign import Campaign, Status, as_of, prefer
from engine.errors import InputError, StorageError

Widget = Callable[..., Any]
Save = Callable[[Any], Any]
UNDO: dict[str, Any] = {"icon": ":material/undo:", "type": "tertiary"}  # the look of every undo button


class Gone(InputError):
    """What a widget showed is no longer there, so neither is the widget. This shows at the top of the page."""


def bound(widget: Widget, label: str, stored: Any, save: Save, key: str = "", **options: Any) -> None:
    """A refusal by `save` shows under the widget, which springs back. `key` tells like labels on a page apart."""
    key = f"{st.session_state.page} {st.session_state.campaign} {key} {label}"

    def changed() -> None:
        st.session_state.edits += 1
        try:
            save(st.session_state[key])
        except (InputError, StorageError) as error:
            st.session_state["refusal" if isinstance(error, Gone) else f"{key} refusal"] = str(error)

    # A browser that is still loading the widget can miss the run that sets it, and would then report a blank as the
    # user's choice. So it is set until the user next edits something; after that it would undo what they are typing.
    edits = st.session_state.setdefault("edits", 0)
    if key not in st.session_state or st.session_state[key] != stored or st.session_state.get(f"{key} set") == edits:
        st.session_state.update({key: stored, f"{key} set": edits})
    widget(label, key=key, on_change=changed, **options)
    if refusal := st.session_state.pop(f"{key} refusal", None):
        st.error(ui.text(refusal))


def action(
    campaign: Campaign, shown: Status, label: str, do: Callable[[Campaign], object], key: str = "", **look: Any
) -> None:
    """A button that acts once, and only on the campaign as it was `shown`. `do` may give a sentence to confirm."""
    key = f"{label} {key} {shown.id} {shown.state.version}"

    def clicked() -> None:
        if st.session_state.get("acted") == key and campaign.status().state.version != shown.state.version:
            return  # the second half of a double click
        prefer(unchanged := as_of(campaign, shown))  # refuses now, in case `do` only starts a job
        said = do(unchanged)
        st.session_state.update(acted=key, confirmation=ui.text(said) if isinstance(said, str) else None)

    st.button(label, key, on_click=attempt, args=(clicked,), **look)


def confirmed(
    campaign: Campaign,
    shown: Status,
    label: str,
    question: str,
    answers: Mapping[str, Callable[[Campaign], object]],
    key: object = "",
    **look: Any,
) -> None:
    """A button that first asks its `question`, in a box that any change closes: a double click cannot act twice."""
    with st.popover(label, key=f"{label} {key} {shown.id} {shown.state.version}", **look):
        st.markdown(ui.text(question))
        for answer, do in answers.items():
            action(campaign, shown, answer, do, str(key))


def attempt(do: Callable[[], object]) -> None:
    """For a button's callback. A refusal shows at the top of the page, since the button may be gone by then."""
    try:
        do()
    except (InputError, StorageError) as error:
        st.session_state.refusal = str(error)


def setting(campaign: Campaign, widget: Widget, label: str, name: str, **options: Any) -> None:
    bound(widget, label, getattr(campaign.settings, name), lambda value: campaign.configure(**{name: value}), **options)
