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
    return now.cached("overview", 3, inputs, lambda: _overview(proposals, number))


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
    now = proposals.now
    groups = now.cached("groups", 1, (now.audience_files, now.seed), lambda: _groups(proposals))
    about = coverage["cluster"].map(groups["about"].set_index("cluster")["about"])
    return {
        "coverage": coverage.assign(about=about),
        "members": _members(proposals, batch, groups["members"]),
        "axes": groups["axes"],
        "traits": _leaning(proposals, batch),
    }


def _groups(proposals: Proposals) -> dict[str, Any]:
    """What is the same for every batch: the groups and the map's axes in words, and a few members of each group."""
    now, clusters = proposals.now, proposals.clusters
    usual = thin(np.arange(now.customers), USUAL, np.random.default_rng(0))
    sample = cluster_samples(clusters, np.arange(now.customers), GROUP)
    traits, rows = Traits(now.audience, usual, sample["row"].to_numpy()), sample["row"].to_numpy()
    numbers = range(int(clusters.label.max()) + 1)
    phrases = (traits.describe(rows[sample["cluster"] == number], PHRASES, GROUP_GAP) for number in numbers)
    about = ["; ".join(own) or "Much like all customers" for own in phrases]
    return {
        "about": pd.DataFrame({"cluster": numbers, "about": about}),
        "axes": traits.name_axes(clusters.position[usual]),
        "members": sample,
    }


def _leaning(proposals: Proposals, batch: np.ndarray) -> list[str]:
    """How the batch clearly differs from those who could have been in it."""
    now, rng = proposals.now, np.random.default_rng(0)
    eligible, drawn = thin(np.flatnonzero(now.population), USUAL, rng), thin(batch, BATCH, rng)
    if not len(eligible):
        return []
    least = max(BATCH_GAP, CLEAR * np.sqrt(1 / len(drawn) + 1 / len(eligible)))
    return Traits(now.audience, eligible, drawn).describe(drawn, PHRASES, least)


def _members(proposals: Proposals, batch: np.ndarray, sample: pd.DataFrame) -> pd.DataFrame:
    """A few customers of each group with their features: some of the batch, and then others of the `sample`."""
    audience, drawn = proposals.now.audience, cluster_samples(proposals.clusters, batch, MEMBERS // 2)
    members = pd.concat([drawn, sample[~sample["row"].isin(batch)]]).groupby("cluster").head(MEMBERS)
    rows = members["row"].to_numpy()
    own = {
        "cluster": members["cluster"].to_numpy(),
        "customer_id": audience.ids[rows],
        "in_batch": np.isin(rows, batch),
    }
    features = audience.features.iloc[rows].drop(columns=list(own), errors="ignore").iloc[:, :COLUMNS]
    return pd.DataFrame(own).join(features.reset_index(drop=True))
