"""Real worker processes, and a real Dask cluster on loopback."""

import os
import socket
import subprocess
import sys
import time

import pandas as pd
import psutil
import pytest
from threadpoolctl import threadpool_info

from engine import InputError, progress
from engine.benchmark import cluster
from engine.benchmark.grid import Grid
from engine.benchmark.parallel import run_locally
from engine.benchmark.runner import Benchmark
from engine.benchmark.simulations import simulate
from engine.benchmark.tasks import Task, compute
from tests.support import wait_for

GRID = Grid(["linear-linear"], ["bayes"], ["optimal", "random"], [40], seeds=4, rounds=2)


def results(workspace, **where):
    benchmark = Benchmark(workspace, [GRID])
    benchmark.run(**where)
    assert not benchmark.left
    return benchmark.results().drop(columns="seconds")


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return results(tmp_path_factory.mktemp("local"), workers=1)


def tasks_of_which_one_kills_its_process():
    def world(seed):
        if seed == 1:
            os._exit(1)
        assert {pool["num_threads"] for pool in threadpool_info()} == {1}
        return simulate("linear-linear", seed, 200)

    return [Task([cell], world) for cell in Grid(["any"], ["bayes"], budgets=[40], seeds=4, rounds=1).cells()]


def errors(stream):
    return {cell.seed: result.get("error", "")[:50] for results in stream for cell, result in results.items()}


def test_workers_have_one_thread_each_and_one_that_dies_fails_only_its_cell(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "4")
    found = errors(run_locally(compute, tasks_of_which_one_kills_its_process(), 2))
    assert found == {0: "", 1: "The process doing this work crashed (exit code 1).", 2: "", 3: ""}


def test_a_worker_that_loads_a_large_library_is_not_restarted():
    def world(seed):
        if seed > 1 and not hasattr(sys, "library"):
            sys.library = b"x" * 350_000_000
            time.sleep(1.1)  # joblib looks at most once a second
        time.sleep(0.1)
        raise InputError(str(os.getpid()))

    cells = Grid(["any"], ["bayes"], budgets=[40], seeds=10).cells()
    assert len(set(errors(run_locally(compute, [Task([cell], world) for cell in cells], 2)).values())) <= 2


@pytest.mark.parametrize("workers", [1, 2])
def test_no_process_runs_both_a_network_and_boosted_trees(workers):
    code = f"""
import os, sys
from engine.benchmark import grid, parallel, tasks
def compute(task):
    sys.modules.setdefault(parallel.library(task.cells[0].model), sys)
    return {{task.cells[0]: sorted(sys.modules.keys() & {{"torch", "xgboost"}})}}
cells = grid.Grid(["any"], ["t-learner", "umgnet"], budgets=[40], seeds=3).cells()
for results in parallel.run_locally(compute, [tasks.Task([cell], None) for cell in cells], {workers}):
    print(*results.popitem()[1], sep="+")
"""
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert loaded == ["torch"] * 3 + ["xgboost"] * 3


def test_a_killed_run_leaves_no_process():
    code = "import time; from engine.benchmark import parallel, tasks;"
    code += "print(*parallel._processes(tasks.compute, [tasks.Task([], None)] * 2, 2), flush=True); time.sleep(60)"
    with psutil.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        run.stdout.readline()
        workers = run.children()
        run.kill()
    assert len(workers) >= 2
    wait_for(lambda: not any(w.is_running() and w.status() != psutil.STATUS_ZOMBIE for w in workers), seconds=30)


def test_two_workers_give_the_results_of_one(workspace, local):
    pd.testing.assert_frame_equal(results(workspace, workers=2), local)


@pytest.fixture(scope="module")
def dask():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as running:
        yield running


def test_a_cluster_that_loses_a_worker_gives_the_local_results(workspace, local, dask):
    killed = []

    def kill_a_busy_worker(fraction, text):
        busy = [worker.pid for worker in list(dask.scheduler.workers.values()) if worker.processing]
        if text.endswith("runs done") and not text.startswith("0 ") and busy and not killed:
            killed.append(psutil.Process(busy[0]))
            killed[0].kill()

    with progress.listen(kill_a_busy_worker):
        found = results(workspace, scheduler=dask.scheduler_address)
    assert killed
    pd.testing.assert_frame_equal(found, local)


def test_a_cell_that_kills_cluster_workers_fails_alone(dask):
    dask.scheduler.allowed_failures = 0
    found = errors(cluster.run_on_cluster(tasks_of_which_one_kills_its_process()[1:2], dask.scheduler_address))
    assert found == {1: cluster.DIED["error"][:50]}


def test_an_absent_scheduler_is_reported(workspace, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "PATIENCE", 0.2)
    with socket.socket() as ours, pytest.raises(InputError, match="cannot be reached"):
        ours.bind(("127.0.0.1", 0))  # held, and not listening
        results(workspace, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
