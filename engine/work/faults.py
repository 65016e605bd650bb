"""Unexpected errors: where they happened goes to the workspace's log, and a plain sentence to the user."""

import os
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

LOG = "liftplan.log"
OUT_OF_MEMORY = "The work was stopped, most likely because the computer ran out of memory. Nothing was lost."


def log_fault(workspace: Path, error: BaseException) -> str:
    # An error's own text can quote a customer's data, so only its type and the lines of code are kept.
    entry = f"{datetime.now(UTC):%F %T} {type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}\n"
    with suppress(OSError), open(workspace / LOG, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
        log.write(entry)
    return f"Liftplan ran into a fault of its own. Your campaign is safe. The details are in {LOG}, in the workspace."
