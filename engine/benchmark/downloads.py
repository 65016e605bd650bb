"""Where the public data sets lie, and fetching them on request."""

import errno
import gzip
import hashlib
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from http.client import HTTPException
from pathlib import Path
from typing import IO
from urllib.request import urlopen

from engine import progress
from engine.errors import InputError
from engine.store.database import storage_errors

BLOCK = 1 << 20
PATIENCE = 60  # seconds of silence from the server


@dataclass(frozen=True)
class Files:
    folder: str
    names: tuple[str, ...]
    addresses: Mapping[str, str | None] = field(default_factory=dict)  # to MD5s; a zip without one has only its CRCs
    megabytes: int = 1

    def find(self, downloads: Path | None) -> Path | None:
        """The folder that holds every file: under `LIFTPLAN_DATA`, or else among the downloads."""
        folders = [Path(root) / self.folder for root in (os.environ.get("LIFTPLAN_DATA"), downloads) if root]
        return next((folder for folder in folders if all((folder / name).is_file() for name in self.names)), None)

    def download(self, downloads: Path) -> None:
        """The folder appears only once every file has arrived whole."""
        staging = downloads / f"{self.folder}.partial"
        with storage_errors():
            shutil.rmtree(staging, ignore_errors=True)  # left by a cancelled download
            staging.mkdir(parents=True)
            try:
                for done, (address, md5) in enumerate(self.addresses.items()):
                    start, end = done / len(self.addresses), (done + 1) / len(self.addresses)
                    with tempfile.TemporaryFile(dir=staging) as file:
                        with progress.stage(start, start + 0.8 * (end - start)):
                            _fetch(address, md5, file)
                        with progress.stage(start + 0.8 * (end - start), end):
                            self._unpack(address, file, staging)
                shutil.rmtree(downloads / self.folder, ignore_errors=True)
                staging.rename(downloads / self.folder)
            finally:
                shutil.rmtree(staging, ignore_errors=True)

    def _unpack(self, address: str, file: IO[bytes], folder: Path) -> None:
        if address.endswith(".gz"):
            with gzip.open(file) as unpacked:
                _save(unpacked, folder / self.names[0])
        elif address.endswith(".zip"):
            try:
                with zipfile.ZipFile(file) as archive:
                    members = {Path(member.filename).name: member for member in archive.filelist}
                    for name in self.names:  # our names, never the archive's paths
                        member = members[Path(name).name]
                        _save(archive.open(member), folder / name, member.file_size)
            except (zipfile.BadZipFile, zlib.error, KeyError) as error:
                raise InputError(f"The archive from {address} is damaged or incomplete. Try again.") from error
        else:
            _save(file, folder / address.rsplit("/", 1)[1])


def _fetch(address: str, md5: str | None, file: IO[bytes]) -> None:
    try:
        with urlopen(address, timeout=PATIENCE) as response:
            _copy(response, file, int(response.headers.get("Content-Length", 0)))
    except (OSError, HTTPException) as error:
        if getattr(error, "errno", None) == errno.ENOSPC:
            raise
        raise InputError(
            f"{address} could not be downloaded ({error}). Try again, or put its files under LIFTPLAN_DATA."
        ) from error
    file.seek(0)
    if md5 and hashlib.file_digest(file, "md5").hexdigest() != md5:  # type: ignore[call-overload]
        raise InputError(f"The file from {address} does not match its checksum, so it was not kept. Try again.")
    file.seek(0)


def _save(source: IO[bytes] | gzip.GzipFile, path: Path, size: int = 0) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as target:
        _copy(source, target, size)


def _copy(source: IO[bytes] | gzip.GzipFile, target: IO[bytes], size: int) -> None:
    while block := source.read(BLOCK):
        target.write(block)
        progress.report(target.tell() / size if size else 0)
