"""The facade that pages, the command line and scripts all call. Every verb reads the workspace afresh."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.campaign import customers, exclusions, lists, measuring, overlap, past_campaigns, plans, recording, rounds
from engine.campaign.answers import Answers
from engine.campaign.customers import Refresh
from engine.campaign.inspection import overview
from engine.campaign.lists import RollOut
from engine.campaign.outlook import Outlook, outlook
from engine.campaign.proposals import Proposals
from engine.campaign.recommending import recommend
from engine.campaign.revision import Changes
from engine.campaign.snapshot import Snapshot
from engine.campaign.status import Status
from engine.data.audience import Audience
from engine.design.settings import Settings
from engine.design.who import conditions
from engine.errors import InputError
from engine.evaluation.next_round import NextRound
from engine.evaluation.recommendation import Recommendation
from engine.evaluation.result import Evaluation
from engine.store import archive, campaigns
from engine.store.preferences import Expectation, ListFormat
from engine.store.state import Round
from engine.store.workspace import DATABASE, Workspace, as_workspace
from engine.work import jobs

__all__ = [
    "Campaign",
    "Changes",
    "Expectation",
    "ListFormat",
    "NextRound",
    "Outlook",
    "Reach",
    "RollOut",
    "Round",
    "Status",
    "as_of",
    "prefer",
    "sendable",
    "snapshot_of",
]

Place = Workspace | str | Path


class Reach(NamedTuple):
    customers: int
    contactable: int
    eligible: int  # of those who may be contacted
    left: int  # of those, the ones who can still be drawn


class Campaign:
    def __init__(self, workspace: Workspace, id: int, compute: bool = True, seen: int | None = None) -> None:
        self.workspace, self.id, self._compute, self._seen = workspace, id, compute, seen

    @classmethod
    def create(cls, workspace: Place, name: str, audience: Audience | None = None, **design: Any) -> "Campaign":
        """`design` holds any parts of a `Design` or its `Settings`, and the earlier campaigns to `learn_from`."""
        workspace = as_workspace(workspace)
        return cls(workspace, plans.create(workspace, name, audience, design))

    @classmethod
    def open(cls, workspace: Place, name: str) -> "Campaign":
        workspace = _existing(workspace)
        return cls(workspace, campaigns.find(workspace, name))

    @classmethod
    def all(cls, workspace: Place) -> dict[str, "Campaign"]:
        """A workspace's campaigns by name, newest first."""
        workspace = _existing(workspace)
        return {name: cls(workspace, id) for name, id in campaigns.names(workspace).items()}

    @classmethod
    def restore(cls, workspace: Place, data: bytes, name: str | None = None) -> "Campaign":
        """Import what `export` gave."""
        workspace = as_workspace(workspace)
        return cls(workspace, archive.restore(workspace, data, name, plans.checked_import))

    def export(self) -> bytes:
        return archive.export(self.workspace, self.id, exclusions.for_export(self._now()))

    def delete(self) -> None:
        jobs.purge(self.workspace, self.id)
        campaigns.delete(self.workspace, campaigns.load(self.workspace, self.id))

    def status(self) -> Status:
        """The design, the rounds and where they stand. It loads nothing large."""
        return self._now()

    def _now(self) -> Snapshot:
        return Snapshot(self.workspace, self.id, self._compute, self._seen)

    @property
    def name(self) -> str:
        return self._now().name

    @property
    def settings(self) -> Settings:
        return self._now().design.settings

    @property
    def audience(self) -> Audience:
        return self._now().audience

    def configure(self, **design: Any) -> None:
        """Change anything that `create` takes, for the rounds still to come."""
        plans.configure(self._now(), design)

    def set_money(self, offer: str | None = None, **amounts: Any) -> None:
        """Change the margin, cap or currency, or an offer's contact_cost, discount or voucher."""
        plans.set_money(self._now(), offer, amounts)

    def set_audience(self, audience: Audience, adds: bool = False, preview: bool = False) -> Refresh:
        """Load or refresh the customers. Those whom `audience` lacks are no longer contacted, unless it only `adds`."""
        return customers.set_audience(self._now(), audience, adds, preview)

    def undo_refresh(self) -> str:
        """Take back the latest refresh of the customers, and say what it was."""
        return customers.undo(self._now())

    def reach(self, who: Iterable[Any] | None = None) -> Reach:
        """How many customers the campaign's conditions leave, or these others."""
        now = self._now()
        eligible = now.population if who is None else now.contactable & now.meeting(conditions(who))
        return Reach(now.customers, *(int(marks.sum()) for marks in (now.contactable, eligible, eligible & ~now.used)))

    def exclude(self, values: Iterable[Any], column: str | None = None) -> int:
        """Never contact these ids, or these values of a column such as the e-mail. Gives how many customers match."""
        return exclusions.exclude(self._now(), exclusions.entries_of(values, column))

    def undo_exclusion(self, key: str | None = None) -> str:
        """Take back this campaign's latest list, or any of `status().do_not_contact`. Other lists still hold."""
        return exclusions.undo(self._now(), key)

    def add_past_experiment(
        self,
        past: pd.DataFrame,
        representative: bool = False,
        sent: str | None = None,
        blank_is_zero: bool | None = None,
    ) -> None:
        """Learn from an earlier randomised campaign. `representative`: it was a random sample of this audience."""
        past_campaigns.add_frame(self._now(), past, representative, sent, blank_is_zero)

    def mark_representative(self, round: int, representative: bool) -> None:
        """Correct what was said of a past campaign when it was added."""
        past_campaigns.mark_representative(self._now(), round, representative)

    def outlook(self) -> Outlook:
        """What a budget can detect and should earn, and the budget that should earn the most. No model is needed."""
        return outlook(self._now())

    def next_round(self) -> NextRound | None:
        """What another round is likely to add, and what it costs. None without results, a margin or a model's draws."""
        return Proposals(self._now()).next_round()

    def propose(self) -> pd.DataFrame:
        """The next batch. It stays the same until an input changes."""
        return Proposals(self._now()).batch()

    def inspect(self, round: int | None = None) -> dict[str, Any]:
        """Why a batch was chosen, how it covers the audience and who else is testing it: the proposal, or a round."""
        proposals = Proposals(now := self._now())
        seen = overview(proposals, round)
        if not overlap.inputs(now):
            return seen | {"overlaps": []}
        ids = pd.Index(proposals.batch()["customer_id"]) if round is None else now.ids(now.round(round, "test"))
        return seen | {"overlaps": overlap.overlaps(now, ids)}

    def commit(self, batch: pd.DataFrame | None = None) -> int:
        """Write the proposal to the ledger and give its round. A `batch` that is not the proposal is refused."""
        return Proposals(self._now()).commit(batch)

    def send_list(self, round: int | None = None, offer: str | None = None) -> pd.DataFrame:
        """Who gets an offer in a round, the latest by default, less anyone who has opted out since."""
        return lists.send_list(self._now(), round, offer)

    def holdout_list(self, round: int | None = None) -> pd.DataFrame:
        return lists.holdout_list(self._now(), round)

    def mark_sent(self, round: int, when: str | None) -> list[str]:
        """Note the ISO date or time when a round went out, or None. Says what became of any results it has."""
        return measuring.mark_sent(self._now(), round, when)

    def cancel(self, round: int | None = None) -> None:
        """Take back an unsent batch or roll-out, the latest by default, or a past campaign added by mistake."""
        rounds.cancel(self._now(), round)

    def preview(
        self, results: pd.DataFrame, round: int | None = None, skip_untested: bool = False, trust_holdout: bool = False
    ) -> Changes:
        """What `record` would change."""
        return recording.record_frame(self._now(), results, round, skip_untested, trust_holdout, preview=True)

    def record(
        self, results: pd.DataFrame, round: int | None = None, skip_untested: bool = False, trust_holdout: bool = False
    ) -> Changes:
        """Add or correct outcomes. Customers who are absent or blank stay pending.

        A hold-out with nothing but zeros, far beyond chance, is taken for an attribution report unless `trust_holdout`.
        """
        return recording.record_frame(self._now(), results, round, skip_untested, trust_holdout, preview=False)

    def close(self, round: int | None = None, *, absent_is_zero: bool) -> str:
        """Stop waiting for a round's results, saying whether the absent did nothing or are unknown."""
        return recording.close(self._now(), round, absent_is_zero)

    def undo(self) -> str:
        """Take back the latest change to the results that still stands, and say what it was."""
        return recording.undo(self._now())

    def ledger(self, round: int | None = None) -> pd.DataFrame:
        """Who was assigned, and what they did. With a `round`: its rows alone, with the forecast and criteria."""
        return rounds.entries(self._now(), round)

    def rounds(self) -> pd.DataFrame:
        return rounds.summary(self._now())

    def history(self) -> pd.DataFrame:
        return campaigns.history(self.workspace, self.id)

    def scores(self, offer: str | None = None) -> pd.DataFrame:
        """Every customer's forecast uplift, with a 90% interval where the model gives one."""
        now = self._now()
        return Answers(now).score_table(np.arange(now.customers), offer).reset_index(drop=True)

    def evaluate(self, offer: str | None = None) -> Evaluation:
        """One offer against the hold-out. With several and none named, the one that earns most if sent to all."""
        return Answers(self._now()).evaluation(offer)

    def recommend(self, audience: Audience | None = None, include_offered: bool = False) -> Recommendation:
        """Who gets which offer, and what that should earn: for this campaign's customers, or for newer ones."""
        return recommend(Answers(self._now()), audience, include_offered)

    def target_list(self, share: float, offer: str | None = None) -> pd.DataFrame:
        """The best `share` of those who may be contacted, less any who await a result, with their forecasts."""
        return lists.top_share(Answers(self._now()), share, offer).reset_index(drop=True)

    def roll_out(
        self,
        share: float | None = None,
        holdout: float = 0.1,
        offer: str | None = None,
        include_offered: bool = False,
        by_profit: bool = False,
    ) -> int:
        """Write the recommended list to the ledger with a random hold-out, and give its round.

        With a `share`, the list is `target_list(share, offer)` or, `by_profit`, that of `recommend().at(share)`.
        """
        return lists.roll_out(Answers(self._now()), share, holdout, offer, include_offered, by_profit)

    def roll_out_result(self, round: int | None = None) -> RollOut:
        """What a roll-out, the latest by default, was forecast to earn, and what it earned against its hold-out."""
        return lists.roll_out_result(self._now(), round)


def as_of(campaign: Campaign, shown: Status) -> Campaign:
    """The campaign, for an action that must be refused if anything has changed since its status was `shown`."""
    return Campaign(campaign.workspace, shown.id, campaign._compute, shown.state.version)


def prefer(campaign: Campaign, **preferences: Any) -> None:
    """Keep a page's choices, which are the fields of `Status.preferences`."""
    with campaign._now().locked() as now:
        now.save(None, preferences=replace(now.preferences, **preferences))


def sendable(campaign: Campaign, sends: pd.DataFrame) -> pd.DataFrame:
    """A list shown earlier, less anyone who has since opted out or been put in a round that awaits its results."""
    return lists.sendable(campaign._now(), sends)


def snapshot_of(campaign: Campaign) -> Snapshot:
    """For the engine's other verbs, such as those of `engine.intake`. Front ends use `Campaign.status`."""
    return campaign._now()


def _existing(workspace: Place) -> Workspace:
    if not isinstance(workspace, Workspace) and not (Path(workspace).expanduser() / DATABASE).exists():
        raise InputError(f"There is no workspace in '{workspace}'. Create a campaign there first.")
    return as_workspace(workspace)
