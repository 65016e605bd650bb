import os
import resource
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from engine import Audience, Campaign, InputError
from engine.campaign import prefer, snapshot_of
from engine.errors import StorageError
from engine.store import cache
from engine.store.packing import pack, unpack
from engine.store.workspace import DATABASE, Workspace


@pytest.fixture
def played(campaign, respond):
    batch = campaign.propose()
    campaign.commit()
    campaign.record(respond(batch).head(180))
    return campaign


def test_an_audience_comes_back_as_it_went_in(tmp_path, shop):
    features = shop.audience.features.assign(empty=pd.Categorical([None] * 1500, pd.Index([], dtype=str)))
    features["size"] = pd.Categorical(["9", "10", None] * 500, ["9", "unused", "10"])
    audience = Audience(**{**{k: vars(shop.audience)[k] for k in Audience.__dataclass_fields__}, "features": features})
    stored = Campaign.create(tmp_path, "a", audience).audience
    pd.testing.assert_frame_equal(stored.features, features)
    assert (stored.graph != audience.graph).nnz == 0
    assert stored.ids.equals(audience.ids) and stored.products.equals(audience.products)


def test_only_the_owner_can_read_a_workspace(played):
    paths = [played.workspace.path, *played.workspace.path.rglob("*")]
    assert len(paths) > 5 and not [path for path in paths if path.stat().st_mode & 0o077]


def test_a_newer_workspace_is_refused_with_the_remedy(campaign):
    campaign.workspace.db.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="Upgrade Liftplan"):
        Campaign.open(campaign.workspace.path, "spring")


@pytest.mark.parametrize("damage", [lambda file: file.write_bytes(b""), Path.unlink])
def test_a_lost_database_is_not_an_empty_workspace(campaign, tmp_path, damage):
    copy = campaign.workspace.copy(tmp_path / "copy", "me")
    copy.db.close()
    damage(copy.path / DATABASE)
    with pytest.raises(StorageError, match="backup"):
        Workspace(copy.path)


def test_a_damaged_table_is_not_exported(played):
    table = next(snapshot_of(played).folder.glob("*.parquet"))
    data = table.read_bytes()
    table.write_bytes(data[:20] + bytes([data[20] ^ 1]) + data[21:])
    with pytest.raises(StorageError, match="damaged"):
        played.export()


def test_processes_that_start_together_migrate_once(tmp_path):
    code = "import sys; from engine.store.workspace import Workspace; Workspace(sys.argv[1])"
    processes = [subprocess.Popen([sys.executable, "-c", code, tmp_path / "w"]) for _ in range(4)]
    assert [process.wait() for process in processes] == [0] * 4
    assert Workspace(tmp_path / "w").db["_sqlite_migrations"].count == 2


def test_twenty_users_commit_one_batch_once_and_all_record(campaign, respond):
    batch = campaign.propose()
    results = respond(batch)

    def user(number):
        mine, committed = Campaign.open(campaign.workspace.path, "spring"), 0
        with suppress(InputError):
            committed = mine.commit(batch)
        mine.record(results[number::20])
        return committed

    with ThreadPoolExecutor(20) as pool:
        assert sum(pool.map(user, range(20))) == 1
    assert set(campaign.ledger().dropna()["customer_id"]) == set(batch["customer_id"])


def test_a_file_that_goes_while_the_folder_is_tidied_fails_no_write(campaign):
    (snapshot_of(campaign).folder / "listed").symlink_to("gone")
    campaign.set_money(margin=3)
    assert campaign.status().design.margin == 3


def test_a_damaged_cache_entry_is_recomputed(played):
    scores = played.scores()
    with played.workspace.write() as db:
        for key, value in db.execute("SELECT key, value FROM cache").fetchall():
            middle = len(value) // 2
            db["cache"].update(key, {"value": value[:middle] + b"\xff" * 8 + value[middle + 8 :]})
    assert played.scores().equals(scores)


def test_the_cache_keeps_within_its_bound_and_spares_small_entries(tmp_path, monkeypatch):
    monkeypatch.setenv("LIFTPLAN_CACHE_MB", "1")
    workspace = Workspace(tmp_path)
    cache.put(workspace, "small", {"cell": 1})
    for number in range(6):
        cache.put(workspace, str(number), np.zeros(50_000))
    assert workspace.db.execute("SELECT sum(size) FROM cache").fetchone()[0] <= 1e6
    assert [cache.get(workspace, key) is not None for key in ("small", "0", "5")] == [True, False, True]


