"""A campaign's own results as a logged trial."""

from dataclasses import replace

from engine.benchmark.dataset import Dataset
from engine.data.audience import Audience
from engine.store import campaigns, ledger
from engine.store.audiences import MODEL_PARTS, load_audience
from engine.store.campaigns import Round, Stored
from engine.store.workspace import Workspace

PREFIX = "campaign:"
MIN_RESULTS = 200


def experiments(workspace: Workspace) -> dict[str, Stored]:
    """The campaigns with enough results to compare methods on, by data set name."""
    stored = (campaigns.load(workspace, number) for number in campaigns.names(workspace).values())
    return {PREFIX + campaign.name: campaign for campaign in stored if results(campaign) >= MIN_RESULTS}


def results(campaign: Stored) -> int:
    return sum(round.size - round.pending for round in _rounds(campaign))


def fingerprint(campaign: Stored) -> list[str]:
    tables = [campaign.tables[part] for part in MODEL_PARTS]
    return [campaign.folder.name, *tables, *(round.labels_hash for round in _rounds(campaign))]


def experiment(workspace: Workspace, campaign: Stored) -> Dataset:
    """The tested customers whose outcome is known. Arms were drawn at random, whoever chose the customers."""
    from engine.campaign import Campaign

    rows = ledger.read(workspace, campaign.id, [round.number for round in _rounds(campaign)])
    rows = rows.dropna(subset="outcome").drop_duplicates("row")
    row, treated, outcome, probability, number = (
        rows[name].to_numpy() for name in ("row", "treated", "outcome", "probability", "round")
    )
    everyone = load_audience(campaign.folder, campaign.tables)
    leaks = Campaign(workspace, campaign.id).leaks()  # left out here as in the campaign itself
    audience = Audience.from_arrays(everyone.features.drop(columns=list(leaks)).iloc[row], everyone.graph[row])
    return replace(Dataset.trial(audience, treated, outcome, probability), round=number)


def _rounds(campaign: Stored) -> list[Round]:
    return [round for round in campaign.rounds if round.kind != "rollout"]
