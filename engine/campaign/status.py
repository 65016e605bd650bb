"""Where a campaign stands at one moment. It is quick to read, and all that front ends see of the store."""

import pandas as pd

from engine.errors import InputError
from engine.store import audiences, campaigns, do_not_contact
from engine.store.files import count_rows
from engine.store.state import ExclusionList, Round
from engine.store.workspace import Workspace


class Status:
    def __init__(self, workspace: Workspace, campaign: int) -> None:
        with workspace.read() as db:
            stored, self._shared = campaigns.load(workspace, campaign), do_not_contact.lists(db)
        self._stored = stored
        self.id, self.name, self.state = stored.id, stored.name, stored.state
        self.design, self.rounds, self.preferences = stored.state.design, stored.state.rounds, stored.state.preferences
        self.tests, self.past, self.rollouts = (
            [r for r in self.rounds if r.kind == k] for k in ("test", "past", "rollout")
        )
        self.sends = [r for r in self.rounds if r.kind != "past"]
        self.experiments = [*self.past, *self.tests]  # what the estimates rest on
        settings = self.design.settings
        self.budget_left = max(0, settings.budget - sum(r.spent for r in self.tests))
        self.rounds_left = max(0, settings.rounds - len(self.tests))
        self.next_size = -(-self.budget_left // self.rounds_left) if self.rounds_left else 0  # if enough are left
        self.next_number = max([0, *(r.number for r in self.rounds)]) + 1
        self.results = sum(r.recorded for r in self.experiments)
        self.pending = sum(r.pending for r in self.rounds)
        self.rolling_out = any(r.waiting for r in self.rollouts)
        self.offers_sent = max([0, *(len(r.sizes) - 1 for r in self.rounds)])  # the first so many are in the ledger
        self.has_audience = bool(self.state.audience)

    @property
    def audience_files(self) -> dict[str, str]:
        if not self.has_audience:
            raise InputError("This campaign has no customers yet. Add a customer or order file first.")
        return self.state.audience

    @property
    def customers(self) -> int:
        return count_rows(self._stored.folder, self.audience_files["ids"])

    @property
    def products(self) -> int:
        return count_rows(self._stored.folder, self.audience_files["products"])

    def columns(self, part: str | None = None) -> list[str]:
        """The customers' columns, features first; or only the "features", or the "details" that no model sees."""
        parts = audiences.column_parts(self._stored.folder, self.audience_files)
        return [name for name in parts if part in (None, parts[name])]

    def column(self, name: str) -> pd.Series:
        return audiences.load_column(self._stored.folder, self.audience_files, name)

    def round(self, number: int | None, *kinds: str) -> Round:
        """The round with this number, or the latest, among these kinds."""
        found = [r for r in self.rounds if r.kind in kinds and number in (None, r.number)]
        if not found:
            raise InputError("No batch has been committed yet." if number is None else f"There is no round {number}.")
        return found[-1]

    @property
    def do_not_contact(self) -> list[ExclusionList]:
        """Every list that holds for this campaign: the workspace's others, and then its own."""
        own = [one for one in self.state.exclusions if one.shared in (None, *(shared.key for shared in self._shared))]
        others = (shared for shared in self._shared if shared.key not in [one.shared for one in own])
        return [*(ExclusionList("", one.size, one.name, one.key, inherited=True) for one in others), *own]

    @property
    def refresh_to_undo(self) -> str | None:
        """What `undo_refresh` would take back. Nothing, once a round rests on it."""
        last = self.state.replaced
        return last.what if last and all(round.id in last.rounds for round in self.rounds) else None

    @property
    def undoable(self) -> str | None:
        """What `undo` would take back."""
        return self.state.recordings[-1].what if self.state.recordings else None
