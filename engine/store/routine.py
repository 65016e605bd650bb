"""What an unattended run keeps with a campaign. It names places on this machine, so an export holds none of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Delivery:
    """A round that a run has committed, until all its lists are out."""

    round: int  # its id
    prepared: bool = False  # each file that is still to write has a hidden one beside it


@dataclass(frozen=True)
class Routine:
    """Places are absolute paths or `db:` addresses."""

    send: str | None = None
    holdout: str | None = None
    column: str | None = None
    header: str = ""
    orders: str | None = None  # for results, where they are not the customers' order history
    results: str | None = None
    delivery: Delivery | None = None
