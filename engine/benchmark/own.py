"""A campaign's own results as a logged trial."""

from dataclasses import replace

import numpy as np

from engine.benchmark.dataset import Dataset
from engine.campaign.answers import Answers
from engine.campaign.snapshot import Snapshot
from engine.campaign.trials import label_inputs, learnt_from
from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.models.base import Labels
from engine.store import campaigns
from engine.store.state import Round
from engine.store.workspace import Workspace

PREFIX = "campaign:"
MIN_RESULTS = 200


def experiments(workspace: Workspace) -> dict[str, Snapshot]:
    """The campaigns with enough results to compare methods on, by data set name."""
    found = {PREFIX + name: Snapshot(workspace, id) for name, id in campaigns.names(workspace).items()}
    return {name: now for name, now in found.items() if size(now) >= MIN_RESULTS}


def fingerprint(now: Snapshot) -> list[object]:
    return [now.id, label_inputs(now), now.design.money().sign]


def size(now: Snapshot) -> int:
    """About how many customers `experiment` keeps, without reading any."""
    return sum(sum(round.known[1:]) + min(round.known[0], _held_out(round)) for round in learnt_from(now))


def experiment(now: Snapshot) -> Dataset:
    """The tested customers whose outcome is known. Arms were drawn at random, whoever chose the customers."""
    answers = Answers(now)
    everyone, labels = answers.fair_audience, answers.trial.labels[~answers.trial.labels.earlier]
    labels = _once_each(now, labels)
    audience = Audience.from_arrays(everyone.features.iloc[labels.rows], everyone.graph[labels.rows])
    outcome = labels.outcome * now.design.money().sign  # so that the best-ranked are those whom the offer helps
    return replace(Dataset.trial(audience, labels.arm, outcome, labels.chances), round=labels.round)


def _held_out(round: Round) -> int:
    """Budgets count both arms, so a hold-out of everyone is cut to the size of one offer's group."""
    return max(round.known[1:]) if round.holdout == "everyone" else round.known[0]


def _once_each(now: Snapshot, labels: Labels) -> Labels:
    """Each customer's first label, after that cut: another would put them among both the taught and the scored."""
    rng, parts = stream(now.seed, Stream.HOLDOUT_SAMPLE), []
    for round in learnt_from(now):
        own = labels[labels.round == round.number]
        share = _held_out(round) / max(1, np.sum(~own.treated))
        parts.append(own.thinned(share, rng) if 0 < share < 1 else own)
    kept = Labels(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(labels)})
    return kept[np.sort(np.unique(kept.customer, return_index=True)[1])]
