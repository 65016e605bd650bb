"""Progress on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from engine import progress


@contextmanager
def show_progress() -> Iterator[None]:
    """One line that rewrites itself on a terminal; nothing in a scheduled job's log."""

    def show(fraction: float, text: str) -> None:
        if sys.stderr.isatty():
            print(f"\033[K{fraction:4.0%} {text}", end="\r", file=sys.stderr, flush=True)

    with progress.listen(show):
        try:
            yield
        finally:
            if sys.stderr.isatty():
                print("\033[K", end="", file=sys.stderr)
