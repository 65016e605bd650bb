"""The next batch: choosing it, what it is worth, and committing it."""

from dataclasses import asdict
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pandas as pd

from engine import progress
from engine.acquisition import STRATEGIES
from engine.acquisition.base import Pool
from engine.acquisition.clusters import Clusters, find_clusters
from engine.acquisition.reasons import toward
from engine.acquisition.rounds import audit_share_of, plan_round
from engine.campaign import overlap, rounds
from engine.campaign.answers import Answers
from engine.campaign.snapshot import Snapshot
from engine.errors import InputError, NotComputed
from engine.evaluation.next_round import NextRound, next_round
from engine.models import MODELS
from engine.models.scores import Scores
from engine.store import ledger
from engine.store.state import Method
from engine.tables.cells import as_text

STALE = "This batch is out of date: it has been committed, or the campaign has changed. Look at the current one."


class Proposals:
    def __init__(self, now: Snapshot) -> None:
        self.now, self.answers, self.settings = now, Answers(now), now.design.settings
        design, strategy = now.design, STRATEGIES[self.settings.strategy]
        self.ledger_inputs = self.answers.fit_inputs, now.population_inputs, [r.arms for r in now.sends]
        money = design.margin, [asdict(design.money(place)) for place in range(len(design.offers))]
        others = overlap.inputs(now) if self.settings.avoid_overlap else None
        self.inputs = self.ledger_inputs, asdict(self.settings), strategy.version, design.holdout, money, others
        self.audit_share = audit_share_of(self.settings)

    @cached_property
    def clusters(self) -> Clusters:
        now = self.now
        with progress.stage(0, 0.2, "Grouping similar customers"):
            found = now.cached(
                "clusters", 1, (now.model_files, now.seed), lambda: vars(find_clusters(now.audience, now.seed))
            )
        return Clusters(**found)

    @cached_property
    def population(self) -> np.ndarray:
        """Whom this round speaks for."""
        return self.now.population & ~overlap.busy(self.now) if self.settings.avoid_overlap else self.now.population

    @cached_property
    def proposal(self) -> pd.DataFrame:
        """The next round, with the ledger's columns."""
        now = self.now
        if not now.next_size:
            raise InputError("The plan's rounds or budget are used up. Raise them to test more customers.")
        for round in (r for r in now.tests if r.holdout == "everyone" and not r.counts):
            if (end := round.window_end(now.design.window)) > datetime.now(UTC):
                raise InputError(
                    f"Everyone else is round {round.number}'s hold-out, and an offer now would spoil it. The next "
                    f"batch can be drawn once its results are recorded, or after its window closes on {end:%-d %B %Y}."
                )
        return now.cached("proposal", 1, self.inputs, self._propose)

    def batch(self) -> pd.DataFrame:
        """The proposal as people see it. A hold-out of everyone is not listed."""
        rows = self.proposal[self.proposal["treated"]] if self.now.design.holdout == "everyone" else self.proposal
        rows = rows.reset_index(drop=True)
        columns = {
            "customer_id": self.now.audience.ids[rows["row"]],
            "offer": rounds.offer_names(self.now, rows["arm"].to_numpy()),
        }
        return rows.assign(**columns)[["customer_id", "treated", "probability", "audit", "cluster", "offer"]]

    @cached_property
    def _candidates(self) -> np.ndarray:
        return np.flatnonzero(self.population & ~self.now.used)

    def _pool(self, scores: list[Scores]) -> Pool:
        now, labelled = self.now, np.zeros(0, int)
        if scores:
            labels = self.answers.trial.labels
            # A hold-out of everyone says nothing of where the offer has been tried.
            labelled = labels.customer[labels.treated] if now.design.holdout == "everyone" else labels.customer
        pending = np.flatnonzero(now.awaiting & now.used & ~now.among(now.rollouts))
        return Pool(
            now.audience,
            self.clusters,
            scores[0] if scores else None,
            self._candidates,
            labelled[labelled < now.customers],
            pending,
            self.settings.weights,
            design=now.design,
            offers=tuple(scores),
        )

    def _propose(self) -> pd.DataFrame:
        now, settings = self.now, self.settings
        if not len(self._candidates):
            why = (
                "no customer who may be contacted meets the conditions"
                if now.design.who and not now.population.any()
                else "every customer has been tested or may not be contacted"
            )
            raise InputError(f"Nobody is left to test: {why}.")
        self.clusters  # noqa: B018 - first, as the progress bar expects
        scores = self.answers.scores if settings.strategy != "random" and self.answers.has_labels else []
        share = 1 if self._all_audited else self.audit_share
        with progress.stage(0.6, 1, "Choosing the batch"):
            batch = plan_round(
                self._pool(scores),
                settings.strategy,
                now.next_size,
                now.seed,
                now.next_number,
                share,
                now.budget_left,
                settings.strategy_options,
            )
        if self._all_audited:
            batch["audit"] = batch.index < round(len(batch) * (self.audit_share or 0))
        forecast = np.array([one.uplift[batch["row"]] for one in scores] or [np.full(len(batch), np.nan)])
        return batch.assign(
            forecast=forecast[(batch["arm"].to_numpy() - 1).clip(0, len(forecast) - 1), np.arange(len(batch))]
        )

    @property
    def _all_audited(self) -> bool:
        """A random batch is drawn like the audit sample, so that all of it can speak for the audience."""
        return (
            self.settings.strategy == "random" and self.audit_share is not None and self.now.design.holdout == "paired"
        )

    @property
    def scored(self) -> bool:
        """Whether the proposal had a model's scores to go by."""
        return bool(self.proposal["forecast"].notna().any())

    @property
    def method(self) -> Method:
        leaning = toward(self.now.design, self.scored)
        return Method(self.settings.model, self.settings.strategy, self.audit_share, leaning)

    def next_round(self) -> NextRound | None:
        """What the next round is worth or, once the plan is used up, one more of the usual size."""
        now, settings = self.now, self.settings
        size = now.next_size or -(-settings.budget // settings.rounds)

        def compute() -> list[float]:
            if not (self.answers.has_labels and len(self._candidates) > 1 and self.answers.scores[0].spread.any()):
                return []
            listed, variance = int((now.population & ~now.offered).sum()), self.answers.trial.labels.outcome.var()
            return list(next_round(self._pool(self.answers.scores), size, listed, variance))

        if now.design.margin is None or not now.results or not MODELS[settings.model].draws:
            return None
        found = now.cached("next round", 2, self.inputs, compute)
        return NextRound(*found) if found else None

    def commit(self, batch: pd.DataFrame | None) -> int:
        before = self.now
        if batch is not None and not before.next_size:
            raise InputError(STALE)
        try:
            proposal = self.proposal
        except NotComputed:
            raise InputError(STALE) from None
        if batch is not None and not _same(batch, self.batch()):
            raise InputError(STALE)
        round = rounds.new_round(
            before,
            "test",
            proposal.sort_values("row"),
            population=ledger.save_values(before.folder, self.population),
            holdout=before.design.holdout,
            method=self.method,
            representative=self._all_audited,
        )
        with before.locked() as now:
            if Proposals(now).inputs != self.inputs:
                raise InputError(STALE)
            counted = "offers" if round.holdout == "everyone" else "customers"
            rounds.add(now, round, f"Committed round {round.number}: {round.spent:,} {counted}")
        return round.number


def _same(given: pd.DataFrame, proposed: pd.DataFrame) -> bool:
    """In any order, and as typed values or as text."""
    if not isinstance(given, pd.DataFrame) or not {"customer_id", "treated"} <= set(given):
        raise InputError("Commit the batch as it was proposed, with its customer_id and treated columns.")

    def assignments(batch: pd.DataFrame) -> list[tuple[str, ...]]:
        treated = batch["treated"].astype(str).str.lower().isin(["true", "1", "1.0"])
        offer = as_text(batch["offer"]).where(treated).fillna("") if "offer" in given else treated
        return sorted(zip(as_text(batch["customer_id"]).fillna(""), treated, offer, strict=True))

    return assignments(given) == assignments(proposed)
