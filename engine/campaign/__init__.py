"""The facade that pages, the command line and scripts all call. Every verb reads the workspace afresh."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from engine.campaign import edits, lists
from engine.campaign.pipeline import Pipeline
from engine.campaign.recording import Changes, find_changes
from engine.campaign.snapshot import Snapshot
from engine.data.audience import Audience
from engine.design.settings import Settings
from engine.errors import InputError
from engine.evaluation.result import Evaluation
from engine.store import archive, audiences, campaigns, files, ledger
from engine.store.workspace import DATABASE, Workspace, as_workspace

Place = Workspace | str | Path


class Campaign:
    def __init__(self, workspace: Workspace, id: int, compute: bool = True) -> None:
        self.workspace, self.id, self._compute = workspace, id, compute

    @classmethod
    def create(cls, workspace: Place, name: str, audience: Audience | None = None, **settings: Any) -> "Campaign":
        """`settings` are those of `Settings`: budget, rounds, seed, model, strategy, weights, audit_share."""
        workspace = as_workspace(workspace)
        return cls(workspace, edits.create(workspace, name, audience, settings))

    @classmethod
    def open(cls, workspace: Place, name: str) -> "Campaign":
        if not isinstance(workspace, Workspace) and not (Path(workspace).expanduser() / DATABASE).exists():
            raise InputError(f"There is no workspace in '{workspace}'. Create a campaign there first.")
        workspace = as_workspace(workspace)
        known = campaigns.names(workspace)
        if name.strip() not in known:
            raise InputError(f"There is no campaign called '{name}'. This workspace has: {', '.join(known) or 'none'}.")
        return cls(workspace, known[name.strip()])

    @classmethod
    def restore(cls, workspace: Place, data: bytes, name: str | None = None) -> "Campaign":
        """Import what `export` gave."""
        workspace = as_workspace(workspace)
        return cls(workspace, archive.restore(workspace, data, name))

    def export(self) -> bytes:
        return archive.export(self.workspace, self.id)

    def delete(self) -> None:
        campaigns.delete(self.workspace, self.now().stored)

    def now(self) -> Snapshot:
        """Where the campaign stands: budget_left, rounds_left, next_size, results, has_audience."""
        return Snapshot(self.workspace, self.id)

    def _pipeline(self) -> Pipeline:
        return Pipeline(self.now(), self._compute)

    @property
    def name(self) -> str:
        return self.now().stored.name

    @property
    def settings(self) -> Settings:
        return self.now().stored.settings

    @property
    def audience(self) -> Audience:
        return self.now().audience

    def columns(self) -> list[str]:
        """The customers' columns, features first. Like `column`, it does not load the audience."""
        now = self.now()
        return list(audiences.column_parts(now.stored.folder, now.audience_files))

    def column(self, name: str) -> pd.Series:
        now = self.now()
        return audiences.load_column(now.stored.folder, now.audience_files, name)

    def configure(self, **settings: Any) -> None:
        """Change the plan for the rounds still to come."""
        edits.configure(self.now(), settings)

    def set_audience(self, audience: Audience) -> None:
        """Load the customers, or refresh them: newcomers join, and the tested keep the features they had."""
        edits.set_audience(self.now(), audience)

    def exclude(self, values: Iterable[Any], column: str | None = None) -> int:
        """Never contact these ids, or these values of a column such as the e-mail. Gives how many customers match."""
        return edits.exclude(self.now(), values, column)

    def undo_exclusion(self) -> None:
        """Take back the latest `exclude` that still stands. Whoever an earlier one named stays excluded."""
        edits.undo_exclusion(self.now())

    def add_past_experiment(self, past: pd.DataFrame, representative: bool = False, sent: str | None = None) -> None:
        """Learn from an earlier randomised campaign. `representative`: it was a random sample of this audience."""
        edits.add_past(self.now(), past, representative, sent)

    def mark_representative(self, round: int, representative: bool) -> None:
        """Correct what was said of a past campaign when it was added."""
        edits.mark_representative(self.now(), round, representative)

    def propose(self) -> pd.DataFrame:
        """The next batch. It stays the same until an input changes."""
        return self._pipeline().proposal()[["customer_id", "treated", "probability", "audit", "cluster"]]

    def inspect(self, round: int | None = None) -> dict[str, Any]:
        """Why a batch was chosen and how it covers the audience: the proposal, or a committed round."""
        return self._pipeline().overview(round)

    def commit(self, batch: pd.DataFrame | None = None) -> int:
        """Write the proposal to the ledger and give its round. A `batch` that is not the proposal is refused."""
        return edits.commit(self._pipeline(), batch)

    def mark_sent(self, round: int, when: str | None) -> None:
        """Note the ISO date or time when a round went out. Its outcome window starts then. None takes it back."""
        edits.mark_sent(self.now(), round, when)

    def cancel(self, round: int | None = None) -> None:
        """Take back an unsent batch or roll-out, the latest by default, or a past campaign added by mistake."""
        edits.cancel(self.now(), round)

    def preview(self, results: pd.DataFrame, round: int | None = None, skip_untested: bool = False) -> Changes:
        """What `record` would change."""
        return find_changes(self.now(), results, round, skip_untested)

    def record(self, results: pd.DataFrame, round: int | None = None, skip_untested: bool = False) -> Changes:
        """Add or correct outcomes. Customers who are absent or blank stay pending."""
        return edits.record(self.now(), results, round, skip_untested)

    def can_undo(self) -> bool:
        return ledger.can_undo(self.workspace, self.id)

    def undo(self) -> None:
        """Take back the latest `record` that still stands."""
        with edits.changing(self.now()) as (_, log):
            log(f"Undid the upload of {ledger.undo(self.workspace, self.id):,} results")

    def ledger(self, round: int | None = None) -> pd.DataFrame:
        """Who was assigned, and what they did. With a `round`: its rows alone, with the forecast and criteria."""
        now = self.now()
        if round is not None:
            return now.read_rounds([now.round(round, "test", "past", "rollout")]).drop(columns="row")
        return now.ledger[["customer_id", "round", "treated", "probability", "audit", "outcome"]]

    def rounds(self) -> pd.DataFrame:
        columns = ["number", "kind", "committed", "sent", "representative", "size", "treated", "pending"]
        return pd.DataFrame([asdict(r) for r in self.now().stored.rounds], columns=columns)

    def history(self) -> pd.DataFrame:
        return campaigns.history(self.workspace, self.id)

    def scores(self) -> pd.DataFrame:
        """Every customer's forecast uplift, with a 90% interval where the model gives one."""
        pipeline = self._pipeline()
        return pipeline.score_table(pd.RangeIndex(len(pipeline.now.audience)).to_numpy()).reset_index(drop=True)

    def leaks(self) -> dict[str, str]:
        """Features left out of the model because they give the outcome away, each with the reason."""
        return self._pipeline().leaks()

    def typical_outcome(self) -> tuple[float, float | None]:
        """The mean outcome without the offer so far, and its spread unless it is yes/no. No model is needed."""
        return Pipeline(self.now()).typical_outcome()

    def set_money(self, **amounts: float | None) -> None:
        """Change some of margin, contact_cost, discount, voucher and cap, which the verdict weighs."""
        edits.set_money(self.now(), amounts)

    def evaluate(self) -> Evaluation:
        return self._pipeline().evaluation()

    def best_customers(self) -> pd.DataFrame:
        """The head of the ranking, small enough for a page."""
        return self._pipeline().best_customers().reset_index(drop=True)

    def target_list(self, share: float) -> pd.DataFrame:
        """The best `share` of those who may be contacted, less any who await a result, with their forecasts."""
        return lists.top_share(self._pipeline(), share).reset_index(drop=True)

    def roll_out(self, share: float, holdout: float = 0.1) -> int:
        """Write the target list to the ledger with a random hold-out, and give its round."""
        return edits.roll_out(self._pipeline(), share, holdout)

    def send_list(self, round: int | None = None) -> pd.DataFrame:
        """Who gets the offer in a round, the latest by default, less anyone who has opted out since."""
        return lists.arm(self.now(), round, treated=True)

    def holdout_list(self, round: int | None = None) -> pd.DataFrame:
        return lists.arm(self.now(), round, treated=False)

    @property
    def notes(self) -> dict[str, Any]:
        """Small JSON values kept with the campaign, such as its costs and column mappings."""
        return self.now().stored.notes

    def keep(self, **values: Any) -> None:
        """Keep frames as named tables and anything else as notes, all at once."""
        folder = self.now().stored.folder
        tables = {k: files.save_table(folder, v) for k, v in values.items() if isinstance(v, pd.DataFrame)}
        campaigns.update(self.workspace, self.id, tables=tables, notes={k: values[k] for k in values.keys() - tables})

    def table(self, name: str) -> pd.DataFrame | None:
        return self.now().table(name)

    def stage(self, data: bytes | memoryview) -> str:
        """Put an upload where a worker can read it, for a day. Gives the token for `staged`."""
        return files.save_file(self.now().stored.folder, lambda file: file.write(data), ".upload")

    def staged(self, token: str) -> Path:
        return files.find_file(self.now().stored.folder, token)
