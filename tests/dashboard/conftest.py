from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

import dashboard
from engine.store.workspace import Workspace
from engine.work import jobs
from engine.work.worker import run


@pytest.fixture
def show(tmp_path, monkeypatch):
    """`show("plan")` runs a page on the newest campaign of `tmp_path / "workspace"`, with its jobs done at once."""
    monkeypatch.setenv("LIFTPLAN_WORKSPACE", str(tmp_path / "workspace"))
    submit = jobs.submit

    def submit_and_run(workspace: Workspace, *arguments, **options):
        job, ending = submit(workspace, *arguments, **options), {}
        jobs.claim(workspace, job.id)
        run({"workspace": workspace.path, **vars(job)}, lambda **message: ending.update(message))
        if "failure" in ending:
            jobs.fail(workspace, job.id, ending["failure"])
        else:
            jobs.finish(workspace, job.id, ending["result"])
        return job

    def show(name):
        app = AppTest.from_file(Path(dashboard.__file__).with_name("app.py"), default_timeout=120).run()
        app.switch_page(f"views/{name}.py").run()
        assert not app.exception, app.exception
        return app

    monkeypatch.setattr(jobs, "submit", submit_and_run)
    return show