def test_packing_keeps_values_and_refuses_objects():
    frame = pd.DataFrame({"id": ["007"], "x": [np.nan]})
    value = unpack(pack({"a": {"frame": frame, "array": np.arange(3)}, "b": [np.float32(2), None, b"\0"]}))
    assert value["a"]["frame"].equals(frame) and list(value["a"]["array"]) == [0, 1, 2]
    assert value["b"] == [2, None, b"\0"]
    with pytest.raises(ValueError, match="pickle"):
        pack(np.array([object()]))


@contextmanager
def no_room():
    """As on a full disk, no file can grow."""
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_a_full_disk_gives_a_message_and_loses_nothing(played, shop):
    batch, before = played.propose(), played.ledger()
    for change in (lambda: played.commit(batch), lambda: played.set_audience(shop.audience), played.undo):
        with pytest.raises(StorageError, match="full"), no_room():
            change()
        assert played.ledger().equals(before)
    assert played.commit(batch) == 2


def test_old_tables_outlive_a_change_that_is_rolled_back_and_go_a_day_after_one_that_is_not(campaign, shop):
    folder = snapshot_of(campaign).folder

    def files_a_day_later():
        return {os.utime(path, (0, 0)) or path.name for path in folder.iterdir()}

    def replace_the_audience():
        campaign.set_audience(Audience.from_frames(shop.customers.head(700), "customer_id"))
        prefer(campaign, cut_off=0.1)

    first = files_a_day_later()
    with pytest.raises(InputError), campaign.workspace.write():
        replace_the_audience()
        campaign.configure(budget=10**6)
    assert first < files_a_day_later() and campaign.status().customers == 1500
    replace_the_audience()
    files_a_day_later()
    prefer(campaign, cut_off=0.2)
    now = campaign.status()
    assert files_a_day_later() == {*now.audience_files.values(), *now.state.replaced.audience.values()}


def test_an_export_imports_whole_elsewhere(played, tmp_path):
    played.exclude(["C0001"])
    played.set_money(margin=3)
    copy = Campaign.restore(tmp_path / "elsewhere", played.export())
    for verb in ("ledger", "rounds", "propose", "scores"):
        assert getattr(copy, verb)().equals(getattr(played, verb)()), verb
    assert copy.status().state == replace(played.status().state, version=copy.status().state.version)
    assert list(copy.history()["what"][1:]) == list(played.history()["what"])


def test_a_damaged_export_is_refused_and_leaves_nothing(played, tmp_path):
    data = played.export()
    flags = data.rindex(b"PK\1\2") + 8  # of the zip's last entry
    flipped = data.replace(b"PAR1", b"PARX", 1), data[:flags] + b"\1" + data[flags + 1 :]
    for bad in (b"id,name\n", data[: len(data) // 2], *flipped, pack({"liftplan": 1})):
        with pytest.raises(InputError, match="damaged"):
            Campaign.restore(tmp_path / "w", bad)
    with pytest.raises(InputError, match="newer"):
        Campaign.restore(tmp_path / "w", pack({"liftplan": 99}))
    assert not list((tmp_path / "w").rglob("*.parquet"))


def test_deleting_removes_the_data_from_disk(played):
    customer = played.ledger()["customer_id"][0].encode()
    files = lambda: [path for path in played.workspace.path.rglob("*") if path.is_file()]  # noqa: E731
    assert any(customer in path.read_bytes() for path in files())
    played.delete()
    assert all(".db" in path.name and customer not in path.read_bytes() for path in files())
    with closing(sqlite3.connect(played.workspace.path / DATABASE)) as db:
        assert db.execute("SELECT count(*) FROM history").fetchone() == (0,)


def test_the_history_says_who_did_what(played):
    Campaign.open(Workspace(played.workspace.path, "night job"), "spring").undo()
    latest = played.history().iloc[0]
    assert (latest["who"], latest["what"]) == ("night job", "Undid the upload of 180 results")


def test_a_database_emptied_while_in_use_is_refused_at_once(tmp_path):
    in_use = Workspace(tmp_path / "used")
    (in_use.path / DATABASE).write_bytes(b"")
    with pytest.raises(StorageError, match="backup"):
        Workspace(in_use.path)
