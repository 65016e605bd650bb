from dataclasses import replace

import pandas as pd
import pytest

from dashboard.cli import main
from dashboard.panels.benchmarks.comparison import clear_winners
from dashboard.wording import benchmarks as wording
from engine import Campaign
from engine.benchmark import summary
from engine.benchmark.grid import Cell, Grid
from engine.benchmark.presets import PRESETS, QUICK
from engine.models import MODELS

SMALL = Grid(["linear-linear"], ["bayes"], ["optimal", "random"], (40, 80), seeds=3, rounds=1)


@pytest.fixture(autouse=True)
def small(monkeypatch, tmp_path):
    monkeypatch.setitem(PRESETS, QUICK, replace(PRESETS[QUICK], grids=[SMALL]))
    monkeypatch.setattr("engine.benchmark.parallel.MAX_WORKERS", 1)
    monkeypatch.setenv("LIFTPLAN_DATA", str(tmp_path / "no data"))


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception


def test_the_page_goes_from_an_estimate_to_an_answer_in_every_measure(show):
    app = show("benchmarks")
    assert "12 of 12 runs to do: under a minute" in app.markdown[-1].value and not app.table
    press(app, "Run")
    assert "Bayesian" in app.subheader[0].value and [b.label for b in app.button] == ["Use my own trial"]
    assert len(app.table[0].value.columns) == 3 < len(app.dataframe[0].value.columns)  # the first fits a phone
    assert app.table[1].value["Verdict"].item() in ("worse", "cannot tell")
    for measure in ("qini", "relative_pehe", "seconds"):
        app.main.selectbox[3].select(measure).run()
        assert not app.exception and len(app.get("plotly_chart")) == 2


def test_a_comparison_of_ones_own_shows_new_models_and_failures_and_survives_a_reload(show, monkeypatch):
    monkeypatch.setitem(MODELS, "new", replace(MODELS["bayes"], label="Brand new", draws=False))
    app = show("benchmarks")
    app.selectbox("bench preset").select("own").run()
    app.multiselect("bench Data").set_value(["linear-linear", "starbucks"])
    app.multiselect("bench Models").set_value(["new"])
    app.multiselect("bench Strategies").set_value(["optimal", "random"])
    app.multiselect("bench budgets").set_value([100])
    app.number_input("bench seeds").set_value(1).run()
    assert any("needs to know how sure" in text.value for text in app.markdown)
    press(app, "Run")

    kept = app.query_params["comparison"]
    app.selectbox("bench preset").select(QUICK).run()
    press(app, "Run")

    app = show("benchmarks")
    app.query_params["comparison"] = kept
    app.run()
    assert app.multiselect[1].value == ["new"] and app.expander[0].label == "Your comparisons (1)"
    assert "1 run failed" in app.warning[-1].value and app.button[-1].label == "Retry failed runs"
    assert list(app.table[1].value["Method"]) == ["Brand new · Random"]
    app.multiselect[2].set_value([50]).run()
    press(app, "Run")
    assert app.query_params["comparison"] != kept
    app.query_params["comparison"] = kept
    assert app.run().multiselect[2].value == [100] and app.expander[0].label == "Your comparisons (2)"
    app.multiselect[2].set_value([2000]).run()
    assert "largest that fits is 1" in app.error[0].value and [button.label for button in app.button] == ["Remove"] * 2
    app.multiselect[0].set_value([]).run()
    assert "at least one" in app.error[0].value
    app.button(f"remove {kept}").click().run()
    assert "no longer here" in app.info[0].value


