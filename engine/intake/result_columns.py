"""Which columns of a results file hold the campaign's outcomes."""

from collections.abc import Collection, Iterable

from engine.campaign import Status
from engine.tables.cells import words


def earlier_columns(now: Status, outcome: str) -> list[str]:
    """The headers that an outcome has come under, the latest round's first."""
    return [one.column for r in reversed(now.rounds) if (one := r.results.get(outcome)) and one.column]


def column_of(now: Status, outcome: str, headers: Iterable[str]) -> str | None:
    """The header that an outcome came under last time, or else the one with its name."""
    known = {words(header): header for header in headers}
    names = [words(name) for name in (*earlier_columns(now, outcome)[:1], outcome)]
    return next((known[name] for name in names if name in known), None)


def expected_roles(now: Status, headers: Collection[str]) -> dict[str, str]:
    """What the campaign itself says of a results file's columns. It goes before guesses and remembered choices."""
    roles = {header: "unused" for rail in now.design.guardrails if (header := column_of(now, rail.name, headers))}
    main = column_of(now, now.design.outcome.name, headers) if now.design.outcome else None
    return roles | ({main: "outcome"} if main else {})
