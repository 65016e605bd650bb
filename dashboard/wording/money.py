"""The benchmark in money, as sentences and tables for the page and the command alike."""

import math

import pandas as pd

from dashboard.wording.formats import BLANK
from engine.benchmark.money.markets import MARKETS
from engine.benchmark.money.methods import FOLLOW_UPS, MAIN, OURS, PAIRED, QUARTER, REVEALED, WAYS
from engine.benchmark.money.peers import PEERS
from engine.benchmark.money.summary import AVERAGE, BEST_PEER

LABELS = {name: way.label for name, way in WAYS.items()} | {BEST_PEER: "The best peer"}
PLACES = {name: recipe.label for name, recipe in MARKETS.items()} | {AVERAGE: "Average where an offer pays"}
TABLES = {
    "Liftplan against the best peer": [OURS, QUARTER, PAIRED, BEST_PEER, REVEALED],
    "Each peer": [name for name in MAIN if name in PEERS],
    "Running it again": list(FOLLOW_UPS),
}
KEY = (
    "Each figure is the true profit of the final list as a share of the best possible list's, ± one standard error. "
    "Where no offer pays, 0% is the best, and −100% is what sending to everyone loses."
)


def sentences(figures: dict[str, float]) -> list[str]:
    """`figures` come from `summary.headline`. A sentence is left out until all of its figures are known."""
    templates = {
        ("share", "best_peer"): "From as many offers, Liftplan's list earns {:.0%} of the best possible profit, and "
        "the best A/B test with machine learning {:.0%}.",
        ("quarter",): "From a quarter of the offers, Liftplan earns {:.0%}.",
        ("revealed", "loss"): "The features reveal {:.0%}, of which Liftplan misses {:.2f} times what that peer does.",
        ("width",): "Its range for the mean effect is {:.2f} times as wide as an A/B test's.",
        ("paired_width",): "With paired hold-outs it is {:.2f} times as wide.",
    }
    known = {text: [figures[name] for name in names] for names, text in templates.items()}
    return [text.format(*values) for text, values in known.items() if all(map(math.isfinite, values))]


def tables(shares: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By title: a row a market and a column a method, for those that have any result."""
    text = shares.assign(text=[_cell(*pair) for pair in zip(shares["share"], shares["error"], strict=True)])
    wide = text.pivot(index="market", columns="model", values="text")
    wide = wide.loc[[name for name in PLACES if name in wide.index]].rename(index=PLACES).rename_axis("Market")
    found = {title: wide[[name for name in names if name in wide]].dropna(how="all") for title, names in TABLES.items()}
    return {
        title: table.fillna(BLANK).rename(columns=LABELS).rename_axis(columns=None).reset_index()
        for title, table in found.items()
        if table.size
    }


def failures(results: pd.DataFrame) -> list[str]:
    failed = results.dropna(subset="error").drop_duplicates(["market", "model", "error"])
    return [f"{LABELS[run.model]} on {PLACES[run.market]}: {run.error}" for run in failed.itertuples()]


def _cell(share: float, error: float) -> str:
    return f"{round(100 * share)}%".replace("-", "−") + (f" ±{100 * error:.0f}" if math.isfinite(error) else "")
