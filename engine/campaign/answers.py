"""What a campaign's results say: scores, estimates and rankings, each cached under a hash of what it depends on."""

from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from engine import progress
from engine.acquisition.ranking import best_first
from engine.campaign.snapshot import Snapshot
from engine.campaign.trials import label_inputs, learnt_from, trial_inputs, trial_of
from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.evaluation.assess import VERSION, arm_counts, assess, depends_on
from engine.evaluation.leaks import leaking_features
from engine.evaluation.outliers import limited
from engine.evaluation.power import typical_outcome
from engine.evaluation.result import Evaluation
from engine.evaluation.trial import Trial
from engine.models import MODELS, fit_offers
from engine.models.base import Fit, Labels
from engine.models.scores import Scores, score


class Answers:
    def __init__(self, now: Snapshot) -> None:
        self.now, self.settings = now, now.design.settings
        model = self.settings.model
        self.fit_inputs = label_inputs(now), model, MODELS[model].version, self.settings.model_options

    @cached_property
    def trial(self) -> Trial:
        return trial_of(self.now)

    @property
    def has_labels(self) -> bool:
        """Whether a model can be fitted."""
        return bool(learnt_from(self.now) or self.now.state.earlier) and self.trial.labels.usable

    def leaks(self) -> dict[str, str]:
        """Features that give the outcome away, each with the reason."""

        def compute() -> dict[str, str]:
            return leaking_features(self.trial.audience, self.trial.labels)

        return self.now.cached("leaks", 2, label_inputs(self.now), compute)

    @cached_property
    def fair_audience(self) -> Audience:
        return self._without_leaks(self.trial.audience)

    def _without_leaks(self, audience: Audience) -> Audience:
        leaks = audience.features.columns.intersection(list(self.leaks()))
        return replace(audience, features=audience.features.drop(columns=leaks)) if len(leaks) else audience

    def _fit(self, audience: Audience, labels: Labels) -> list[Fit]:
        return fit_offers(self.settings.model, audience, labels, self.now.seed, self.settings.model_options)

    def scores_of(self, trial: Trial) -> list[Scores]:
        """One for each offer, for the customers that the trial's audience starts with."""
        audience = self._without_leaks(trial.audience)
        with progress.stage(0.2, 0.4, "Learning from the results"):
            fits = self._fit(audience, limited(trial.labels))
        with progress.stage(0.4, 0.6, "Scoring every customer"):
            return [score(fit, len(trial.population), self.now.seed) for fit in fits]

    @cached_property
    def scores(self) -> list[Scores]:
        """One for each offer, for today's customers."""
        if not self.now.state.earlier:
            self.now.require_results()
        found = self.now.cached("scores", 2, self.fit_inputs, lambda: list(map(vars, self.scores_of(self.trial))))
        return [Scores(**fields) for fields in found]

    def typical_outcome(self) -> tuple[float, float | None]:
        self.now.require_results()
        return tuple(
            self.now.cached(
                "typical",
                1,
                label_inputs(self.now),
                lambda: list(typical_outcome(limited(self.trial.labels))),
                quick=True,
            )
        )

    def evaluation(self, offer: str | None = None) -> Evaluation:
        if offer is not None:
            self.now.design.place(offer)  # refuse a wrong name before the slow part
        return Evaluation(**self.evidence(), named=offer)

    def evidence(self) -> dict[str, Any]:
        """The fields that an evaluation and a recommendation share."""
        now = self.now
        return {
            "assessment": self.assessment,
            "design": now.design,
            "rounds_left": now.rounds_left if now.next_size else 0,
            "pending": sum(r.pending for r in now.experiments),
            "leaks": self.leaks(),
        }

    @cached_property
    def assessment_inputs(self) -> Any:
        return self.fit_inputs, trial_inputs(self.now), depends_on(self.now.design), VERSION

    @cached_property
    def assessment(self) -> dict[str, Any]:
        def compute() -> dict[str, Any]:
            scores, trial = self.scores, replace(self.trial, audience=self.fair_audience)
            with progress.stage(0.6, 1, "Checking the ranking on customers the model has not seen"):
                found = assess(trial, scores, partial(self._fit, trial.audience), self.now.design, self.now.seed)
            return self._with_full_counts(found)

        self.now.require_results()
        return self.now.cached("assessment", VERSION, self.assessment_inputs, compute)

    def _with_full_counts(self, assessment: dict[str, Any]) -> dict[str, Any]:
        """The trial holds only a sample of a large hold-out, but raw counts are the ledger's."""
        now, rounds = self.now, [r for r in learnt_from(self.now) if r.kind != "rollout"]
        arm = np.concatenate([now.arms(round)["arm"] for round in rounds])
        outcome = np.concatenate([now.values(round) for round in rounds])
        so_far = dict(zip((r.number for r in rounds), accumulate(r.recorded for r in rounds), strict=True))
        for offer in assessment["offers"]:
            offer["history"]["results"] = offer["history"]["round"].map(so_far)
        known = ~np.isnan(outcome)
        return assessment | {"arms": arm_counts(arm[known], outcome[known], len(now.design.offers))}

    def ranking(self, share: float = 1, offer: str | None = None) -> pd.DataFrame:
        """The top `share` of the eligible who may be contacted, best first. Ties fall at random, not by file order.

        Anyone with a pending result is dropped after the cut, so that nobody from below it takes their place.
        """
        now, place = self.now, self.now.design.place(offer)
        rows = best_first(now.design.money(place).sign * self.scores[place].uplift, stream(now.seed, Stream.TIES))
        rows = rows[now.population[rows]][: round(share * int(now.population.sum()))]
        return self.score_table(rows[~now.awaiting[rows]], offer)

    def score_table(self, rows: np.ndarray, offer: str | None = None) -> pd.DataFrame:
        scores = self.scores[self.now.design.place(offer)]
        values = {name: getattr(scores, name)[rows].astype(float) for name in ("uplift", "low", "high")}
        return pd.DataFrame({"customer_id": self.now.audience.ids[rows], **values}, index=rows)
