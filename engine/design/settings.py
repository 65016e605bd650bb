"""A campaign's plan, and the checks on it."""

import json
import math
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

from engine.design.checks import check_share
from engine.errors import InputError

MAX_ROUNDS = 100
Weights = tuple[float, float, float]


@dataclass(frozen=True)
class Settings:
    budget: int = 2000  # customers tested, in all arms; or offers sent, where everyone else is the hold-out
    rounds: int = 4
    seed: int = 0
    model: str = "bayes"
    strategy: str = "optimal"
    weights: Weights | None = None  # uncertainty, degree, distance; None for the strategy's own
    audit_share: float | None = None  # None for the strategy's own
    avoid_overlap: bool = False  # leave out whoever awaits a result in another campaign's paired round
    model_options: dict[str, Any] = field(default_factory=dict)
    strategy_options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.weights is not None:
            object.__setattr__(self, "weights", tuple(self.weights))  # JSON gives a list

    def changed(self, **changes: Any) -> "Settings":
        """These settings with checked changes. What belongs to a model or strategy does not outlive it."""
        if unknown := set(changes) - {setting.name for setting in fields(self)}:
            raise InputError(f"There is no setting called '{unknown.pop()}'.")
        changes = {name: _checked(name, value) for name, value in changes.items()}
        if changes.get("model", self.model) != self.model:
            changes = {"model_options": {}} | changes
        if changes.get("strategy", self.strategy) != self.strategy:
            changes = {"weights": None, "strategy_options": {}} | changes
        new = replace(self, **changes)
        if new.rounds > MAX_ROUNDS:
            raise InputError(f"A campaign can have at most {MAX_ROUNDS} rounds.")
        return new


def _checked(name: str, value: Any) -> Any:
    if name in ("budget", "rounds", "seed"):
        least = 0 if name == "seed" else 1
        if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
            raise InputError(f"The {name} must be a whole number, {least} or more.")
        return int(value)
    if name == "audit_share":
        return None if value is None else check_share(value, "The audit share")
    if name == "avoid_overlap":
        return bool(value)
    if name == "weights" and value is not None:
        weights = list(value) if hasattr(value, "__iter__") else []
        if len(weights) != 3 or not all(isinstance(w, Real) and 0 <= float(w) < math.inf for w in weights):
            raise InputError("Give three weights, none negative: uncertainty, degree and distance.")
        if not any(weights):
            raise InputError("At least one of the three weights must be above zero.")
        return tuple(map(float, weights))
    if name.endswith("_options"):
        try:
            return json.loads(json.dumps(dict(value)))
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must map names to numbers, text or true/false.") from error
    return value if name == "weights" else str(value)
