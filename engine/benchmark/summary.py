"""Cells summed up over seeds, with 95% intervals. Every function takes `Benchmark.results()` or some of its rows."""

from importlib.resources import files

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from engine.benchmark.measures import RANKING, effective_sample_size

METHOD = ["model", "strategy"]
SPLIT = ["data", "protocol", "budget"]  # with the seed, these fix the test set and the number of labels
MEASURES = {"up20": 1, "up40": 1, "qini": 1, "matched": 1, "pehe": -1, "seconds": -1}  # 1 where more is better
ESTIMATE = ["value", "low", "high"]
POOLED = "all"
MIN_SEEDS = 3  # for an interval: two say next to nothing about their own spread
WIDEST = 10  # a share of random sampling's figure whose interval ends above this is given none

Estimate = tuple[float, float, float]


def interval(values: np.ndarray, parts: np.ndarray | None = None) -> Estimate:
    """The mean over seeds and its t interval, if there are enough.

    Seeds on one trial share its customers and so its luck. `parts` (seeds x parts: the same measure on fixed
    parts of the customers) adds that error, which more seeds cannot lower.
    """
    values = values[np.isfinite(values)]
    mean = values.mean() if len(values) else np.nan
    samples = [values]
    if parts is not None:
        known = np.isfinite(parts)
        samples.append((np.where(known, parts, 0).sum(0) / np.maximum(1, known.sum(0)))[known.any(0)])
    counts = np.array([len(sample) for sample in samples])
    if counts.min() < MIN_SEEDS:
        return mean, np.nan, np.nan
    variances = np.array([sample.var(ddof=1) for sample in samples]) / counts
    if variances.sum() == 0:
        return mean, mean, mean
    freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()  # Welch and Satterthwaite's
    half = stdtrit(freedom, 0.975) * np.sqrt(variances.sum())
    return mean, mean - half, mean + half


