"""Benchmark results in words, for the page and the command alike."""

import math

import pandas as pd

from dashboard.wording.formats import BLANK, count, number, percent
from engine.acquisition import STRATEGIES
from engine.benchmark import summary
from engine.benchmark.methods import compared
from engine.benchmark.summary import WIDEST
from engine.design.settings import Settings
from engine.models import MODELS

# Each measure's name, and what it means. The first one that a benchmark has is shown first.
MEASURES = {
    "pehe": ("Error (PEHE)", "Mean squared error of each customer's predicted effect. Lower is better."),
    "matched": (
        "Lift from the best offer",
        "The effect if everyone gets the offer forecast to suit them. Higher is better.",
    ),
    "qini": ("Qini area × 1,000", "How much better than chance the ranking is. Higher is better."),
    "up20": ("Lift in top 20%", "The offer's effect on the best-ranked fifth (up@20). Higher is better."),
    "up40": ("Lift in top 40%", "The offer's effect on the best-ranked two fifths (up@40). Higher is better."),
    "relative_pehe": ("Error against random", "PEHE as a share of the same model's at random. Lower is better."),
    "ess": ("Customers needed", "As a share of those that random sampling needs for the same error. Lower is better."),
    "seconds": ("Seconds", "Time to choose, learn and predict once. Lower is better."),
}
SHARES = ("relative_pehe", "ess")
DIGITS, MOST_DECIMALS = 3, 6


def model(name: str) -> str:
    return compared()[name].label.removesuffix(" (recommended)")


def method(name: str, strategy: str, protocol: str) -> str:
    if protocol == "folds" or name not in MODELS:  # no strategy chooses its customers
        return model(name)
    return f"{model(name)} · {STRATEGIES[strategy].label}".removesuffix(" (recommended)")


def budget(value: float, labels: float | None = None) -> str:
    """With `labels`, a share says how many customers it came to."""
    if value >= 1:
        return count(value, "customer")
    return f"{percent(value)} of the data" if labels is None else f"{count(labels, 'customer')} ({percent(value)})"


def budgets(board: pd.DataFrame) -> dict[float, str]:
    """One data set's budgets in words, by the customers that they came to: shares and counts fall into one order."""
    labels = board.groupby("budget")["labels"].mean().sort_values(kind="stable")
    return {value: budget(value, size) for value, size in labels.items()}


def duration(seconds: float) -> str:
    if seconds < 55:
        return "under a minute"
    return "about " + (count(seconds / 60, "minute") if seconds < 5400 else count(seconds / 3600, "hour"))


def estimate(measure: str, value: float, low: float = math.nan, high: float = math.nan, decimals: int = 2) -> str:
    def write(figure: float) -> str:
        if measure not in SHARES:
            return number(figure, decimals=decimals)
        return f"{count(100 * figure)}%" if figure <= WIDEST else f"over {count(100 * WIDEST)}%"

    return write(value) + ("" if math.isnan(low) else f" ({write(low)} to {write(high)})")


def named(rows: pd.DataFrame) -> pd.DataFrame:
    """With a `method` column, and each row's estimate as `text` if it has one, to one precision a measure."""
    rows = rows.assign(method=list(map(method, rows["model"], rows["strategy"], rows["protocol"])))
    if "value" not in rows:
        return rows
    sizes = rows["value"].abs().where(lambda size: size > 0).groupby(rows["measure"])
    rows = rows.assign(decimals=list(map(_decimals, sizes.transform("median"))))
    parts = (rows[name] for name in ("measure", "value", "low", "high", "decimals"))
    return rows.assign(text=list(map(estimate, *parts)))


def _decimals(typical: float) -> int:
    return min(max(DIGITS - 1 - math.floor(math.log10(typical)), 0), MOST_DECIMALS) if typical > 0 else 0


def leaderboard(board: pd.DataFrame) -> pd.DataFrame:
    """One data set and budget: a row a method, in the order given, and a column a measure."""
    board = named(board)
    table = board.groupby("method", sort=False)["seeds"].max().to_frame("Seeds")
    for measure, (name, _) in MEASURES.items():
        rows = board[board["measure"] == measure].set_index("method")
        if len(rows):
            table[name] = rows["text"]
        if rows["published"].notna().any():
            table[f"{name}, published"] = _published(rows)
    return table.fillna(BLANK).rename_axis("Method")


def across(board: pd.DataFrame) -> pd.DataFrame:
    """One measure and budget: a row a data set and a column a method."""
    board, table = named(board), pd.DataFrame(index=board["data"].unique())
    for name, rows in board.set_index("data").groupby("method", sort=False):
        table[name] = rows["text"]
        if rows["published"].notna().any():
            table[f"{name}, published"] = _published(rows)
    return table.fillna(BLANK).rename_axis("Data")


def differences(pairs: pd.DataFrame) -> pd.DataFrame:
    names = {"method": "Method", "seeds": "Seeds", "text": "Difference", "verdict": "Verdict"}
    return named(pairs)[list(names)].rename(columns=names).set_index("Method")


def against_peers(ranked: pd.DataFrame, cells: pd.DataFrame) -> str:
    """The default beside the best of the peers, where both ran. `ranked` is one measure's named rows, best first."""
    ours, peers = ranked[ranked["model"] == Settings().model], ranked[~ranked["model"].isin(list(MODELS))]
    if ours.empty or peers.empty:
        return ""
    own = ours.sort_values("strategy", key=lambda name: name != Settings().strategy, kind="stable").iloc[0]
    peer = peers.iloc[0]
    pairs = named(summary.differences(cells, own["measure"], (peer["model"], peer["strategy"])))
    verdicts = {"better": "which is clearly better", "worse": "which is clearly worse"}
    verdict = next((verdicts.get(one) for one in pairs.loc[pairs["method"] == own["method"], "verdict"]), None)
    # A ratio to a figure that may be zero means nothing.
    comparable = own["value"] > 0 and peer["low"] > 0
    figure = f"{number(own['value'] / peer['value'], decimals=2)} times its figure" if comparable else own["text"]
    return f"The best peer is “{peer['method']}”. “{own['method']}” has {figure}, {verdict or 'which may be luck'}."


def failures(results: pd.DataFrame) -> pd.DataFrame:
    failed = named(results[results["state"] == "failed"]).groupby(["data", "method", "error"], sort=False).size()
    return failed.rename_axis(["Data", "Method", "Why"]).reset_index(name="Runs")


def _published(rows: pd.DataFrame) -> pd.Series:
    figures = zip(rows["measure"], rows["published"], rows["published_sd"], strict=True)
    texts = [  # to the papers' own two decimals
        estimate(measure, value) + ("" if math.isnan(sd) else f" ± {number(sd, decimals=2)}")
        for measure, value, sd in figures
    ]
    return pd.Series(texts, rows.index)
