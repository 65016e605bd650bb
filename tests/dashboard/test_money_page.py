from engine.benchmark.money import runner


def test_the_page_runs_the_chosen_markets_and_shows_them_again_after_a_reload(show, monkeypatch):
    shares = {"liftplan": 0.8, "ridge": 0.5, "revealed": 0.9}

    def compute(task):
        return {cell: {"share": shares.get(cell.model, 0.1)} for cell in task.cells}

    monkeypatch.setattr(runner, "compute", compute)
    monkeypatch.setattr("engine.benchmark.parallel.MAX_WORKERS", 1)
    app = show("benchmarks")
    app.selectbox("bench preset").select("money").run()
    app.multiselect[0].set_value(["win-back"]).run()
    assert "runs to do" in app.markdown[-1].value and not app.table
    next(button for button in app.button if button.label == "Run").click().run()
    again = show("benchmarks")
    again.selectbox("bench preset").select("money").run()
    for page in app, again:
        assert not page.exception and "earns 80% of the best possible profit" in page.markdown[-1].value
        assert "misses 0.25 times" in page.markdown[-1].value and "Run" not in [button.label for button in page.button]
