"""A list reaches its file whole or not at all, and a place that cannot take it is refused beforehand."""

import os
from pathlib import Path

import pandas as pd
import pytest

from dashboard.cli import main
from engine import InputError, intake

LIST = pd.DataFrame({"customer_id": ["007"]})


def test_a_list_keeps_its_file_s_link_and_permissions(tmp_path):
    (real := tmp_path / "real.csv").touch(0o600)
    (link := tmp_path / "send.csv").symlink_to(real)
    intake.check_destinations(LIST, link, tmp_path / "other.xlsx")
    intake.save_list(LIST, link)
    assert real.read_bytes() == b"customer_id\r\n007\r\n" and real.stat().st_mode & 0o777 == 0o600
    assert sorted(tmp_path.iterdir()) == [real, link]


def test_a_full_disk_leaves_the_earlier_list(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "send.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        intake.save_list(LIST, path)
    assert path.read_text() == "earlier" and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "place", ["folder.csv", "absent/a.csv", "file/a.csv", "a.txt", "send.csv", "n" * 300 + ".csv", "db:absent/a"]
)
def test_nothing_is_committed_for_a_list_that_cannot_be_written(campaign, tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    Path("folder.csv").mkdir(), Path("file").touch()
    assert main(["--workspace", "workspace", "next", "spring", "--send", "send.csv", "--holdout", place]) == 1
    assert not campaign.status().rounds and not Path("send.csv").exists()
