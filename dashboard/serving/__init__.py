"""How the dashboard is served: who gets in, whose workspace they see, and the workers behind it."""

import os
from pathlib import Path


def workspace_path() -> Path:
    return Path(os.environ.get("LIFTPLAN_WORKSPACE") or "~/.liftplan").expanduser()


def is_demo() -> bool:
    return os.environ.get("LIFTPLAN_DEMO") == "1"
