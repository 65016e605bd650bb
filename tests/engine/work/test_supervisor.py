import os
import subprocess
import sys

import psutil
import pytest

from engine.work import jobs, supervisor
from engine.work.supervisor import Limits, Supervisor
from tests.support import wait_for


@pytest.fixture
def submit(campaign):
    def submit(task, lane=campaign.id, **arguments):
        job = jobs.submit(campaign.workspace, lane, task, task, f"tests.engine.work.tasks:{task}", **arguments)
        return lambda: jobs.get(campaign.workspace, job.id)

    return submit


@pytest.fixture
def running(campaign):
    with Supervisor(lambda: [campaign.workspace]) as running:
        yield running


def ended(job):
    wait_for(lambda: not job().active)
    return job()


def processes(job):
    return [psutil.Process(int(pid)) for pid in wait_for(lambda: job().message).split()]


def gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_jobs_end_with_a_result_or_a_reason_and_the_log_holds_no_data(campaign, submit):
    waiting = submit("double", value=21)  # queued while the app was down
    with Supervisor(lambda: [campaign.workspace]):
        assert ended(waiting).result == 42
        assert ended(submit("refuse")).message == "No such column."
        fault = ended(submit("crash", value="ann@example.com"))
    log = (campaign.workspace.path / "liftplan.log").read_text()
    assert fault.state == "failed" and "KeyError" in log and "ann@" not in log + fault.message


def test_a_benchmark_holds_up_no_campaign_and_cancel_ends_its_processes(campaign, submit, running):
    benchmark = submit("spin", lane=None)
    spinning = processes(benchmark)
    assert submit("spin", lane=None)().id == benchmark().id
    assert ended(submit("double", value=1)).result == 2
    jobs.cancel(campaign.workspace, benchmark().id)
    wait_for(lambda: all(map(gone, spinning)))
    assert benchmark().state == "cancelled"


def test_a_job_can_be_cancelled_in_the_middle_of_a_write(campaign, submit, running):
    job = submit("hog")
    spinning = processes(job)
    jobs.cancel(campaign.workspace, job().id)
    wait_for(lambda: all(map(gone, spinning)))
    campaign.set_money(cap=9)
    assert (campaign.status().design.margin, campaign.status().design.cap) == (None, 9)


def test_a_killed_worker_fails_its_job_and_the_next_one_runs(submit, running):
    job = submit("spin")
    worker, child = processes(job)
    worker.kill()
    assert "out of memory" in ended(job).message
    wait_for(lambda: gone(child))
    assert ended(submit("double", value=2)).result == 4


def test_a_crash_is_not_taken_for_a_lack_of_memory(submit, running):
    message = ended(submit("die")).message
    assert "crashed (Segmentation fault" in message and "memory" not in message


def test_a_worker_stays_warm_unless_the_next_model_needs_the_rival_library(campaign, submit, running):
    seen = []
    for model, library in [("umgnet", "torch"), ("cevae", "torch"), ("t-learner", "xgboost")]:
        campaign.configure(model=model)
        seen.append(ended(submit("load", library=library)).result)
        assert seen[-1][1] == [library]
    assert seen[0][0] == seen[1][0] != seen[2][0]


def test_a_worker_that_cannot_start_fails_its_job(submit, running, monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    assert "could not be started" in ended(submit("double", value=1)).message


def test_a_job_past_its_limits_is_stopped(campaign, submit):
    with Supervisor(lambda: [campaign.workspace], Limits(seconds=0.5)):
        assert "allowed here" in ended(submit("spin")).message


def test_a_killed_app_leaves_no_worker_and_a_restart_says_what_happened(campaign, submit, monkeypatch):
    code = (
        "import sys, time; from engine.store.workspace import Workspace; from engine.work.supervisor import Supervisor;"
        "workspace = Workspace(sys.argv[1]); Supervisor(lambda: [workspace]).__enter__(); time.sleep(300)"
    )
    job = submit("spin")
    app = subprocess.Popen([sys.executable, "-c", code, os.fspath(campaign.workspace.path)])
    spinning = processes(job)
    app.kill()
    app.wait()
    wait_for(lambda: all(map(gone, spinning)))
    monkeypatch.setattr(supervisor, "SILENCE", 0)
    with Supervisor(lambda: [campaign.workspace]):
        assert ended(job).message == supervisor.STOPPED