def leaderboard(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each method, budget and measure. `relative_pehe` and `ess` are against the same model at random."""
    done, rows = results[results["state"] == "done"], []
    for (data, protocol, model), cells in done.groupby(["data", "protocol", "model"], sort=False):
        random = cells[cells["strategy"] == "random"]
        for strategy, curve in cells.groupby("strategy", sort=False):
            for budget, cell in curve.groupby("budget"):
                head = [data, protocol, budget, model, strategy, cell["paper"].all(), cell["labels"].mean(), len(cell)]
                found = {name: interval(cell[name].to_numpy(), _parts(cell, name)) for name in MEASURES}
                if strategy != "random":
                    found |= _against_random(cell, curve, random)
                rows += [[*head, name, *estimate] for name, estimate in found.items() if np.isfinite(estimate[0])]
    board = pd.DataFrame(rows, columns=[*SPLIT, *METHOD, "paper", "labels", "seeds", "measure", *ESTIMATE])
    board = board.astype(dict.fromkeys(["budget", "labels", *ESTIMATE], float) | {"seeds": int})  # even if empty
    board["low"] = board["low"].mask(~board["measure"].isin(RANKING) & (board["low"] < 0), 0)
    # Shares and counts fall into one order: that of the customers they came to.
    curves = board.groupby(["data", "protocol", *METHOD], sort=False).ngroup()
    return _with_published(board.iloc[np.lexsort([board["labels"], curves])].reset_index(drop=True))


def differences(results: pd.DataFrame, measure: str, reference: tuple[str, str]) -> pd.DataFrame:
    """Each method minus the `reference` (model, strategy), on the splits that both have run."""
    done, rows = results[results["state"] == "done"], []
    for split, cells in done.groupby(SPLIT, sort=False):
        methods = {method: cell.set_index("seed") for method, cell in cells.groupby(METHOD, sort=False)}
        base = methods.pop(tuple(reference), None)
        for method, cell in methods.items():
            if base is None or (seeds := cell.index.intersection(base.index)).empty:
                continue
            ours, theirs = cell.loc[seeds], base.loc[seeds]
            parts = _parts(ours, measure)
            gaps = None if parts is None else parts - _parts(theirs, measure)
            value, low, high = interval((ours[measure] - theirs[measure]).to_numpy(), gaps)
            side = MEASURES[measure] * (int(low > 0) - int(high < 0))
            rows.append(
                [*split, *method, measure, len(seeds), value, low, high, ["cannot tell", "better", "worse"][side]]
            )
    return pd.DataFrame(rows, columns=[*SPLIT, *METHOD, "measure", "seeds", *ESTIMATE, "verdict"])


def pooled(results: pd.DataFrame) -> pd.DataFrame:
    """`relative_pehe` and `ess` over all data sets together, each data set and seed counting as one repeat."""
    known = results[results["pehe"].notna()]
    repeats = known.assign(seed=known.groupby(["data", "seed"]).ngroup(), data=POOLED, parts=None)
    board = leaderboard(repeats if known["data"].nunique() > 1 else repeats[:0])
    return board[board["measure"].isin(["relative_pehe", "ess"])]


def ranked(board: pd.DataFrame, measure: str) -> pd.DataFrame:
    """A leaderboard's rows for one measure, best first."""
    return board[board["measure"] == measure].sort_values("value", ascending=measure not in RANKING, kind="stable")


def to_csv(table: pd.DataFrame) -> str:
    return table.drop(columns="parts", errors="ignore").to_csv(index=False, float_format="%.6g", lineterminator="\n")


def _parts(cells: pd.DataFrame, measure: str) -> np.ndarray | None:
    parts = [part[measure] for part in cells["parts"] if isinstance(part, dict) and measure in part]
    return np.array(parts, float) if parts else None


def _against_random(cell: pd.DataFrame, curve: pd.DataFrame, random: pd.DataFrame) -> dict[str, Estimate]:
    budget, first_wave = cell["budget"].iloc[0], cell["first_wave"].iloc[0]
    pairs = curve.merge(random[["seed", "budget", "pehe"]], on=["seed", "budget"], suffixes=("", "_random"))
    pairs = pairs[(pairs["pehe"] > 0) & (pairs["pehe_random"] > 0)]
    here = pairs[pairs["budget"] == budget]
    if here.empty or budget == first_wave:
        return {}
    value, low, high = np.exp(interval(np.log(here["pehe"] / here["pehe_random"]).to_numpy()))
    # Only seeds with a whole curve count, or a hard seed's missing point would tilt it.
    pairs = pairs[pairs.groupby("seed")["budget"].transform("size") == pairs["budget"].nunique()]
    found = {"relative_pehe": (value, low, high), "ess": _ess(pairs, round(here["labels"].mean()), first_wave)}
    return {name: (one[0], np.nan, np.nan) if one[2] > WIDEST else one for name, one in found.items()}


def _ess(pairs: pd.DataFrame, labels: int, first_wave: int) -> Estimate:
    """With a jackknife interval: the curves are fitted again without each seed in turn."""
    seed = pairs["seed"].to_numpy()
    ours, random = (pd.Series(pairs[name].to_numpy(), pairs["labels"].to_numpy()) for name in ("pehe", "pehe_random"))
    seeds = np.unique(seed)
    value = effective_sample_size(ours, random, labels, first_wave)
    without = np.array([effective_sample_size(ours[seed != s], random[seed != s], labels, first_wave) for s in seeds])
    if len(seeds) < MIN_SEEDS:
        return value, np.nan, np.nan
    half = stdtrit(len(seeds) - 1, 0.975) * np.sqrt((len(seeds) - 1) * without.var())
    return value, value - half, value + half


def _with_published(board: pd.DataFrame) -> pd.DataFrame:
    """The papers' figures, beside rows that ran the same data with the paper's settings."""
    with files("engine.benchmark").joinpath("published.csv").open() as file:
        table = pd.read_csv(file)
    keys = [*SPLIT, *METHOD, "measure"]
    # B-EMCMITE's table names no budget, so it stands beside each.
    budgets = board["budget"].where(board["protocol"] != "one-shot", 0)
    rows = pd.MultiIndex.from_frame(board[keys].assign(budget=budgets))
    found = table.set_index(keys).reindex(rows).set_axis(board.index)
    return board.drop(columns="paper").join(found.where(board["paper"].astype(bool), axis=0))
