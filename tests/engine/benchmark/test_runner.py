from dataclasses import replace

import pandas as pd
import pytest

from engine import Campaign, InputError, progress
from engine.acquisition import STRATEGIES
from engine.benchmark import history, summary
from engine.benchmark.grid import Grid, cells
from engine.benchmark.methods import PEERS
from engine.benchmark.presets import PRESETS
from engine.benchmark.runner import Benchmark
from engine.models import MODELS, Model, base

GRID = Grid(["linear-linear"], ["plain"], budgets=[40, 80], seeds=2, rounds=2)


@pytest.fixture(autouse=True)
def fitted(monkeypatch):
    """Registers quick models, and lists their fits."""
    fits = []

    def fit(audience, labels, seed, fault=None, paper=False):
        fits.append((len(labels), paper))
        if fault and len(labels) > 50:
            raise RuntimeError("about jo@example.com")
        return base.Fit(
            lambda rows: (audience.x[rows, 0], audience.x[rows, 0] / len(labels)),
            lambda rows: (audience.x[rows, :2], 2 * audience.x[rows, :2]),
        )

    monkeypatch.setattr(base, "quick", fit, raising=False)
    plain = Model("engine.models.base:quick", "Plain", draws=True)
    for name, model in {
        "plain": plain,
        "no-draws": replace(plain, draws=False),
        "faulty": replace(plain, options={"fault": True}),
    }.items():
        monkeypatch.setitem(MODELS, name, model)
    return fits


def run(workspace, *grids):
    Benchmark(workspace, grids).run(1)
    return Benchmark(workspace, grids).results()


def test_adding_a_method_computes_only_its_cells(workspace, fitted):
    first = run(workspace, GRID)
    fitted.clear()
    both = run(workspace, replace(GRID, models=["plain", "no-draws"], first_wave=33))
    assert len(fitted) == 4
    pd.testing.assert_frame_equal(both.query("model == 'plain'").reset_index(drop=True), first)


def test_a_changed_method_setting_or_file_is_computed_again(workspace, retailhero_files, monkeypatch):
    grid = replace(GRID, data=["retailhero"], budgets=[40], seeds=1)
    run(workspace, grid)
    assert not Benchmark(workspace, [grid]).left
    assert Benchmark(workspace, [replace(grid, audit_share=0.2)]).left
    for registry, name in [(MODELS, "plain"), (STRATEGIES, "random")]:
        with monkeypatch.context() as patch:
            patch.setitem(registry, name, replace(registry[name], version=99))
            assert Benchmark(workspace, [grid]).left
    train = retailhero_files / "uplift_train.csv"
    train.write_text(train.read_text().replace(",1\n", ",0\n", 1))
    assert Benchmark(workspace, [grid]).left


def test_a_stopped_run_resumes_where_it_was(workspace, fitted):
    def stop(fraction, text):
        if text.startswith("3 of 4"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), progress.listen(stop):
        run(workspace, GRID)
    assert list(Benchmark(workspace, [GRID]).results()["state"]) == ["done"] * 3 + ["waiting"]
    fitted.clear()
    assert set(run(workspace, GRID)["state"]) == {"done"} and len(fitted) == 1


@pytest.mark.parametrize("protocol", ["rounds", "one-shot"])
def test_a_failing_cell_spoils_nothing_else_and_is_tried_again(workspace, data_folder, protocol):
    grid = replace(
        GRID, data=["linear-linear", "starbucks"], models=["faulty", "plain"], protocol=protocol, first_wave=40
    )
    results = run(workspace, grid)
    failed = results["data"].eq("starbucks") | (results["model"].eq("faulty") & results["budget"].eq(80))
    assert list(results["state"]) == ["failed" if fault else "done" for fault in failed]
    errors = " ".join(results["error"].dropna())
    assert "RuntimeError" in errors and "training.csv" in errors and "jo@" not in errors
    assert len(Benchmark(workspace, [grid]).left) == failed.sum()


def test_one_shot_cells_share_their_first_wave(workspace, fitted):
    run(workspace, replace(GRID, strategies=["random", "uncertainty"], seeds=1, protocol="one-shot", first_wave=20))
    assert [size for size, _ in fitted] == [20, 40, 80, 40, 80]


def test_k_fold_takes_shares_and_the_papers_settings(workspace, fitted):
    run(workspace, replace(GRID, budgets=[0.05, 0.2], seeds=1, protocol="folds", paper=True))
    assert fitted == [(100, True)] * 20 + [(400, True)] * 5


@pytest.mark.parametrize("protocol, largest", [("rounds", 560), ("one-shot", 560), ("folds", 374), ("folds", 300)])
def test_the_largest_budget_that_fits_runs_with_exactly_that_many(workspace, public_data, protocol, largest):
    results = run(workspace, replace(GRID, data=["ihdp-1"], budgets=[largest], seeds=1, protocol=protocol))
    assert results["labels"].iloc[-1] == largest


def test_files_smaller_than_published_are_refused_before_any_run_and_from_then_on(workspace, retailhero_files, fitted):
    grid = replace(GRID, data=["retailhero"], budgets=[40, 5000])
    for attempt in Benchmark(workspace, [grid]).run, lambda: Benchmark(workspace, [grid]):
        with pytest.raises(InputError, match="largest that fits is 2[0-9][0-9]"):
            attempt()
    assert not fitted


