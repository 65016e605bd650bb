"""Editing the lists of a design, such as its offers or conditions, one row an entry."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from dashboard.widgets import controls
from engine.campaign import Campaign, Status
from engine.design.who import Condition

GONE = "This was changed in another tab, so nothing was saved. Here is how it stands now."


@dataclass(frozen=True)
class Entry:
    """The entry at `place` in the design's list `part`, as the page showed it."""

    campaign: Campaign
    shown: Status
    part: str
    place: int

    @property
    def value(self) -> Any:
        return getattr(self.shown.design, self.part)[self.place]

    @property
    def key(self) -> str:
        return f"{self.part} {self.place} {_name(self.value)}"

    def change(self, **fields: Any) -> None:
        """Only these fields change, so that what another tab did to the others stays."""
        if (entries := self._current()) is None:
            raise controls.Gone(GONE)
        entry = entries[self.place]
        entries[self.place] = entry._replace(**fields) if isinstance(entry, Condition) else replace(entry, **fields)
        self.campaign.configure(**{self.part: entries})

    def saver(self, field: str) -> Callable[[Any], None]:
        return lambda value: self.change(**{field: value})

    def remove_button(self) -> None:
        def remove() -> None:
            if (entries := self._current()) is not None:
                self.campaign.configure(**{self.part: entries[: self.place] + entries[self.place + 1 :]})

        _button("Remove", "close", f"{self.shown.id} {self.key}", remove)

    def _current(self) -> list[Any] | None:
        """The list as it is now, if this entry is still in its place."""
        entries = list(getattr(self.campaign.status().design, self.part))
        return entries if self.place < len(entries) and _name(entries[self.place]) == _name(self.value) else None


def add_button(campaign: Campaign, shown: Status, part: str, label: str, make: Callable[[Any], Any]) -> None:
    """`make` gives the new entry from the list as it is at the click, which may have just saved a field."""
    length = len(getattr(shown.design, part))

    def add() -> None:
        if len(entries := getattr(campaign.status().design, part)) == length:  # once, under a double click too
            campaign.configure(**{part: [*entries, make(entries)]})

    _button(label, "add", f"{shown.id} {part} {length}", add)


def entries(campaign: Campaign, shown: Status, part: str) -> list[Entry]:
    return [Entry(campaign, shown, part, place) for place in range(len(getattr(shown.design, part)))]


def _button(label: str, icon: str, key: str, do: Callable[[], None]) -> None:
    look: dict[str, Any] = {"type": "tertiary", "icon": f":material/{icon}:"}
    st.button(label, f"{label} {key}", on_click=controls.attempt, args=(do,), **look)


def _name(entry: Any) -> str:
    return entry.column if isinstance(entry, Condition) else entry.name
