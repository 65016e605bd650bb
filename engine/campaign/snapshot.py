"""A campaign at one moment. Its large parts are read only when asked for."""

from functools import cached_property

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.matching import listed
from engine.design.money import Money
from engine.errors import InputError
from engine.models.base import Labels
from engine.store import campaigns, ledger
from engine.store.audiences import PARTS, load_audience
from engine.store.campaigns import Round
from engine.store.files import count_rows, load_table
from engine.store.workspace import Workspace


def excluded(audience: Audience, exclusions: pd.DataFrame | None) -> np.ndarray:
    """Who is on a do-not-contact list of `column` ("" for the id) and `value`."""
    found = np.zeros(len(audience), bool)
    if exclusions is not None:
        # E-mails are looked for in other columns than ids are, so one kind must not outvote the other.
        for (column, _), values in exclusions.groupby(["column", exclusions["value"].str.contains("@")])["value"]:
            found |= listed(audience, values, column or None)
    return found


class Snapshot:
    def __init__(self, workspace: Workspace, campaign: int) -> None:
        self.workspace, self.stored = workspace, campaigns.load(workspace, campaign)
        rounds, settings = self.stored.rounds, self.stored.settings
        self.experiments = [r for r in rounds if r.kind != "rollout"]  # what the model learns from
        last_test = max([0, *(r.number for r in self.experiments)])
        self.rollouts_before_a_test = [r for r in rounds if r.kind == "rollout" and r.number < last_test]
        self.rolling_out = any(r.kind == "rollout" and r.pending == r.size for r in rounds)  # with no result yet
        sizes = [r.size for r in rounds if r.kind == "test"]
        self.budget_left = max(0, settings.budget - sum(sizes))
        self.rounds_left = max(0, settings.rounds - len(sizes))
        self.next_size = -(-self.budget_left // self.rounds_left) if self.rounds_left else 0
        self.next_number = max([0, *(r.number for r in rounds)]) + 1
        self.results = sum(r.size - r.pending for r in self.experiments)
        self.has_audience = "ids" in self.stored.tables

    @property
    def audience_files(self) -> dict[str, str]:
        if not self.has_audience:
            raise InputError("This campaign has no customers yet. Add a customer or order file first.")
        return {part: self.stored.tables[part] for part in PARTS}

    @property
    def customers(self) -> int:
        return count_rows(self.stored.folder, self.audience_files["ids"])

    @property
    def money(self) -> Money:
        return Money(**self.stored.notes.get("money", {}))

    @cached_property
    def audience(self) -> Audience:
        return load_audience(self.stored.folder, self.audience_files)

    def table(self, name: str) -> pd.DataFrame | None:
        return load_table(self.stored.folder, self.stored.tables[name]) if name in self.stored.tables else None

    @cached_property
    def contactable(self) -> np.ndarray:
        """Consent, less the exclusion lists."""
        return self.audience.contactable & ~excluded(self.audience, self.table("exclusions"))

    def read_rounds(self, rounds: list[Round]) -> pd.DataFrame:
        with self.workspace.read():
            current = campaigns.load(self.workspace, self.stored.id).rounds
            if not all(r in current for r in rounds):
                raise InputError("The campaign changed just as this started. Try again.")
            return ledger.read(self.workspace, self.stored.id, [r.number for r in rounds])

    @cached_property
    def tested(self) -> pd.DataFrame:
        """The ledger without roll-outs."""
        return self.read_rounds(self.experiments)

    @cached_property
    def ledger(self) -> pd.DataFrame:
        rollouts = self.read_rounds([r for r in self.stored.rounds if r.kind == "rollout"])
        return pd.concat([self.tested, rollouts]).sort_values("round", kind="stable", ignore_index=True)

    @cached_property
    def labels(self) -> Labels:
        return Labels.from_frame(self.tested)

    def round(self, number: int | None, *kinds: str) -> Round:
        """The round with this number, or the latest, among these kinds."""
        found = [r for r in self.stored.rounds if r.kind in kinds and number in (None, r.number)]
        if not found:
            raise InputError("No batch has been committed yet." if number is None else f"There is no round {number}.")
        return found[-1]

    def require_results(self) -> None:
        if not self.results:
            raise InputError("There are no results yet. Record a batch's results, or add a past campaign.")
