"""What pages keep with a campaign between visits."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ListFormat:
    """The form in which the user's sending tool wants its lists."""

    column: str = ""
    header: str = ""
    extra: list[str] = field(default_factory=list)
    format: str = "csv"
    split: bool = True  # with several offers: a list for each, rather than one with an offer column


@dataclass(frozen=True)
class Expectation:
    """The user's own figures for planning a test."""

    outcome: str = "bought"
    mean: float | None = None
    spread: float | None = None  # None for yes/no
    rise: float = 30.0  # percent of the mean
    source: str = ""  # what the figures were filled in from; a better source replaces them


@dataclass(frozen=True)
class Preferences:
    """No result depends on it."""

    drafts: dict[str, dict[str, Any]] = field(default_factory=dict)  # by upload box: the fields of an `intake.File`
    lists: ListFormat = ListFormat()
    expected: Expectation = Expectation()
    cut_off: float | None = None
