"""Nested dicts of frames, arrays, bytes and JSON values as one zip. Nothing is pickled; the zip's CRCs catch damage."""

import hashlib
import io
import json
import zipfile
from typing import Any

import numpy as np
import pandas as pd

PART = "\0part"


def pack(value: Any) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:

        def put(item: Any) -> Any:
            if isinstance(item, np.generic):
                return item.item()
            name = str(len(archive.filelist))
            if isinstance(item, pd.DataFrame):
                archive.writestr(name := f"{name}.parquet", item.to_parquet())
            elif isinstance(item, bytes):
                archive.writestr(name, item)
            else:
                with archive.open(name := f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, item, allow_pickle=False)
            return {PART: name}

        archive.writestr("index.json", json.dumps(value, default=put))
    return buffer.getvalue()


def unpack(data: bytes) -> Any:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if any(entry.compress_type != zipfile.ZIP_STORED for entry in archive.filelist):
            raise zipfile.BadZipFile("compressed, so not one of ours, and of unknown size")

        def get(item: dict[str, Any]) -> Any:
            if PART not in item:
                return item
            name, content = item[PART], archive.read(item[PART])
            if name.endswith(".parquet"):
                return pd.read_parquet(io.BytesIO(content))
            return np.load(io.BytesIO(content), allow_pickle=False) if name.endswith(".npy") else content

        return json.loads(archive.read("index.json"), object_hook=get)


def digest(*parts: Any) -> str:
    """A short hash of JSON values and arrays."""
    text = json.dumps(parts, sort_keys=True, default=lambda array: hashlib.sha256(array.tobytes()).hexdigest())
    return hashlib.sha256(text.encode()).hexdigest()[:32]
