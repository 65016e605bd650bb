import gzip
import hashlib
import io
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from engine import InputError, progress
from engine.benchmark.catalogue import DATASETS
from engine.benchmark.downloads import Files
from engine.benchmark.grid import Grid
from engine.benchmark.runner import Benchmark

TABLE = b"a,b\n" + b"1,2\n" * 1_000_000


@pytest.fixture
def serve(tmp_path, monkeypatch, data_folder):
    """Publishes bytes on a local server, and returns their address and MD5."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "site").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def publish(name, content):
        (tmp_path / "site" / name).write_bytes(content)
        return f"http://127.0.0.1:{server.server_port}/{name}", hashlib.md5(content).hexdigest()

    yield publish
    server.shutdown()
    server.server_close()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["set.csv", "other.csv.gz", "all.zip"])
def test_a_download_arrives_unpacked_with_rising_progress(serve, tmp_path, name):
    packed = {"other.csv.gz": gzip.compress(TABLE, 0), "all.zip": zipped({"in/set.csv": TABLE, "../more.txt": b"no"})}
    files, reports = Files("set", ("set.csv",), dict([serve(name, packed.get(name, TABLE))])), []
    assert files.find(tmp_path / "got") is None
    with progress.listen(lambda fraction, text: reports.append(fraction)):
        files.download(tmp_path / "got")
    assert (files.find(tmp_path / "got") / "set.csv").read_bytes() == TABLE
    assert [path.name for path in (tmp_path / "got").rglob("*")] == ["set", "set.csv"]
    assert reports == sorted(reports) and len(set(reports)) > 3


@pytest.mark.parametrize(
    "fault, message", [("md5", "checksum"), ("gone", "404"), ("crc", "damaged"), ("cut", "damaged")]
)
def test_a_failed_download_leaves_nothing(serve, tmp_path, fault, message):
    archive = zipped({"set.csv": TABLE})
    address, _ = serve(
        "all.zip", {"crc": archive.replace(b"1,2", b"1,3", 1), "cut": archive[:-999]}.get(fault, archive)
    )
    source = {"md5": {address: "0" * 32}, "gone": {address + ".zip": None}}.get(fault, {address: None})
    with pytest.raises(InputError, match=message):
        Files("set", ("set.csv",), source).download(tmp_path / "got")
    assert not list((tmp_path / "got").iterdir())


def test_a_benchmark_downloads_only_when_asked_and_then_runs(serve, workspace, monkeypatch):
    table = io.BytesIO()
    np.savetxt(table, np.c_[np.arange(200) % 2, np.random.default_rng(0).normal(size=(200, 6))], delimiter=",")
    files = Files("ihdp", ("ihdp_npci_1.csv",), dict([serve("ihdp_npci_1.csv", table.getvalue())]))
    monkeypatch.setitem(DATASETS, "ihdp-1", replace(DATASETS["ihdp-1"], files=files))
    benchmark = Benchmark(workspace, [Grid(["ihdp-1"], ["bayes"], budgets=[40], seeds=1)])
    benchmark.run(1)
    assert "is not here" in benchmark.results()["error"].item()
    benchmark.run(1, download=True)
    assert benchmark.results()["state"].item() == "done"
