"""Find the table inside a file, an archive or a workbook, without unpacking more than the limits allow."""

import gzip
import io
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import IO, Any

from engine.errors import InputError
from engine.tables import limits
from engine.tables.cells import Question

BLOCK = limits.LINE_BYTES
SIGNATURES = {b"\x1f\x8b": "gzip", b"PK\x03\x04": "zip", b"PAR1": "parquet", b"\xd0\xcf\x11\xe0": "workbook"}


class WhichSheet(Question):
    def __init__(self, name: str, sheets: list[str]) -> None:
        super().__init__(f"{name} holds several tables. Pick the sheet: {', '.join(sheets[:30])}.", "sheet")
        self.sheets = sheets


@dataclass(frozen=True)
class Content:
    name: str
    open: Callable[[], Any]  # gives a binary stream, from the start each time
    packed_size: int
    format: str = "text"

    def blocks(self) -> Iterator[bytes]:
        """Each ends after a whole character, in UTF-8 and UTF-16 alike."""
        size = 0
        with self.open() as stream:
            while block := stream.read(BLOCK):
                while BLOCK <= len(block) < BLOCK + 4096 and max(block[-2:]) > 127 and (more := stream.read(2)):
                    block += more
                size += len(block)
                limits.check_size(self.name, size, self.packed_size)
                yield block

    def seekable(self) -> IO[bytes]:
        stream = self.open()
        if not isinstance(stream, gzip.GzipFile | zipfile.ZipExtFile):
            return stream
        with stream:
            return io.BytesIO(stream.read(sum(map(len, self.blocks()))))


def unpack(source: str | PathLike | bytes, name: str, sheet: str | None, files: ExitStack) -> Content:
    """`files` closes what is opened on disk, which gzip and zip readers leave open."""
    if isinstance(source, bytes):
        content = Content(name, lambda: io.BytesIO(source), len(source))
    elif (path := Path(source)).is_file():
        content = Content(name, lambda: files.enter_context(path.open("rb")), path.stat().st_size)
    else:
        raise InputError(f"There is no file at {source}.")
    limits.check_size(name, content.packed_size, content.packed_size)
    for _ in range(3):  # a workbook in a zip in a gzip is as deep as it gets
        content = _look_inside(content, sheet)
        if content.format != "archive":
            return content
    raise InputError(f"{name} is an archive of archives. Unpack it first.")


def choose(name: str, sheets: list[str], sheet: str | None) -> str:
    if not sheets:
        raise InputError(f"{name} is empty. Export it again.")
    if sheet not in sheets and len(sheets) > 1:
        raise WhichSheet(name, sheets)
    return sheet if sheet in sheets else sheets[0]


def _look_inside(content: Content, sheet: str | None) -> Content:
    with content.open() as stream:
        start = stream.read(4)
    kind = next((kind for signature, kind in SIGNATURES.items() if start.startswith(signature)), "text")
    if kind == "gzip":
        return replace(content, open=lambda: gzip.GzipFile(fileobj=content.open()), format="archive")
    if kind != "zip":
        return replace(content, format=kind)
    archive = zipfile.ZipFile(content.seekable())
    limits.check_size(content.name, sum(entry.file_size for entry in archive.infolist()), content.packed_size)
    if "xl/workbook.xml" in archive.namelist():
        return replace(content, format="workbook")
    files = [
        e.filename for e in archive.infolist() if e.file_size and not PurePosixPath(e.filename).name.startswith(".")
    ]
    tables = [file for file in files if not PurePosixPath(file).name.lower().startswith("readme")]
    member = choose(content.name, tables, sheet)
    if archive.getinfo(member).flag_bits & 1:
        raise InputError(f"{content.name} has a password. Unpack it first.")
    return replace(content, open=lambda: archive.open(member), format="archive")
