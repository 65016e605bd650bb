"""Editing the lists of a design, such as its offers or conditions, one row an entry."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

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
        entries = list(getattr(self.campaign.status().design, self.part))
        if self.place >= len(entries) or _name(entry := entries[self.place]) != _name(self.value):
            raise controls.Gone(GONE)
        entries[self.place] = entry._replace(**fields) if isinstance(entry, Condition) else replace(entry, **fields)
        self.campaign.configure(**{self.part: entries})

    def saver(self, field: str) -> Callable[[Any], None]:
        return lambda value: self.change(**{field: value})

    def remove_button(self) -> None:
        others = [entry for place, entry in enumerate(getattr(self.shown.design, self.part)) if place != self.place]
        look: dict[str, Any] = {"key": self.key, "type": "tertiary", "icon": ":material/close:"}
        controls.action(self.campaign, self.shown, "Remove", lambda it: it.configure(**{self.part: others}), **look)


def entries(campaign: Campaign, shown: Status, part: str) -> list[Entry]:
    return [Entry(campaign, shown, part, place) for place in range(len(getattr(shown.design, part)))]


def _name(entry: Any) -> str:
    return entry.column if isinstance(entry, Condition) else entry.name
