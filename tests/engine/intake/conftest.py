from pathlib import Path

import pytest

from engine import Campaign


@pytest.fixture
def files():
    return Path(__file__).parents[2] / "fixtures" / "files"


@pytest.fixture
def empty(tmp_path):
    return Campaign.create(tmp_path / "workspace", "files", strategy="random", budget=4, rounds=1)


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.csv"):
        path = tmp_path / name
        path.write_text(content if isinstance(content, str) else content.to_csv(index=False), encoding="utf-8")
        return path

    return write
