"""What `make run` and `make setup` do, with a stand-in for pip and the real app."""

import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import PackageNotFoundError, requires
from pathlib import Path

import psutil
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import Server, chromium, click, new_page, wait_for

ROOT = Path(__file__).parents[1]
PIP = """#!/bin/sh
echo "$*" >> "$(dirname "$0")/../../pip.log"
echo "Requirement already satisfied: noise"
echo "  Downloading something (5 MB)"
case "$*" in *torch*) {torch};; esac
case "$*" in *causalml) exit 1;; esac
"""
LATE = ["torch", "torch_geometric", "pymc", "pymc_bart", "xgboost", "causalml", "matplotlib", "numba", "distributed"]


@pytest.fixture
def clone(tmp_path):
    """`clone(torch)` gives the installer of a copy in which CausalML does not build, and torch's pip runs `torch`."""

    def clone(torch="true"):
        for name in "scripts", ".venv/bin", "absent":
            (tmp_path / name).mkdir(parents=True)
        for name in "scripts/install.py", "requirements.txt", "pyproject.toml":
            shutil.copy(ROOT / name, tmp_path / name)
        for name in LATE:
            (tmp_path / f"absent/{name}.py").write_text(f"raise ModuleNotFoundError(name='{name}')")
        app = f'#!/bin/sh\nPYTHONPATH={tmp_path}/absent:{ROOT} exec {sys.executable} -m dashboard "$@"'
        for name, script in {"python": PIP.format(torch=torch), "pip": "", "liftplan": app}.items():
            (tmp_path / ".venv/bin" / name).write_text(script)
            (tmp_path / ".venv/bin" / name).chmod(0o755)
        return [sys.executable, tmp_path / "scripts/install.py"]

    return clone


def test_the_example_runs_while_the_large_parts_are_still_arriving(clone, tmp_path):
    command = [*clone(torch="exec sleep 600"), "run", "--port", "0"]
    with Server(tmp_path / "workspace", command=command) as server, chromium() as browser:
        page = new_page(browser)
        page.goto(server.url)
        click(page, "Try an example")
        page.get_by_role("button", name="Commit this batch").wait_for()
        started = psutil.Process(server.process.pid).children()
        assert "sleep" in [process.name() for process in started]
    assert not any(process.is_running() for process in started)
    assert server.last_output.count("Downloading something") == 3 and server.last_output.count("noise") == 2
    core = (tmp_path / "pip.log").read_text().splitlines()[0]
    assert "streamlit[auth]" in core and "scikit-learn" in core and "torch" not in core and "pymc" not in core


def test_a_part_that_fails_stops_setup_but_not_the_app_and_alone_is_tried_again(clone, tmp_path):
    command, log = clone(), tmp_path / "pip.log"
    setup = subprocess.run(command, capture_output=True, text=True)
    assert setup.returncode == 1 and "Could not install CausalML" in setup.stdout
    calls = log.read_text().splitlines()
    assert all("--no-deps" in call for call in calls if "xgboost" in call or "causalml" in call)
    assert "xgboost" in "".join(calls) and "nccl" not in "".join(calls)
    with Server(tmp_path / "workspace", command=[*command, "run", "--port", "0"]) as server:
        wait_for(lambda: "Everything else works" in server.output)
        assert server.process.poll() is None
    assert log.read_text().splitlines() == [*calls, calls[-1]]


def test_the_pins_hold_all_that_is_needed_as_pip_is_told_to_add_nothing():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    pinned = {canonicalize_name(Requirement(line).name) for line in lines if not line.startswith("#")}
    wanted = project["dependencies"] + sum(project["optional-dependencies"].values(), [])
    todo, needed = [Requirement(line) for line in wanted], set()
    while todo:
        need = todo.pop()
        for extra in {"", *need.extras}:
            if (key := (canonicalize_name(need.name), extra)) not in needed and need.name != "torch":
                needed.add(key)
                try:
                    more = map(Requirement, requires(need.name) or [])
                except PackageNotFoundError:
                    continue
                todo += [each for each in more if not each.marker or each.marker.evaluate({"extra": extra})]
    assert {name for name, _ in needed if "nccl" not in name} - pinned <= {"pip"}
