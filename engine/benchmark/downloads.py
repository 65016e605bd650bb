"""Where the public data sets lie, and fetching them on request."""

import os
import shutil
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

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
            try:
                for done, address in enumerate(self.addresses):
                    with progress.stage(done / len(self.addresses), (done + 1) / len(self.addresses)):
                        self._retrieve(address, staging / "fetched")
                fetched = {path.name: path for path in (staging / "fetched").rglob("*")}
                if lacking := [name for name in self.names if Path(name).name not in fetched]:
                    raise InputError(f"The download lacks {', '.join(lacking)}. Put the files under LIFTPLAN_DATA.")
                for name in self.names:
                    os.renames(fetched[Path(name).name], staging / "whole" / name)
                shutil.rmtree(downloads / self.folder, ignore_errors=True)
                (staging / "whole").rename(downloads / self.folder)
            finally:
                shutil.rmtree(staging, ignore_errors=True)

    def _retrieve(self, address: str, folder: Path) -> None:
        import pooch
        from requests import RequestException

        pooch.get_logger().setLevel("WARNING")
        name, md5 = address.rpartition("/")[2], self.addresses[address]
        unpack = {".zip": pooch.Unzip(), ".gz": pooch.Decompress(name=self.names[0])}.get(Path(name).suffix)
        fetch = pooch.HTTPDownloader(_Bar(), chunk_size=BLOCK, timeout=PATIENCE)
        try:
            pooch.retrieve(address, md5 and f"md5:{md5}", name, folder, unpack, fetch)
        except RequestException as error:
            raise InputError(
                f"{address} could not be downloaded ({error}). Try again, or put its files under LIFTPLAN_DATA."
            ) from error
        except (ValueError, BadZipFile, zlib.error) as error:
            raise InputError(f"The file from {address} is damaged: its checksum is wrong. Try again.") from error


class _Bar:
    """The progress bar that pooch expects."""

    total = done = 0

    def update(self, size: int) -> None:
        self.done += size
        progress.report(min(1, self.done / self.total) if self.total else 0)

    def reset(self) -> None:
        self.done = 0

    close = reset