def test_peers_learn_from_random_customers_whatever_the_strategy(workspace):
    results = run(
        workspace, replace(GRID, models=["plain", "ridge"], strategies=["uncertainty"], budgets=[400], seeds=1)
    )
    assert results[["model", "strategy"]].to_numpy().tolist() == [["plain", "uncertainty"], ["ridge", "random"]]
    assert results["pehe"].iloc[1] < 0.3
    assert all(peer.load() for peer in PEERS.values())


@pytest.fixture
def own(campaign, respond):
    campaign.configure(rounds=1)
    campaign.record(respond(campaign.ledger(campaign.commit())))
    return replace(GRID, data=["linear-linear", "campaign:spring"])


def test_a_run_ends_once_its_campaign_is_deleted(campaign, own, fitted):
    with (
        pytest.raises(InputError, match="has been deleted"),
        progress.listen(
            lambda _, text: text.startswith("1 of") and Campaign.all(campaign.workspace) and campaign.delete()
        ),
    ):
        run(campaign.workspace, own)
    assert len(fitted) == 2


def test_comparisons_are_kept_once_and_lose_a_deleted_campaign(campaign, own, shop):
    workspace, alone = campaign.workspace, replace(own, data=own.data[1:])
    first, second, again = (history.keep(workspace, grid) for grid in (own, alone, own))
    assert first == again and list(history.comparisons(workspace)[second].grid.data) == ["campaign:spring"]
    campaign.delete()
    Campaign.create(workspace, "spring")
    assert {id: one.grid.data for id, one in history.comparisons(workspace).items()} == {first: ["linear-linear"]}
    assert not any("spring" in path.read_text() for path in (workspace.path / history.FOLDER).iterdir())
    history.remove(workspace, first)
    assert not history.comparisons(workspace)


def test_the_estimate_learns_this_machines_pace_and_falls_to_nothing(workspace):
    larger = replace(GRID, seeds=500)
    guess = Benchmark(workspace, [larger]).estimate(1)
    assert Benchmark(workspace, [larger]).estimate(2) == pytest.approx(guess / 2, rel=0.05)
    run(workspace, GRID)
    assert Benchmark(workspace, [larger]).estimate(1) != pytest.approx(guess, rel=0.05)
    assert Benchmark(workspace, [GRID]).estimate() == 0


def test_pairs_that_cannot_run_are_skipped_with_the_reason():
    grid = replace(GRID, models=["plain", "no-draws"], strategies=["emcm", "random"])
    assert len({(cell.model, cell.strategy) for cell in grid.cells()}) == 3
    assert "needs to know how sure" in grid.skipped()[0]


@pytest.mark.parametrize(
    "change, message",
    [
        ({"data": ["nowhere"]}, "no data set called 'nowhere'"),
        ({"models": ["nobody"]}, "no model called 'nobody'"),
        ({"models": []}, "at least one"),
        ({"models": ["no-draws"], "strategies": ["emcm"]}, "needs to know"),
        ({"budgets": [float("nan")]}, "A budget is"),
        ({"budgets": [0.9]}, "A budget is"),
        ({"budgets": [1001]}, "The largest that fits is 1,000"),
        ({"data": ["shop", "ihdp-1"], "budgets": [8000]}, "“IHDP 1”.*The largest that fits is 560"),
        ({"data": ["ihdp-1"], "budgets": [400], "protocol": "folds"}, "The largest that fits is 374"),
        ({"data": ["ihdp-1"], "budgets": [0.01]}, "is only 7. The smallest budget that fits is 10"),
        ({"budgets": [0.01], "protocol": "one-shot"}, "The smallest budget that fits is 100"),
        ({"data": ["campaign:gone"]}, "The campaign “gone” is not here"),
        ({"seeds": 10**12}, "more than 20,000"),
        ({"protocol": "one-shot", "first_wave": 50}, "first wave"),
    ],
)
def test_bad_choices_are_refused(workspace, change, message):
    with pytest.raises(InputError, match=message):
        Benchmark(workspace, [replace(GRID, **change)])


@pytest.mark.parametrize("name", PRESETS)
def test_every_preset_runs_at_reduced_size(workspace, retailhero_files, public_data, monkeypatch, name):
    """With a quick model under each name: the models have a contract test of their own."""
    (retailhero_files.parents[1] / "movielens-25m").symlink_to(public_data / "movielens-small")
    for folder in ("hillstrom", "ihdp", "starbucks"):
        (retailhero_files.parents[1] / folder).symlink_to(public_data / folder)
    for model in {cell.model for cell in cells(PRESETS[name].grids)}:
        monkeypatch.setitem(PEERS if model in PEERS else MODELS, model, MODELS["plain"])
    grids = [replace(g, data=g.data[:2], budgets=g.budgets[-1:], seeds=1, folds=1) for g in PRESETS[name].grids]
    results = run(workspace, *grids)
    assert set(results["state"]) == {"done"}, results["error"].dropna().unique()
    board = summary.leaderboard(results)
    if results["data"].str.contains("retailhero").any():
        published = board.query("measure in ('up20', 'up40') and (protocol == 'folds' or strategy == 'umgnet')")
        assert published["published"].notna().all() and len(published)
