import numpy as np
import pandas as pd
import pytest

from dashboard.cli import main
from dashboard.wording import money as wording
from engine.benchmark.money import campaigns, methods, runner, summary
from engine.benchmark.money.campaigns import run_campaign
from engine.benchmark.money.market import Market
from engine.benchmark.money.runner import MoneyBenchmark
from engine.data.audience import Audience
from engine.design.offers import Offer
from engine.errors import InputError


def two_tastes(count=4000):
    """Each offer adds 40 points for its own half of the customers."""
    x = np.random.default_rng(0).choice([0.0, 1], (count, 2))
    chance = 0.2 + 0.4 * np.column_stack([0 * x[:, 0], x[:, 0], 1 - x[:, 0]])
    return Market(Audience.from_arrays(x), ["x1", "x2"], chance).priced(10, Offer("A"), Offer("B", voucher=1))


@pytest.mark.parametrize("holdout", ["everyone", "paired"])
def test_a_whole_campaign_gives_each_customer_their_offer(tmp_path, holdout):
    result = run_campaign(tmp_path, "a", two_tastes(), 600, 0, holdout=holdout, rounds=2)
    assert result["share"] == 1 and 0.05 < result["width"] < 0.2


def test_runs_are_kept_and_a_follow_up_learns_from_the_first(tmp_path, monkeypatch):
    monkeypatch.setattr(methods, "_load", lambda *_: two_tastes())
    monkeypatch.setattr(campaigns, "ROUNDS", 1)
    options = {"markets": ["voucher"], "methods": ["ridge", "again"], "offers": 800, "seeds": 1}
    benchmark = MoneyBenchmark(tmp_path, **options)
    benchmark.run(workers=1)
    assert benchmark.results()["share"].tolist() == [1, 1]
    assert [cell.seed for cell in MoneyBenchmark(tmp_path, **options | {"seeds": 2}).left] == [1, 1]


def test_the_headline_compares_with_each_market_s_best_peer():
    shares = {
        "voucher": {"liftplan": 0.6, "ridge": 0.4, "bcf": 0.2, "revealed": 0.8},
        "rare": {"liftplan": 0.8, "ridge": 0.1, "bcf": 0.6, "revealed": 1.0},
        "no-effect": {"liftplan": -0.04, "ridge": -0.1, "bcf": -0.2, "revealed": 0},
    }
    rows = [(m, name, seed, shares[m][name] + 0.03 * seed) for m in shares for name in shares[m] for seed in (-1, 1)]
    results = pd.DataFrame(rows, columns=["market", "model", "seed", "share"]).assign(width=np.nan, covered=np.nan)
    headline = summary.headline(results)
    assert [headline[name] for name in ("share", "best_peer", "loss")] == pytest.approx([0.7, 0.5, 0.5])
    table = wording.tables(summary.shares(results))["Liftplan against the best peer"]
    assert table["Liftplan"].tolist() == ["60% ±3", "80% ±3", "−4% ±3", "70% ±3"]
    assert len(wording.sentences(headline)) == 2


def test_what_is_absent_is_left_out_and_named(tmp_path, monkeypatch):
    monkeypatch.delenv("LIFTPLAN_DATA", raising=False)
    monkeypatch.setattr(runner, "find_spec", lambda name: None)
    benchmark = MoneyBenchmark(tmp_path)
    assert not {"bcf", "forest"} & set(benchmark.results()["model"]) and "grocery" not in set(
        benchmark.results()["market"]
    )
    assert [files.folder for files in benchmark.downloads] == ["hillstrom"] and len(benchmark.skipped) == 4


@pytest.mark.parametrize("wrong", [{"offers": 10}, {"seeds": 0}, {"markets": ["moon"]}, {"methods": ["bayes"]}])
def test_a_benchmark_that_cannot_run_is_refused(tmp_path, wrong):
    with pytest.raises(InputError):
        MoneyBenchmark(tmp_path, **wrong)


def test_the_command_prints_the_shares(tmp_path, capsys):
    command = ["--workspace", str(tmp_path), "bench", "money", "--data", "no-effect", "--seeds", "2"]
    assert not main([*command, "--models", "plain", "--workers", "1", "--csv", str(tmp_path / "shares.csv")])
    assert "Shop, a voucher that does nothing  " in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "shares.csv").iloc[0].tolist() == ["no-effect", "plain", 0, 0]
    assert main([*command, "--rounds", "2"])
