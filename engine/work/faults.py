"""Unexpected errors: where they happened goes to the workspace's log, and a plain sentence to the user."""

import os
import signal
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

LOG = "liftplan.log"
OUT_OF_MEMORY = "The work was stopped, most likely because the computer ran out of memory. Nothing was lost."


def why_ended(code: int | None) -> str:
    """Why a worker is gone, from its exit code. The system takes memory back with SIGKILL, and with nothing else."""
    if code == -signal.SIGKILL:
        return OUT_OF_MEMORY
    if code is None:
        return "The process for this work could not be started. Nothing was lost."
    cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
    return f"The process doing this work crashed ({cause}). Nothing was lost. If it happens again, try another model."


def log_fault(workspace: Path, error: BaseException) -> str:
    # An error's own text can quote a customer's data, so only its type and the lines of code are kept.
    entry = f"{datetime.now(UTC):%F %T} {type(error).__name__}\n{''.join(traceback.format_tb(error.__traceback__))}\n"
    with suppress(OSError), open(workspace / LOG, "a", opener=lambda path, flags: os.open(path, flags, 0o600)) as log:
        log.write(entry)
    return f"Liftplan ran into a fault of its own. Your campaign is safe. The details are in {LOG}, in the workspace."
