"""A batch summed up for a page: who is in it, why, and how it covers the groups of similar customers."""

from typing import Any

import numpy as np
import pandas as pd

from engine.acquisition.base import CRITERIA
from engine.acquisition.belief import thin
from engine.acquisition.coverage import audience_map, cluster_coverage, cluster_samples
from engine.acquisition.reasons import WHY, idle_weights
from engine.acquisition.traits import Traits
from engine.campaign import rounds
from engine.campaign.proposals import Proposals
from engine.store import ledger

USUAL, GROUP, BATCH = 4000, 200, 4000  # customers who stand for the audience, for a group and for the batch
MEMBERS, COLUMNS = 10, 12  # shown for a group
PREVIEW = 200  # customers of the batch that a page lists
PHRASES = 3
GROUP_GAP, BATCH_GAP = 0.35, 0.15  # standard deviations from the usual that are worth a phrase
CLEAR = 4  # standard errors, so that an even draw is said to lean toward nothing


def overview(proposals: Proposals, number: int | None) -> dict[str, Any]:
    """Of the proposal, or of a committed round."""
    now = proposals.now
    if number is not None:
        now.round(number, "test")
    names = [offer.name for offer in now.design.offers]
    inputs = proposals.ledger_inputs if number else proposals.inputs, number, names
    return now.cached("overview", 2, inputs, lambda: _overview(proposals, number))


def _overview(proposals: Proposals, number: int | None) -> dict[str, Any]:
    now, idle = proposals.now, {}
    if number is None:
        whole, holdout, toward = proposals.proposal, now.design.holdout, proposals.method.toward
        idle = idle_weights(now.design.settings.strategy, proposals.scored, bool(now.audience.degree.any()))
    else:
        round = now.round(number, "test")
        whole, holdout, toward = now.arms(round), round.holdout, round.method.toward if round.method else "picks"
    batch = whole[whole["treated"]] if holdout == "everyone" else whole
    so_far = now.among([r for r in now.tests if r.number <= (number or np.inf)]) & now.used
    so_far = np.union1d(batch["row"], np.flatnonzero(so_far))
    clusters = proposals.clusters
    batch = batch.assign(cluster=clusters.label[batch["row"]], score=batch[list(CRITERIA)].sum(axis=1))
    shown = batch.sort_values(["audit", "score"], ascending=[True, False]).head(PREVIEW).reset_index(drop=True)
    offer = rounds.offer_names(now, shown["arm"].to_numpy())
    coverage = cluster_coverage(clusters, batch, so_far, np.flatnonzero(now.population))
    return {
        "customers": shown.assign(customer_id=now.audience.ids[shown["row"]], offer=offer),
        "size": len(whole),
        "treated": whole["treated"].sum(),
        "sizes": ledger.arm_sizes(whole["arm"].to_numpy(), len(now.design.offers)),
        "audit": whole["audit"].sum(),
        "criteria": batch[list(CRITERIA)].mean().dropna().astype(float).to_dict(),
        "map": audience_map(clusters, batch),
        "toward": toward,
        "why": WHY[toward],
        "idle": idle,
    } | _in_words(proposals, batch["row"].to_numpy(), coverage)


def _in_words(proposals: Proposals, batch: np.ndarray, coverage: pd.DataFrame) -> dict[str, Any]:
    """Groups and axes are set against all customers, and the batch against those who could have been in it."""
    now, clusters, rng = proposals.now, proposals.clusters, np.random.default_rng(0)
    usual, eligible = (thin(rows, USUAL, rng) for rows in (np.arange(now.customers), np.flatnonzero(now.population)))
    sample, drawn = cluster_samples(clusters, np.arange(now.customers), GROUP), thin(batch, BATCH, rng)
    traits = Traits(now.audience, usual, sample["row"].to_numpy())
    groups = sample.groupby("cluster")["row"]
    about = {cluster: "; ".join(traits.describe(rows.to_numpy(), PHRASES, GROUP_GAP)) for cluster, rows in groups}
    leaning = []
    if len(eligible):
        least = max(BATCH_GAP, CLEAR * np.sqrt(1 / len(drawn) + 1 / len(eligible)))
        leaning = Traits(now.audience, eligible, drawn).describe(drawn, PHRASES, least)

    members = cluster_samples(clusters, batch, MEMBERS // 2)
    members = pd.concat([members, sample[~sample["row"].isin(batch)]]).groupby("cluster").head(MEMBERS)
    rows = members["row"].to_numpy()
    own = {
        "cluster": members["cluster"].to_numpy(),
        "customer_id": now.audience.ids[rows],
        "in_batch": np.isin(rows, batch),
    }
    features = now.audience.features.iloc[rows].drop(columns=list(own), errors="ignore").iloc[:, :COLUMNS]
    return {
        "coverage": coverage.assign(about=[about.get(c) or "Much like all customers" for c in coverage["cluster"]]),
        "members": pd.DataFrame(own).join(features.reset_index(drop=True)),
        "axes": traits.name_axes(clusters.position[usual]),
        "traits": leaning,
    }
