"""The runs summed up: each method on each market, and Liftplan against the best peer."""

import numpy as np
import pandas as pd

from engine.benchmark.money.markets import MARKETS
from engine.benchmark.money.methods import OURS, PAIRED, PLAIN, QUARTER, REVEALED
from engine.benchmark.money.peers import PEERS

BEST_PEER, AVERAGE = "best peer", "average"


def shares(results: pd.DataFrame) -> pd.DataFrame:
    """By `market` and `model`: the mean `share` of the best possible profit, and its standard `error` over the seeds.

    Each market's best peer is picked on these same runs, which favours the peers. The average is over the markets where
    an offer pays, and over the seeds that have run on all of them.
    """
    runs = results.dropna(subset="share")
    peers = runs[runs["model"].isin(list(PEERS))].groupby(["market", "model"])["share"].mean()
    best = runs[pd.MultiIndex.from_frame(runs[["market", "model"]]).isin(list(peers.groupby("market").idxmax()))]
    runs = pd.concat([runs, best.assign(model=BEST_PEER)])
    paying = runs[runs["market"].isin([name for name, recipe in MARKETS.items() if recipe.pays])]
    # Seed by seed, since a peer's luck with one seed is partly the same on every market.
    seeds = paying.groupby(["model", "seed"], sort=False)["share"].agg(share="mean", markets="size").reset_index()
    runs = pd.concat([runs, seeds[seeds["markets"] == paying["market"].nunique()].assign(market=AVERAGE)])
    return runs.groupby(["market", "model"], sort=False)["share"].agg(share="mean", error="sem").reset_index()


def headline(results: pd.DataFrame) -> dict[str, float]:
    """Averages over the markets; NaN where a method has not run.

    `loss` is the profit that Liftplan misses of what the features reveal, over what the best peer misses. `width` and
    `paired_width` are those of the mean effect's range over an A/B test's; `covered` is how often it held the truth.
    """
    table = shares(results)
    mean = table[table["market"] == AVERAGE].set_index("model")["share"]
    ours, quarter, peer, most = (float(mean.get(name, np.nan)) for name in (OURS, QUARTER, BEST_PEER, REVEALED))
    widths = results.groupby(["market", "model"])["width"].mean().unstack().reindex(columns=[OURS, PAIRED, PLAIN])
    return {
        "share": ours,
        "quarter": quarter,
        "best_peer": peer,
        "revealed": most,
        "loss": (most - ours) / (most - peer) if most > peer else np.nan,
        "width": float((widths[OURS] / widths[PLAIN]).mean()),
        "paired_width": float((widths[PAIRED] / widths[PLAIN]).mean()),
        "covered": float(results["covered"].mean()),
    }
