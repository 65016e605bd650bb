"""How a batch spreads over the audience, small enough to draw."""

import numpy as np
import pandas as pd

from engine.acquisition.clusters import Clusters

MAP_POINTS = 400  # a browser takes about a fifth of a millisecond to draw each


def cluster_coverage(clusters: Clusters, batch: pd.DataFrame, tested: np.ndarray, eligible: np.ndarray) -> pd.DataFrame:
    """Customers in each cluster, largest first: in the audience, eligible, in the batch, with an offer, tested so far.

    `covered` is the share tested, of those who are eligible or have been tested.
    """
    rows = batch["row"].to_numpy()
    groups = {"audience": slice(None), "batch": rows, "treated": rows[batch["treated"]], "so_far": tested}
    groups["eligible"] = np.r_[eligible, tested[~np.isin(tested, eligible)]]  # a union of millions would be slow
    count = int(clusters.label.max()) + 1
    frame = pd.DataFrame({name: np.bincount(clusters.label[group], minlength=count) for name, group in groups.items()})
    frame["covered"] = frame["so_far"] / frame["eligible"].clip(lower=1)
    return frame.rename_axis("cluster").reset_index().sort_values("audience", ascending=False, kind="stable")


def cluster_samples(clusters: Clusters, rows: np.ndarray, most: int) -> pd.DataFrame:
    """At `most` so many of these rows from each cluster, at random: `row` and `cluster`."""
    rows = np.random.default_rng(0).permutation(rows)
    return pd.DataFrame({"row": rows, "cluster": clusters.label[rows].astype(int)}).groupby("cluster").head(most)


def audience_map(clusters: Clusters, batch: pd.DataFrame) -> pd.DataFrame:
    """A sample of the audience and of the batch: x, y, cluster and group ("audience", "offer" or "hold-out")."""
    customers = len(clusters.label)
    others = np.random.default_rng(0).choice(customers, min(customers, MAP_POINTS), replace=False)
    shown = batch.sample(min(len(batch), MAP_POINTS), random_state=0)
    rows = np.r_[others, shown["row"]]
    group = np.r_[np.full(len(others), "audience"), np.where(shown["treated"], "offer", "hold-out")]
    x, y = clusters.position[rows].T
    return pd.DataFrame({"x": x, "y": y, "cluster": clusters.label[rows], "group": group})
