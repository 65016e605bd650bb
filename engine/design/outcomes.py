"""What a campaign measures."""

import re
from dataclasses import dataclass
from numbers import Integral
from typing import Literal, get_args

from engine.design.checks import check_amount, check_name
from engine.errors import InputError

Kind = Literal["yes/no", "count", "money"]
Better = Literal["higher", "lower"]
KINDS: tuple[Kind, ...] = get_args(Kind)
WINDOW, LONGEST_WINDOW = 14, 366  # days
FROM_ORDERS: dict[str, Kind] = {"bought": "yes/no", "orders": "count", "revenue": "money"}  # an export fills all three
UNNAMED = "outcome"  # the column that holds the main outcome whatever that is called, and its name if it has no other
OPTED_OUT = "opted out"  # the guardrail that every campaign has without asking
OPTING_OUT = re.compile(r"(?<![a-z])(unsub|opt(ed|s)?[\W_]?out|do[\W_]?not[\W_]?contact)", re.IGNORECASE)


@dataclass(frozen=True)
class Outcome:
    name: str
    kind: Kind | None = None  # None: settled by the first results
    window: int = WINDOW  # days from the send
    better: Better | None = None  # None: higher for the main outcome, lower for a guardrail
    cost: float = 0.0  # of a guardrail: what one unit in the wrong direction loses

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", check_name(self.name, "outcome"))
        object.__setattr__(self, "cost", check_amount(self.cost, "cost of a guardrail"))
        if self.kind not in (None, *KINDS):
            raise InputError(f"An outcome's kind is one of {', '.join(KINDS)}, not '{self.kind}'.")
        if self.better not in (None, *get_args(Better)):
            raise InputError(f"Say whether 'higher' or 'lower' is better, not '{self.better}'.")
        if not isinstance(self.window, Integral) or not 1 <= self.window <= LONGEST_WINDOW:
            raise InputError(f"The window for results is 1 to {LONGEST_WINDOW} days, not {self.window!r}.")
        object.__setattr__(self, "window", int(self.window))

    def __str__(self) -> str:
        parts = [
            self.kind,
            f"{self.window} days",
            self.better and f"{self.better} is better",
            self.cost and f"cost {self.cost:g}",
        ]
        return f"'{self.name}' ({', '.join(str(part) for part in parts if part)})"

    @property
    def is_opt_out(self) -> bool:
        """Whether it counts those who ask not to be contacted, under whatever name."""
        return self.sign < 0 and self.kind != "money" and bool(OPTING_OUT.search(self.name))

    @property
    def sign(self) -> int:
        """What turns a rise in the outcome into a gain."""
        return -1 if self.better == "lower" else 1
