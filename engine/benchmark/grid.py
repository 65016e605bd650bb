"""What to compare, and the cells that it comes to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from engine.acquisition import mismatch
from engine.benchmark.dataset import room
from engine.benchmark.methods import compared
from engine.errors import InputError
from engine.models import MODELS
from engine.models.registry import look_up

PROTOCOLS = {"rounds": "Campaign in rounds", "one-shot": "Random wave, then one batch", "folds": "Swapped k-fold"}
MAX_CELLS = 20_000
MAX_ROUNDS = 50
MIN_BUDGET = 10


@dataclass(frozen=True)
class Cell:
    """One method at one budget and seed. Settings that its protocol does not read are zero, so grids share cells."""

    data: str
    protocol: str
    model: str
    strategy: str
    budget: float
    seed: int
    paper: bool = False
    rounds: int = 0
    audit_share: float | None = 0
    first_wave: int = 0
    folds: int = 0

    def labels(self, customers: int) -> int:
        return min(round(self.budget * customers), customers // 2) if self.budget < 1 else round(self.budget)

    def misfit(self, data: str, customers: int, test_share: float) -> str | None:
        """Why the budget cannot be run on the data set called `data`, if it cannot."""
        labels, least = self.labels(customers), max(MIN_BUDGET, self.rounds, self.first_wave)
        most = (customers + 1) // 2 if self.protocol == "folds" else room(customers, test_share)
        if labels > most:
            return (
                f"A budget of {labels:,} is too large for “{data}”, as some of its {customers:,} customers are kept "
                f"to score the methods on. The largest that fits is {most:,}."
            )
        if labels < least:
            return f"{100 * self.budget:g}% of “{data}” is only {labels:,}. The smallest budget that fits is {least:,}."
        return None

    def all_folds(self, customers: int) -> int:
        return max(2, round(customers / max(1, self.labels(customers))))


@dataclass(frozen=True)
class Grid:
    data: Sequence[str]
    models: Sequence[str]
    strategies: Sequence[str] = ("random",)  # k-fold takes its labels at random and ignores them
    budgets: Sequence[float] = (200, 400)  # labels in all or, below 1, a share of the data set
    seeds: int = 5
    protocol: str = "rounds"
    rounds: int = 4
    audit_share: float | None = 0  # None: the strategy's own, as in a live campaign
    first_wave: int = 100  # one-shot: random labels that every strategy starts from
    folds: int = 0  # k-fold: run only this many of each seed's folds; 0 for all
    paper: bool = False  # UMGNet as published, and each arm cut apart in up@k

    def skipped(self) -> list[str]:
        """Why some models do not run with some strategies."""
        return [reason for pair in self._pairs() if (reason := _mismatch(*pair))]

    def cells(self) -> Iterator[Cell]:
        self._check()
        budgets = {float(budget) for budget in self.budgets}
        settings: dict = {"folds": self.folds}
        if self.protocol == "rounds":
            settings = {
                "rounds": self.rounds,
                "audit_share": None if self.audit_share is None else float(self.audit_share),
            }
        elif self.protocol == "one-shot":
            settings = {"first_wave": self.first_wave}
            budgets.add(float(self.first_wave))  # where every learning curve starts
        methods = [pair for pair in self._pairs() if not _mismatch(*pair)]
        if not methods:
            raise InputError(self.skipped()[0])
        if self.seeds * len(self.data) * len(methods) * len(budgets) > MAX_CELLS:
            raise InputError(f"That comes to more than {MAX_CELLS:,} runs. Choose fewer, and add the rest afterwards.")
        for seed, data, method, budget in product(range(self.seeds), self.data, methods, sorted(budgets)):
            yield Cell(data, self.protocol, *method, budget, seed, self.paper, **settings)

    def _pairs(self) -> list[tuple[str, str]]:
        choosing = MODELS if self.protocol != "folds" else {}  # peers and k-fold take their labels at random
        return [(model, way) for model in self.models for way in (self.strategies if model in choosing else ["random"])]

    def _check(self) -> None:
        counts = [budget for budget in self.budgets if budget >= 1]
        if self.protocol not in PROTOCOLS:
            raise InputError(f"Choose a protocol from: {', '.join(PROTOCOLS)}.")
        if not (self.data and self._pairs() and self.budgets):
            raise InputError("Choose at least one data set, model, strategy and budget.")
        if not all(0 < budget <= 0.5 or (budget >= MIN_BUDGET and budget % 1 == 0) for budget in self.budgets):
            raise InputError(
                f"A budget is a whole number of customers from {MIN_BUDGET} up, or a share of the data up to 0.5."
            )
        if self.seeds < 1:
            raise InputError("Use at least one seed.")
        if not 1 <= self.rounds <= min([MAX_ROUNDS, *counts]):
            raise InputError(f"Use 1 to {MAX_ROUNDS} rounds, and no more than the budget.")
        if not 0 <= (self.audit_share or 0) <= 1:
            raise InputError("The audit share must lie between 0 and 1.")
        if self.folds < 0:
            raise InputError("The number of folds cannot be negative.")
        if self.protocol == "one-shot" and not MIN_BUDGET <= self.first_wave <= min(counts, default=self.first_wave):
            raise InputError(f"The first wave must be at least {MIN_BUDGET}, and fit in every budget.")


def _mismatch(model: str, strategy: str) -> str | None:
    look_up(compared(), model, "model")
    return mismatch(model, strategy) if model in MODELS else None


def cells(grids: Sequence[Grid]) -> list[Cell]:
    """Each cell once, seed by seed, so that a run stopped early has covered every method."""
    return sorted(dict.fromkeys(cell for grid in grids for cell in grid.cells()), key=lambda cell: cell.seed)
