"""The rules that keep data flowing one way."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FACADE = ["engine.campaign", "engine.intake", "engine.work"]
IMPURE = [*FACADE, "engine.store", "engine.benchmark", "sqlite3", "sqlite_utils"]
METHODS = ["engine.models", "engine.acquisition", "engine.evaluation"]
INSIDE_THE_FACADE = [f"engine.campaign.{path.stem}" for path in (ROOT / "engine/campaign").glob("[a-z]*.py")]
FORBIDDEN = {
    "engine/design": [*IMPURE, *METHODS, "engine.data", "engine.tables", "pandas"],
    "engine/tables": [*IMPURE, *METHODS, "engine.data", "engine.design"],
    "engine": ["streamlit", "plotly", "dashboard", "benchmarks", "pickle"],
    "engine/data": [*IMPURE, "engine.models", "engine.acquisition", "engine.evaluation"],
    "engine/models": [*IMPURE, "engine.acquisition", "engine.evaluation"],
    "engine/acquisition": [*IMPURE, "engine.evaluation"],
    "engine/evaluation": IMPURE,
    "engine/store": [*FACADE, "engine.benchmark", "engine.evaluation", "engine.models", "engine.acquisition"],
    "dashboard": [
        "engine.store",
        *INSIDE_THE_FACADE,
        "sqlite3",
        "sqlite_utils",
        "torch",
        "pymc",
        "sklearn",
        "scipy",
        "pickle",
    ],
    "dashboard/charts": ["streamlit", "engine.campaign", "engine.store"],
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_packages_import_only_what_they_may(folder):
    banned = tuple(f"{name}." for name in FORBIDDEN[folder])
    files = list((ROOT / folder).rglob("*.py"))
    assert files and not [(path, name) for path in files for name in imports(path) if f"{name}.".startswith(banned)]


@pytest.mark.parametrize("folder", ["engine/benchmark", "engine/work", "dashboard/serving"])
def test_no_modules_import_each_other_even_late(folder):
    paths = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in (ROOT / folder).rglob("*.py")}
    needs = {
        module: {part for name in imports(path) for part in (name, name.rpartition(".")[0])} & paths.keys()
        for module, path in paths.items()
    }
    assert any(needs.values()) and list(TopologicalSorter(needs).static_order())  # which refuses a cycle


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        ("from dashboard.cli import build_parser; build_parser()", {"numpy", "pandas", "streamlit"}),
        (
            "import dashboard.app, dashboard.wording.report, engine.example.play",
            {"torch", "pymc", "xgboost", "causalml", "sklearn"},
        ),
    ],
)
def test_heavy_libraries_load_only_where_they_run(code, heavy):
    run = subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert not heavy & set(run.stdout.split())