def test_the_default_is_set_against_the_best_of_the_peers():
    errors = {("bayes", "random"): 1, ("bayes", "optimal"): 2, ("forest", "random"): 4, ("ridge", "random"): 8}
    cells = pd.DataFrame(
        vars(Cell("lu-lu", "rounds", *method, 100, seed)) | {"labels": 100, "pehe": error * (1 + seed / 100)}
        for method, error in errors.items()
        for seed in range(3)
    )
    cells = cells.reindex(columns=[*cells.columns.union(list(summary.MEASURES)), "parts"]).assign(state="done")
    ranked = wording.named(summary.ranked(summary.leaderboard(cells), "pehe"))
    assert wording.against_peers(ranked, cells) == (
        "The best peer is “Tuned causal forest (peer)”. "
        "“Bayesian · Most informative” has 0.50 times its figure, which is clearly better."
    )
    assert not wording.against_peers(ranked[:2], cells)


def test_an_address_alone_deletes_no_campaign(show, tmp_path):
    empty = Campaign.create(tmp_path / "workspace", "planned")
    app = show("benchmarks")
    app.query_params.update(comparison="own", trial=str(empty.id))
    assert not app.run().exception and list(Campaign.all(tmp_path / "workspace")) == ["planned"]


def test_shares_and_counts_fall_into_one_order_and_a_column_has_one_precision():
    rows = pd.DataFrame({"budget": [0.05, 0.2, 50, 300], "labels": [100, 400, 50, 300], "measure": "pehe"})
    assert list(wording.budgets(rows).values()) == [
        "50 customers",
        "100 customers (5%)",
        "300 customers",
        "400 customers (20%)",
    ]
    values = pd.Series([0.042, 1.5, 7.1, 121.0])
    rows = rows.assign(model="bayes", strategy="random", protocol="rounds", value=values, low=0.0, high=2 * values)
    assert list(wording.named(rows)["text"].iloc[[0, 3]]) == ["0.04 (0.00 to 0.08)", "121.00 (0.00 to 242.00)"]
    assert wording.estimate("ess", 1091.48) == "over 1,000%"


def test_a_clear_lead_at_another_budget_is_named():
    values = pd.Series([0.1, 1.5, 0.1, 0.2])
    rows = pd.DataFrame({"budget": [100, 100, 200, 200], "method": list("abab"), "measure": "pehe", "value": values})
    rows = rows.assign(labels=rows["budget"], low=values - 0.1, high=values + 0.1)
    assert clear_winners(rows, "pehe") == "After testing 100 customers, “a” is clearly ahead."


def test_a_preset_says_what_it_will_download(show):
    app = show("benchmarks")
    app.selectbox("bench preset").select("umgnet-rhc").run()
    assert app.button[-1].label == "Download 625 MB and run"


def test_the_command_resizes_a_preset_exports_and_resumes(tmp_path, capsys):
    command = ["bench", QUICK, "--workspace", str(tmp_path / "workspace"), "--budgets", "40"]
    assert main([*command, "--estimate"]) == 0
    assert capsys.readouterr().out.splitlines() == ["6 of 6 runs to do: under a minute on this machine."]
    assert main([*command, "--csv", str(tmp_path / "board.csv"), "--runs-csv", str(tmp_path / "runs.csv")]) == 0
    assert "Verdict" in capsys.readouterr().out
    board, runs = pd.read_csv(tmp_path / "board.csv"), pd.read_csv(tmp_path / "runs.csv")
    means = board.query("measure == 'pehe'").set_index("strategy")["value"]
    assert means.to_dict() == pytest.approx(runs.groupby("strategy")["pehe"].mean().to_dict(), rel=1e-4)
    main([*command, "--seeds", "4", "--estimate"])
    assert capsys.readouterr().out.startswith("2 of 8 runs")


@pytest.mark.parametrize(
    "arguments, message",
    [([], "Give --data"), (["slow"], "one of these presets"), (["--data", "starbucks"], "some runs failed")],
)
def test_the_command_fails_with_a_reason(tmp_path, capsys, arguments, message):
    assert main(["bench", *arguments, "--workspace", str(tmp_path / "workspace")]) == 1
    assert message in capsys.readouterr().err


def test_a_demo_offers_only_the_quick_look(show, monkeypatch):
    monkeypatch.setattr("dashboard.serving.is_demo", lambda: True)
    assert show("benchmarks").selectbox("bench preset").options == ["Quick look"]
