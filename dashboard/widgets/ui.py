"""What every page needs: the open campaign, safe text, errors, figures and the next step."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import pandas as pd
import streamlit as st

from dashboard.serving import visitors
from engine import Workspace
from engine.campaign import Campaign
from engine.errors import InputError, StorageError

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

Item = TypeVar("Item")

# Streamlit makes links, icons and arrows of these even when they are escaped; an invisible joiner breaks them up.
ACTIVE = re.compile(r"(?<=:)(?=[^\s\d])|(?<=@)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", re.IGNORECASE)
SIGN = re.compile(r"(?<=[+−])(?=[$£€])")  # a line must not end between a sign and its amount


def text(value: object) -> str:
    """Users' text for anything that renders Markdown: labels, alerts, captions, metrics, options."""
    joined = SIGN.sub("\u2060", ACTIVE.sub("\u2060", " ".join(str(value).split())))
    return re.sub(r"[!-$&-+\--/:-@\[-`{-~]", r"\\\g<0>", joined)


def file_name(campaign: Campaign, what: str, extension: str) -> str:
    return "-".join(re.findall(r"\w+", f"{campaign.name[:40]} {what}".lower())) + f".{extension}"


def workspace() -> Workspace:
    return visitors.workspace()


def campaign(needs_audience: bool = True) -> Campaign:
    """The open campaign. It never computes in the page's process: ask `work.computed` for anything slow."""
    if st.session_state.get("campaign") is None:
        empty("No campaign is open. Create one, or try the example.", "campaigns", "Go to Campaigns")
    current = Campaign(workspace(), st.session_state.campaign, compute=False)
    if needs_audience and not current.status().has_audience:
        empty("This campaign has no customers yet. Upload them first.", "data", "Upload customers")
    return current


def go(page: str) -> NoReturn:
    st.switch_page(f"views/{page}.py")


def next_step(page: str, label: str, primary: bool = True) -> None:
    if st.button(
        label, type="primary" if primary else "secondary", icon=":material/arrow_forward:", icon_position="right"
    ):
        go(page)


def empty(message: str, page: str, label: str) -> NoReturn:
    """End a page that has nothing to show yet, saying what to do."""
    st.info(message)
    next_step(page, label)
    st.stop()


def announce(message: str) -> NoReturn:
    """Say that a change was made, and draw the page afresh: what is above was drawn before it."""
    st.session_state.confirmation = message
    st.rerun()


@contextmanager
def errors() -> Iterator[None]:
    """Show a refusal in place, and carry on with the page."""
    try:
        yield
    except (InputError, StorageError) as error:
        st.error(text(error))


def section(label: str, needed: bool, **options: Any) -> Any:
    """An expander that opens once it is `needed`, and then never folds away while someone is working in it."""
    key = f"{label} {st.session_state.campaign} needed"
    st.session_state[key] = needed or st.session_state.get(key, False)
    return st.expander(label, expanded=st.session_state[key], **options)


def on_demand(label: str, needed: bool = False) -> Any:
    """A section to fill only while it is `.open`, so that its content does not slow every change on the page."""
    return section(label, needed, key=f"{label} {st.session_state.page} {st.session_state.campaign}", on_change="rerun")


def paged(items: Sequence[Item], size: int) -> Sequence[Item]:
    """Those on the chosen page, where there are more than `size`."""
    page = st.pagination(-(-len(items) // size)) if len(items) > size else 1
    return items[(page - 1) * size : page * size]


def cards(*figures: tuple[str, str, str]) -> None:
    """A row of equal cards, each a label, a figure and a note under it, as plain text."""
    for column, (label, value, note) in zip(st.columns(len(figures), border=True), figures, strict=True):
        with column.container(gap=None):
            st.metric(text(label), text(value))
            st.caption(text(note))


def table(frame: pd.DataFrame) -> None:
    """A small table of text. Cells wrap, and users' text stays text."""
    st.table(frame.map(text).rename(columns=text), hide_index=True, border="horizontal")


def chart(figure: "Figure", description: str) -> None:
    st.plotly_chart(figure, config={"displayModeBar": False}, alt=description)
