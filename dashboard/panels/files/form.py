"""A file's mapping while the user edits it. Each change is saved with the draft at once."""

from dataclasses import dataclass
from typing import Any

from dashboard.panels.files import drafts
from dashboard.widgets import controls
from engine.campaign import Campaign

RESULTS = "new orders"  # the slot of orders that follow a send


@dataclass
class Form:
    campaign: Campaign
    purpose: str
    slot: str
    draft: dict[str, Any]
    seen: dict[str, Any]  # what `intake.inspect` found

    def __post_init__(self) -> None:
        self.columns = {column["name"]: column for column in self.seen["columns"]}
        self.roles = self.draft.get("roles") or {name: column["role"] for name, column in self.columns.items()}
        self.choices = self.seen["choices"] | self.draft
        self.is_history = self.purpose == "orders" and self.slot != RESULTS
        # An order file's e-mails and consent matter only when the audience is made from it.
        self.describes_customers = self.purpose != "orders" or (
            self.is_history and not drafts.kept(self.campaign, self.beside("customers"))
        )
        self.key = f"{self.draft['id']} {self.draft.get('sheet')} {self.draft.get('encoding')}"

    def beside(self, purpose: str) -> str:
        """The slot for another kind of file on the same page."""
        return self.slot.replace(self.purpose, purpose)

    def holder(self, role: str) -> str | None:
        return next((name for name, its in self.roles.items() if its == role), None)

    def change(self, **fields: Any) -> None:
        self.draft |= {"roles": self.roles} | fields
        drafts.save(self.campaign, self.slot, self.draft)

    def bound(self, widget: controls.Widget, label: str, name: str, value: Any, **options: Any) -> None:
        """A widget for one of the draft's fields."""
        controls.bound(widget, label, value, lambda new: self.change(**{name: new}), self.key, **options)
