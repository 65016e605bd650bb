"""A campaign's own results as a logged trial."""

from dataclasses import replace

from engine.benchmark.dataset import Dataset
from engine.campaign.answers import Answers
from engine.campaign.snapshot import Snapshot
from engine.campaign.trials import label_inputs
from engine.data.audience import Audience
from engine.store import campaigns
from engine.store.workspace import Workspace

PREFIX = "campaign:"
MIN_RESULTS = 200


def experiments(workspace: Workspace) -> dict[str, Snapshot]:
    """The campaigns with enough results to compare methods on, by data set name."""
    found = {PREFIX + name: Snapshot(workspace, id) for name, id in campaigns.names(workspace).items()}
    return {name: now for name, now in found.items() if now.results >= MIN_RESULTS}


def fingerprint(now: Snapshot) -> list[object]:
    return [now.id, label_inputs(now)]


def experiment(now: Snapshot) -> Dataset:
    """The tested customers whose outcome is known. Arms were drawn at random, whoever chose the customers."""
    answers = Answers(now)
    everyone, labels = answers.fair_audience, answers.trial.labels[~answers.trial.labels.earlier]
    audience = Audience.from_arrays(everyone.features.iloc[labels.rows], everyone.graph[labels.rows])
    return replace(Dataset.trial(audience, labels.treated, labels.outcome, labels.probability), round=labels.round)
