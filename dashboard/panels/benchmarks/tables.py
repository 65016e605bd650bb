"""Benchmark results in words."""

import math
from functools import partial

import pandas as pd

from dashboard.wording.formats import BLANK, count, number, percent
from engine.acquisition import STRATEGIES
from engine.models import MODELS

# Each measure's name, and what it means. The first one that a benchmark has is shown first.
MEASURES = {
    "pehe": ("Error (PEHE)", "Mean squared error of each customer's predicted effect. Lower is better."),
    "qini": ("Qini area × 1,000", "How much better than chance the ranking is. Higher is better."),
    "up20": ("Lift in top 20%", "The offer's effect on the best-ranked fifth (up@20). Higher is better."),
    "up40": ("Lift in top 40%", "The offer's effect on the best-ranked two fifths (up@40). Higher is better."),
    "relative_pehe": ("Error against random", "PEHE as a share of the same model's at random. Lower is better."),
    "ess": ("Customers needed", "As a share of those that random sampling needs for the same error. Lower is better."),
    "seconds": ("Seconds", "Time to choose, learn and predict once. Lower is better."),
}
SHARES = ("relative_pehe", "ess")


def method(model: str, strategy: str, protocol: str) -> str:
    labels = [MODELS[model].label] + ([] if protocol == "folds" else [STRATEGIES[strategy].label])
    return " · ".join(labels).replace(" (recommended)", "")


def budget(value: float) -> str:
    return f"{percent(value)} of the data" if value < 1 else count(value, "customer")


def duration(seconds: float) -> str:
    if seconds < 55:
        return "under a minute"
    return "about " + (count(seconds / 60, "minute") if seconds < 5400 else count(seconds / 3600, "hour"))


def estimate(measure: str, value: float, low: float = math.nan, high: float = math.nan) -> str:
    size = max(abs(value), abs(low), abs(high))
    decimals = 1 - math.floor(math.log10(size)) if 1e-6 < size < 0.01 else None  # rare outcomes have tiny effects
    write = percent if measure in SHARES else partial(number, decimals=decimals)
    return write(value) + ("" if math.isnan(low) else f" ({write(low)} to {write(high)})")


def named(rows: pd.DataFrame) -> pd.DataFrame:
    """With a `method` column, and each row's estimate as `text` if it has one."""
    rows = rows.assign(method=list(map(method, rows["model"], rows["strategy"], rows["protocol"])))
    if "value" not in rows:
        return rows
    return rows.assign(text=list(map(estimate, rows["measure"], rows["value"], rows["low"], rows["high"])))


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


def failures(results: pd.DataFrame) -> pd.DataFrame:
    failed = named(results[results["state"] == "failed"]).groupby(["data", "method", "error"], sort=False).size()
    return failed.rename_axis(["Data", "Method", "Why"]).reset_index(name="Runs")


def _published(rows: pd.DataFrame) -> pd.Series:
    figures = zip(rows["measure"], rows["published"], rows["published_sd"], strict=True)
    texts = [
        estimate(measure, value) + ("" if math.isnan(sd) else f" ± {number(sd)}") for measure, value, sd in figures
    ]
    return pd.Series(texts, rows.index)
