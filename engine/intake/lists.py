"""Lists of customers written to a file, or to a database table such as `db:shop/send_list`."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from engine.data.exports import FORMATS, write_list
from engine.errors import InputError
from engine.tables.databases import address_of

Destination = str | Path


def save_list(frame: pd.DataFrame, destination: Destination, ending: str = "") -> None:
    """The whole list takes the place of what was there, or nothing changes. A file's ending gives its format."""
    if address := address_of(destination):
        from engine.tables.databases.writing import write_table

        write_table(frame, address)
    else:
        save_file(write_list(frame, _format(f"{destination}{ending}")), destination)


def save_file(data: bytes, destination: Destination, private: bool = False) -> None:
    """Whole or not at all. A `private` file can be read only by its owner."""
    with _beside(destination) as (temporary, path):
        if private:
            temporary.chmod(0o600)
        with temporary.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)


def check_destinations(columns: pd.DataFrame, *destinations: Destination) -> None:
    """Refuse now, changing nothing, what `save_list` would refuse for lists with the columns of this frame."""
    places = [str(address_of(place) or Path(place).resolve()).lower() for place in destinations]
    if len(set(places)) < len(places):
        raise InputError("Each list needs a file or table of its own.")
    for destination in destinations:
        if address := address_of(destination):
            from engine.tables.databases.writing import check_table

            check_table(columns, address)
        else:
            with _beside(destination):
                _format(destination)


def _format(destination: Destination) -> str:
    if (ending := Path(destination).suffix[1:].lower()) not in FORMATS:
        raise InputError(f"'{destination}' must be a .csv or .xlsx file.")
    return ending


@contextmanager
def _beside(destination: Destination) -> Iterator[tuple[Path, Path]]:
    """An empty file next to the destination, with its permissions, and the destination with links followed."""
    try:
        path = Path(destination).resolve()
        temporary = path.with_name(f".liftplan-{secrets.token_hex(8)}")
        try:
            earlier = path.stat()
        except FileNotFoundError:
            earlier = None
        if earlier and not (path.is_file() and os.access(path, os.W_OK)):
            raise InputError(
                f"'{destination}' cannot be written: it is {'read-only' if path.is_file() else 'no file'}."
            )
        temporary.touch(exist_ok=False)
        try:
            if earlier:
                temporary.chmod(earlier.st_mode)
            yield temporary, path
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        advice = "Name a file in a folder that exists and that you may write to."
        raise InputError(f"'{destination}' cannot be written: {error.strerror}. {advice}") from None
