import numpy as np
import pandas as pd
import pytest
from scipy import stats

from engine.benchmark import summary
from engine.benchmark.dataset import Dataset
from engine.benchmark.grid import Cell
from engine.benchmark.measures import measure, measure_parts
from engine.benchmark.simulations import simulate


def table(*cells):
    blank = dict.fromkeys(summary.MEASURES, np.nan) | {"parts": None, "state": "done"}
    return pd.DataFrame([vars(cell) | blank | {"labels": cell.budget} | found for cell, found in cells])


def cell(strategy="random", seed=0, budget=100, model="bayes", data="lu-lu", protocol="rounds", **settings):
    return Cell(data, protocol, model, strategy, budget, seed, **settings)


def test_an_interval_over_seeds_is_students_and_two_seeds_have_none():
    values = np.array([1.0, 2.5, 1.7, 4.0])
    assert summary.interval(values)[1:] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert np.isnan(summary.interval(values[:2])[1:]).all()


@pytest.mark.parametrize(
    "measure, gaps, verdict",
    [
        ("qini", [1, 1.1, 0.9], "better"),
        ("pehe", [1, 1.1, 0.9], "worse"),
        ("qini", [1, -1, 0.5], "cannot tell"),
        ("qini", [0, 0, 0], "cannot tell"),
        ("qini", [50], "cannot tell"),
    ],
)
def test_differences_are_paired_by_split(measure, gaps, verdict):
    theirs = [(cell(seed=seed), {measure: 100.0 * seed}) for seed in range(5)]
    ours = [(cell("optimal", seed), {measure: 100.0 * seed + gap}) for seed, gap in enumerate(gaps)]
    row = summary.differences(table(*theirs, *ours[::-1]), measure, ("bayes", "random")).iloc[0]
    assert (row["verdict"], row["seeds"], row["value"]) == (verdict, len(gaps), pytest.approx(np.mean(gaps)))


def test_a_trials_own_luck_is_not_taken_for_a_difference():
    """With no effect at all, two steady rankings differ by chance, and by the same amount with every seed."""
    rng, audience, claims = np.random.default_rng(0), simulate("lu-lu", 0, 1000).audience, []
    for _ in range(60):
        data = Dataset.trial(audience, rng.random(1000) < 0.5, rng.normal(size=1000))
        cells = [
            (cell(seed=seed, model=model), measured(data, audience.x[:, column] + 0.05 * rng.normal(size=1000)))
            for column, model in enumerate(["bayes", "bart"])
            for seed in range(3)
        ]
        for results in (table(*cells), table(*cells).assign(parts=None)):
            claims.append(summary.differences(results, "qini", ("bayes", "random"))["verdict"].item() != "cannot tell")
    assert np.mean(claims[::2]) <= 0.1
    assert np.mean(claims[1::2]) > 0.7  # what seeds alone would have claimed


def measured(data, uplift):
    rows = np.arange(len(data))
    return measure(data, rows, uplift) | {"parts": measure_parts(data, rows, uplift).to_dict("list")}


def curves(rng, noise, seeds, **settings):
    return table(
        *(
            (cell(strategy, seed, budget, **settings), {"pehe": (200 / budget) ** power * rng.lognormal(0, noise)})
            for strategy, power in [("random", 1), ("emcm", 2)]
            for seed in range(seeds)
            for budget in (200, 300, 450)
        )
    )


def test_the_board_gives_relative_pehe_and_ess_beside_the_published_figure():
    results = curves(np.random.default_rng(0), 0.02, 8, model="bart", protocol="one-shot", first_wave=200, paper=True)
    board = summary.leaderboard(results).query("budget == 450 and strategy == 'emcm'").set_index("measure")
    assert board.loc["relative_pehe", "low"] < 200 / 450 < board.loc["relative_pehe", "high"]
    assert 0.35 < board.loc["ess", "low"] < 0.4 < board.loc["ess", "high"] < 0.45
    assert board["published"].dropna().to_dict() == {"ess": 0.908}


@pytest.mark.parametrize(
    "data, paper, published",
    [("retailhero-rhc", True, [6.48]), ("retailhero-rhc", False, []), ("retailhero", True, [])],
)
def test_published_figures_stand_only_beside_the_same_data_and_settings(data, paper, published):
    results = table((cell(budget=0.2, model="umgnet", data=data, protocol="folds", paper=paper), {"up20": 1.0}))
    assert summary.leaderboard(results)["published"].dropna().tolist() == published


def test_pooling_counts_every_data_set_and_seed():
    rng = np.random.default_rng(0)
    results = pd.concat([curves(rng, 0.02, 2, data=name) for name in ("lu-lu", "ihdp-1", "ihdp-2")])
    row = summary.pooled(results).query("budget == 450 and measure == 'ess'").iloc[0]
    assert (row["seeds"], row["value"]) == (6, pytest.approx(300 / 450, abs=0.02))


@pytest.mark.parametrize("seeds", [2, 3])
def test_a_range_too_wide_to_say_anything_is_left_out(seeds):
    board = summary.leaderboard(curves(np.random.default_rng(1), 1.5, seeds))
    shares = board[board["measure"].isin(["relative_pehe", "ess"])]
    assert len(shares) > 2 and not (shares["high"] > summary.WIDEST).any()
    assert board["high"].isna().all() == (seeds == 2)


def test_nothing_done_gives_empty_tables():
    results = table((cell(), {"state": "waiting"}), (cell(seed=1), {"state": "failed"}))
    assert summary.leaderboard(results).empty and summary.pooled(results).empty
    assert summary.differences(results, "qini", ("bayes", "random")).empty
