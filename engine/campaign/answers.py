"""What a campaign's results say: scores, estimates and rankings, each cached under a hash of what it depends on."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from engine import progress
from engine.acquisition.ranking import best_first
from engine.campaign.snapshot import Snapshot
from engine.campaign.trials import label_inputs, learnt_from, trial_inputs, trial_of
from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.evaluation.power import typical_outcome
from engine.evaluation.result import Evaluation
from engine.evaluation.trial import Trial
from engine.models import MODELS, fit_offers
from engine.models.base import Fit, Labels
from engine.models.scores import Scores, score

PREVIEW = 200  # rows of a list that a page shows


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
        return bool(learnt_from(self.now) or self.now.state.evidence) and self.trial.labels.usable

    def leaks(self) -> dict[str, str]:
        """Features that give the outcome away, each with the reason."""
        from engine.evaluation.leaks import leaking_features

        return self.now.cached(
            "leaks", 1, label_inputs(self.now), lambda: leaking_features(self.trial.audience, self.trial.labels)
        )

    @cached_property
    def fair_audience(self) -> Audience:
        """The trial's audience without its leaks."""
        audience, leaks = self.trial.audience, list(self.leaks())
        return replace(audience, features=audience.features.drop(columns=leaks)) if leaks else audience

    def _fit(self, labels: Labels) -> list[Fit]:
        return fit_offers(self.settings.model, self.fair_audience, labels, self.now.seed, self.settings.model_options)

    @cached_property
    def scores(self) -> list[Scores]:
        """One for each offer, for today's customers."""

        def compute() -> list[dict[str, Any]]:
            with progress.stage(0.2, 0.4, "Learning from the results"):
                fits = self._fit(self.trial.labels)
            with progress.stage(0.4, 0.6, "Scoring every customer"):
                return [vars(score(fit, self.now.customers, self.now.seed)) for fit in fits]

        if not self.now.state.evidence:
            self.now.require_results()
        return [Scores(**fields) for fields in self.now.cached("scores", 1, self.fit_inputs, compute)]

    def typical_outcome(self) -> tuple[float, float | None]:
        self.now.require_results()
        return tuple(
            self.now.cached(
                "typical", 1, label_inputs(self.now), lambda: list(typical_outcome(self.trial.labels)), quick=True
            )
        )

    def evaluation(self, offer: str | None = None) -> Evaluation:
        now, place = self.now, self.now.design.place(offer)
        return Evaluation(
            self._assessment(place),
            money=now.design.money(place),
            rounds=self.settings.rounds,
            rounds_left=now.rounds_left if now.next_size else 0,
            pending=sum(r.pending for r in now.experiments),
            leaks=self.leaks(),
        )

    def _assessment(self, place: int) -> dict[str, Any]:
        from engine.evaluation.assess import VERSION, assess

        def compute() -> dict[str, Any]:
            trial, scores = self.trial, self.scores[place]
            population = np.r_[trial.population, np.zeros(len(trial.audience) - len(trial.population), bool)]
            audience, own = replace(self.fair_audience, contactable=population), trial.labels.comparing(place)
            weight = trial.weight[own] * trial.representative * population.sum() / max(1, trial.weight[own].sum())
            with progress.stage(0.6, 1, "Checking the ranking on customers the model has not seen"):
                return assess(
                    audience,
                    trial.labels.against(place),
                    weight,
                    scores,
                    lambda labels: self._fit(labels)[0],
                    self.now.seed,
                )

        self.now.require_results()
        return self.now.cached("assessment", VERSION, (self.fit_inputs, trial_inputs(self.now), place), compute)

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

    def best_customers(self) -> pd.DataFrame:
        inputs = self.fit_inputs, trial_inputs(self.now), self.now.design.money().sign
        return self.now.cached("best", 1, inputs, lambda: self.ranking().head(PREVIEW))
