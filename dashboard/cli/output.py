"""A command's answer as one JSON object, for scripts."""

import argparse
import io
import json
import math
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import fields, is_dataclass
from datetime import date
from typing import Any


def run_as_json(args: argparse.Namespace) -> None:
    """What the command would have printed goes under `messages`."""
    with redirect_stdout(io.StringIO()) as prose:
        facts = args.run(args)
    print_json({**(facts or {}), "messages": prose.getvalue().splitlines()})


def print_json(facts: Mapping[str, Any]) -> None:
    print(json.dumps(_plain(facts), allow_nan=False))


def _plain(value: Any) -> Any:
    """An unknown or endless number is null, and a table is a list of its rows."""
    if hasattr(value, "columns"):
        value = value.astype(object).where(value.notna(), None).to_dict("records")
    elif hasattr(value, "tolist"):
        value = value.tolist()
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    elif is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    return value.isoformat() if isinstance(value, date) else str(value)
