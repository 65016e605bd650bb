"""Progress of long work, reported to whoever listens without passing callbacks down."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
Listener = Callable[[float, str], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def report(fraction: float, text: str = "") -> None:
    """Say how much of the current stage is done. Cheap enough to call in a loop."""
    if listener := _listener.get():
        listener(fraction, text)


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def stage(start: float, end: float, text: str = "") -> Iterator[None]:
    """Map the reports made inside onto [start, end]. The outermost text wins: it is the one written for the user."""
    outer = _listener.get() or (lambda fraction, text: None)
    with listen(lambda fraction, inner: outer(start + (end - start) * fraction, text or inner)):
        report(0)
        yield


def track(items: Sequence[T], text: str = "") -> Iterator[T]:
    """Iterate, reporting the share of items done."""
    for done, item in enumerate(items):
        report(done / len(items), text)
        yield item
