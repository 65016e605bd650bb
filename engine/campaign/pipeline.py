"""Everything computed from a campaign at one moment, each step cached under a hash of what it depends on."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine import progress
from engine.acquisition import STRATEGIES
from engine.acquisition.audit import audience_weights, tickets
from engine.acquisition.base import CRITERIA, Pool
from engine.acquisition.clusters import Clusters, find_clusters
from engine.acquisition.coverage import audience_map, cluster_coverage
from engine.acquisition.ranking import best_first
from engine.acquisition.rounds import plan_round
from engine.campaign.snapshot import Snapshot
from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.errors import InputError, NotComputed
from engine.evaluation.power import typical_outcome
from engine.evaluation.result import Evaluation
from engine.models import MODELS, fit_model
from engine.models.base import Fit, Labels
from engine.models.scores import Scores, score
from engine.store import cache
from engine.store.audiences import MODEL_PARTS
from engine.store.campaigns import Round

PREVIEW = 200  # rows of a list that a page shows


def _arms(rounds: list[Round]) -> list[tuple]:
    return [(r.number, r.kind, r.arms_hash, r.representative, r.audience) for r in rounds]


class Pipeline:
    """With `compute=False`, a result that is not cached raises `NotComputed` instead of taking its time."""

    def __init__(self, now: Snapshot, compute: bool = True) -> None:
        self.now, self.compute, self.settings = now, compute, now.stored.settings
        settings, rounds = self.settings, now.stored.rounds
        data = [now.audience_files[part] for part in MODEL_PARTS], settings.seed
        labels = [(r.number, r.labels_hash) for r in now.experiments if r.pending < r.size]
        self._data_inputs = data
        self.label_inputs = data, labels
        self._fit_inputs = data, labels, settings.model, MODELS[settings.model].version, settings.model_options
        who = self._fit_inputs, now.audience_files, now.stored.tables.get("exclusions")
        self._ledger_inputs = who, _arms(rounds)
        self._assessment_inputs = who, _arms([*now.experiments, *now.rollouts_before_a_test])
        self.batch_inputs = self._ledger_inputs, asdict(settings), STRATEGIES[settings.strategy].version

    def cached(self, step: str, inputs: Any, compute: Callable[[], Any]) -> Any:
        key = cache.key(self.now.stored.id, step, inputs)
        value = cache.get(self.now.workspace, key)
        if value is None:
            if not self.compute:
                raise NotComputed(key)
            self.now.tested  # noqa: B018 - read the ledger now, while it still matches the key
            value = compute()
            cache.put(self.now.workspace, key, value, self.now.stored.id)
        return value

    @cached_property
    def clusters(self) -> Clusters:
        def compute() -> dict[str, Any]:
            return vars(find_clusters(self.now.audience, self.settings.seed))

        with progress.stage(0, 0.2, "Grouping similar customers"):
            return Clusters(**self.cached("clusters", self._data_inputs, compute))

    def leaks(self) -> dict[str, str]:
        """Features that give the outcome away, each with the reason."""
        from engine.evaluation.leaks import leaking_features

        return self.cached("leaks", self.label_inputs, lambda: leaking_features(self.now.audience, self.now.labels))

    @cached_property
    def fair_audience(self) -> Audience:
        """The audience without its leaks."""
        audience, leaks = self.now.audience, list(self.leaks())
        return replace(audience, features=audience.features.drop(columns=leaks)) if leaks else audience

    def _fit(self, labels: Labels) -> Fit:
        settings = self.settings
        return fit_model(settings.model, self.fair_audience, labels, settings.seed, settings.model_options)

    @cached_property
    def scores(self) -> Scores:
        def compute() -> dict[str, Any]:
            with progress.stage(0.2, 0.4, "Learning from the results"):
                fit = self._fit(self.now.labels)
            with progress.stage(0.4, 0.6, "Scoring every customer"):
                return vars(score(fit, len(self.now.audience), self.settings.seed))

        self.now.require_results()
        return Scores(**self.cached("scores", self._fit_inputs, compute))

    def proposal(self) -> pd.DataFrame:
        """The next batch, with the ledger's columns."""
        if not self.now.next_size:
            raise InputError("The plan's rounds or budget are used up. Raise them to test more customers.")
        return self.cached("proposal", self.batch_inputs, self._propose)

    def _propose(self) -> pd.DataFrame:
        now, settings = self.now, self.settings
        free = now.contactable.copy()
        free[now.ledger["row"]] = False
        if not free.any():
            raise InputError("Nobody is left to test: every customer has been tested or may not be contacted.")
        clusters = self.clusters
        scores = self.scores if now.labels.usable and settings.strategy != "random" else None
        pending = now.tested.loc[now.tested["outcome"].isna(), "row"].to_numpy()
        pool = Pool(now.audience, clusters, scores, np.flatnonzero(free), now.labels.rows, pending, settings.weights)
        # A random batch is drawn like the audit sample, so that all of it can speak for the audience.
        audit_share = 1 if settings.strategy == "random" else settings.audit_share
        with progress.stage(0.6, 1, "Choosing the batch"):
            batch = plan_round(
                pool,
                settings.strategy,
                now.next_size,
                settings.seed,
                now.next_number,
                audit_share,
                now.budget_left,
                settings.strategy_options,
            )
        rows = batch["row"].to_numpy()
        batch["audit"] = batch.index < round(len(batch) * settings.audit_share)
        return batch.assign(customer_id=now.audience.ids[rows], forecast=scores.uplift[rows] if scores else np.nan)

    def overview(self, number: int | None) -> dict[str, Any]:
        def compute() -> dict[str, Any]:
            tests = self.now.tested[self.now.tested["round"] > 0]
            batch = self.proposal() if number is None else tests[tests["round"] == number]
            so_far = np.union1d(batch["row"], tests["row"][tests["round"] <= (number or np.inf)])
            batch = batch.assign(cluster=self.clusters.label[batch["row"]], score=batch[list(CRITERIA)].sum(axis=1))
            return {
                "customers": batch.sort_values(["audit", "score"], ascending=[True, False]).head(PREVIEW),
                "size": len(batch),
                "treated": batch["treated"].sum(),
                "audit": batch["audit"].sum(),
                "criteria": batch[list(CRITERIA)].mean().dropna().to_dict(),
                "coverage": cluster_coverage(self.clusters, batch, so_far),
                "map": audience_map(self.clusters, batch),
            }

        if number is not None:
            self.now.round(number, "test")
        return self.cached("overview", (self._ledger_inputs if number else self.batch_inputs, number), compute)

    def typical_outcome(self) -> tuple[float, float | None]:
        self.now.require_results()
        return tuple(self.cached("typical", self.label_inputs, lambda: list(typical_outcome(self.now.labels))))

    def evaluation(self) -> Evaluation:
        now = self.now
        return Evaluation(
            self._assessment(),
            money=now.money,
            rounds=self.settings.rounds,
            rounds_left=now.rounds_left if now.next_size else 0,
            pending=sum(r.pending for r in now.experiments),
            leaks=self.leaks(),
        )

    def _assessment(self) -> dict[str, Any]:
        from engine.evaluation.assess import VERSION, assess

        def compute() -> dict[str, Any]:
            scores, audience = self.scores, replace(self.fair_audience, contactable=self.now.contactable)
            with progress.stage(0.6, 1, "Checking the ranking on customers the model has not seen"):
                return assess(audience, self.now.labels, self._weights(), scores, self._fit, self.settings.seed)

        self.now.require_results()
        return self.cached("assessment", (self._assessment_inputs, VERSION), compute)

    def _weights(self) -> np.ndarray:
        """How many of the audience each labelled customer stands for."""
        now, tested = self.now, self.now.tested
        rows, known = tested["row"].to_numpy(), tested["outcome"].notna().to_numpy()
        past = (tested["round"] <= 0).to_numpy()
        sampled = tested["round"].isin([r.number for r in now.experiments if r.representative]).to_numpy()
        drawn, number = tested["audit"].to_numpy() | sampled, tested["round"].to_numpy()
        sizes = np.unique([r.audience for r in now.experiments if r.kind == "test" or r.representative])
        cohort = np.searchsorted(sizes, np.arange(len(now.audience)), side="right")
        reachable = now.contactable.copy()
        reachable[rows] = ~past | sampled
        cohort[~reachable] = -1
        # A roll-out takes the best customers out of later rounds, whose audit samples then speak only for the rest.
        # A cohort that had a sample before it keeps to that one; any other loses those who were rolled out to.
        counted = np.ones(len(rows), bool)
        for rollout in now.rollouts_before_a_test:
            settled = np.isin(cohort, cohort[rows[drawn & (number < rollout.number)]])
            counted &= (number < rollout.number) | ~settled[rows]
            taken = np.setdiff1d(now.read_rounds([rollout])["row"], rows)
            cohort[taken[~settled[taken]]] = -1
        ticket = tickets(len(now.audience), self.settings.seed)
        ticket[rows[past & sampled]] = -1  # as good as drawn first
        weight = audience_weights(ticket, cohort, rows, drawn & counted, known & counted)
        return np.where(past & ~sampled, 1, weight)[known]

    def ranking(self, share: float = 1) -> pd.DataFrame:
        """The top `share` of those who may be contacted, best first. Ties fall at random, never by the file's order.

        Anyone with a pending result is dropped after the cut, so that nobody from below it takes their place.
        """
        now = self.now
        rows = best_first(self.scores.uplift, stream(self.settings.seed, Stream.TIES))
        rows = rows[now.contactable[rows]][: round(share * int(now.contactable.sum()))]
        return self.score_table(rows[~np.isin(rows, now.ledger.loc[now.ledger["outcome"].isna(), "row"])])

    def score_table(self, rows: np.ndarray) -> pd.DataFrame:
        values = {name: getattr(self.scores, name)[rows].astype(float) for name in ("uplift", "low", "high")}
        return pd.DataFrame({"customer_id": self.now.audience.ids[rows], **values}, index=rows)

    def best_customers(self) -> pd.DataFrame:
        inputs = self._ledger_inputs, [r.labels_hash for r in self.now.stored.rounds]
        return self.cached("best", inputs, lambda: self.ranking().head(PREVIEW))
