"""A campaign at one moment, for the engine: its large parts on demand, its cached results, and the way to change it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine.campaign.status import Status
from engine.data.audience import Audience
from engine.data.eligibility import meets
from engine.data.matching import listed
from engine.design.who import Condition
from engine.errors import InputError, NotComputed
from engine.store import cache, campaigns, do_not_contact, ledger
from engine.store.audiences import MODEL_PARTS, load_audience
from engine.store.files import load_table
from engine.store.state import ExclusionList, Round
from engine.store.workspace import Workspace

OUTDATED = "This campaign has changed since the page was drawn, so nothing was done. Look at it again first."
OVERTAKEN = "Someone changed this campaign at the same moment, so nothing was saved. Try again."


def excluded(audience: Audience, lists: Iterable[pd.DataFrame]) -> np.ndarray:
    """Who is on any of these do-not-contact lists of `column` ("" for the id) and `value`."""
    found, lists = np.zeros(len(audience), bool), list(lists)
    for column, values in pd.concat(lists).groupby("column")["value"] if lists else ():
        found |= listed(audience, values, column or None)
    return found


class Snapshot(Status):
    """With `compute=False`, a slow result that is not cached raises `NotComputed` instead of taking its time.

    With `seen`, it can be changed only while the campaign still has that version.
    """

    def __init__(self, workspace: Workspace, campaign: int, compute: bool = True, seen: int | None = None) -> None:
        super().__init__(workspace, campaign)
        self.workspace, self.folder, self.compute, self.seen = workspace, self._stored.folder, compute, seen
        self.seed = self.design.settings.seed + (self.state.salt << 32)
        self._arms: dict[int, pd.DataFrame] = {}

    @cached_property
    def audience(self) -> Audience:
        return load_audience(self.folder, self.audience_files)

    @cached_property
    def customer_ids(self) -> pd.Index:
        """The audience's ids, without loading the rest of it."""
        return pd.Index(self.table(self.audience_files["ids"])["value"], dtype=str).rename(None)

    @property
    def model_files(self) -> tuple[str, ...]:
        """The names of all that a model sees of today's customers."""
        return tuple(self.audience_files[part] for part in MODEL_PARTS)

    def table(self, name: str) -> pd.DataFrame:
        return load_table(self.folder, name)

    def entries(self, one: ExclusionList) -> list[pd.DataFrame]:
        """A do-not-contact list's own table, and its addresses."""
        own = [self.table(one.table)] if one.table else []
        if one.shared is None:
            return own
        with self.workspace.read() as db:
            return [*own, pd.DataFrame({"column": "", "value": do_not_contact.addresses(db, one.shared)})]

    @property
    def exclusions(self) -> list[pd.DataFrame]:
        return [part for one in self.do_not_contact for part in self.entries(one)]

    @property
    def contact_inputs(self) -> Any:
        """Names all that `contactable` depends on."""
        return self.audience_files, [one.table for one in self.state.exclusions], self._shared

    @cached_property
    def contactable(self) -> np.ndarray:
        """Consent, less the do-not-contact lists."""

        def compute() -> np.ndarray:
            return self.audience.contactable & ~excluded(self.audience, self.exclusions)

        return self.cached("contactable", 1, self.contact_inputs, compute, quick=True)

    @property
    def opted_out(self) -> np.ndarray:
        """Who has said no, or bounced. Someone who is only missing from a newer file has not."""

        def compute() -> np.ndarray:
            return self.audience.people.refused[: self.customers] | excluded(self.audience, self.exclusions)

        return self.cached("opted out", 1, self.contact_inputs, compute, quick=True)

    def meeting(self, conditions: Iterable[Condition]) -> np.ndarray:
        return meets(conditions, self.columns(), self.column, self.customers)

    @property
    def population_inputs(self) -> Any:
        return self.contact_inputs, self.design.who

    @cached_property
    def population(self) -> np.ndarray:
        """Who is eligible today, and may be contacted."""
        return self.contactable & self.meeting(self.design.who)

    def arms(self, round: Round) -> pd.DataFrame:
        """The round's table, as `engine.store.ledger` describes it, with `treated` and `probability`."""
        if round.id not in self._arms:
            self._arms[round.id] = ledger.load_arms(self.folder, round.arms, len(self.design.offers))
        return self._arms[round.id]

    def values(self, round: Round, outcome: str | None = None) -> np.ndarray:
        """An outcome, the main one by default, for each row of the round's arms. NaN where it is not known."""
        measured = round.results.get(outcome or round.main or "")
        return ledger.load_values(self.folder, measured.table) if measured else np.full(round.size, np.nan)

    def ids(self, round: Round) -> pd.Index:
        arms = self.arms(round)
        return pd.Index(arms["customer_id"]) if "customer_id" in arms else self.audience.ids[arms["row"]]

    def among(self, rounds: Iterable[Round], where: Callable[[Round], Any] = lambda _: slice(None)) -> np.ndarray:
        """Which of today's customers are in these batches or roll-outs, or in the part of each that `where` marks."""
        found = np.zeros(self.customers, bool)
        for round in rounds:
            found[self.arms(round)["row"].to_numpy()[where(round)]] = True
        return found

    @cached_property
    def offered(self) -> np.ndarray:
        """Who has had an offer in this campaign, or was held out of a roll-out in order to measure it."""
        return self.among(self.tests, lambda r: self.arms(r)["treated"].to_numpy()) | self.among(self.rollouts)

    @cached_property
    def awaiting(self) -> np.ndarray:
        """Whose result is pending. Another message would spoil it."""
        return self.among([r for r in self.sends if r.pending], lambda r: np.isnan(self.values(r)))

    @cached_property
    def used(self) -> np.ndarray:
        """Who cannot be drawn again. A hold-out of everyone uses nobody up, and neither does a past campaign."""
        return self.offered | self.among(r for r in self.tests if r.holdout == "paired")

    def require_results(self) -> None:
        if not self.results:
            raise InputError("There are no results yet. Record a batch's results, or add a past campaign.")

    def cached(self, step: str, version: int, inputs: Any, compute: Callable[[], Any], quick: bool = False) -> Any:
        """`inputs` name all that the result depends on. Raise `version` when the same inputs give another result.

        A `quick` one is computed even for a caller that does not wait.
        """
        key = cache.key(self.id, step, version, inputs)
        value = cache.get(self.workspace, key)
        if value is None:
            if not (self.compute or quick):
                raise NotComputed(key)
            value = compute()
            cache.put(self.workspace, key, value, self.id)
        return value

    @contextmanager
    def locked(self) -> Iterator["Snapshot"]:
        """Hold the write lock, and give the campaign as it is now. Do slow work first, and check it still applies."""
        with self.workspace.write():
            now = Snapshot(self.workspace, self.id, self.compute)
            if self.seen not in (None, now.state.version):
                raise InputError(OUTDATED)
            if len(now.design.offers) == len(self.design.offers):
                now._arms = self._arms  # a round's never change
            yield now

    def save(self, what: str | None, **changes: Any) -> None:
        """Change fields of the state, once, on the snapshot that `locked` gave. `what` goes in the history."""
        if what:
            changes["version"] = campaigns.log(self.workspace, self.id, what)
        campaigns.save(self.workspace, self._stored, replace(self.state, **changes))

    def with_rounds(self, *changed: Round) -> tuple[Round, ...]:
        """The rounds, with these added or put in place of their older selves."""
        return tuple(sorted({r.id: r for r in (*self.rounds, *changed)}.values(), key=lambda r: r.number))
