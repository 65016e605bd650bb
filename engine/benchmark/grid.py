"""What to compare, and the cells that it comes to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from engine.acquisition import mismatch
from engine.errors import InputError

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
    audit_share: float = 0
    first_wave: int = 0
    folds: int = 0

    def labels(self, customers: int) -> int:
        return round(self.budget * customers if self.budget < 1 else self.budget)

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
    audit_share: float = 0
    first_wave: int = 100  # one-shot: random labels that every strategy starts from
    folds: int = 0  # k-fold: run only this many of each seed's folds; 0 for all
    paper: bool = False  # UMGNet as published, and each arm cut apart in up@k

    def skipped(self) -> list[str]:
        """Why some models do not run with some strategies."""
        return [reason for pair in self._pairs() if (reason := mismatch(*pair))]

    def cells(self) -> Iterator[Cell]:
        self._check()
        budgets = {float(budget) for budget in self.budgets}
        settings: dict = {"folds": self.folds}
        if self.protocol == "rounds":
            settings = {"rounds": self.rounds, "audit_share": float(self.audit_share)}
        elif self.protocol == "one-shot":
            settings = {"first_wave": self.first_wave}
            budgets.add(float(self.first_wave))  # where every learning curve starts
        methods = [pair for pair in self._pairs() if not mismatch(*pair)]
        if not methods:
            raise InputError(self.skipped()[0])
        if self.seeds * len(self.data) * len(methods) * len(budgets) > MAX_CELLS:
            raise InputError(f"That comes to more than {MAX_CELLS:,} runs. Choose fewer, and add the rest afterwards.")
        for seed, data, method, budget in product(range(self.seeds), self.data, methods, sorted(budgets)):
            yield Cell(data, self.protocol, *method, budget, seed, self.paper, **settings)

    def _pairs(self) -> list[tuple[str, str]]:
        return list(product(self.models, ["random"] if self.protocol == "folds" else self.strategies))

    def _check(self) -> None:
        counts = [budget for budget in self.budgets if budget >= 1]
        rules = {
            f"Choose a protocol from: {', '.join(PROTOCOLS)}.": self.protocol in PROTOCOLS,
            "Choose at least one data set, model, strategy and budget.": self.data and self._pairs() and self.budgets,
            f"A budget is a whole number of customers from {MIN_BUDGET} up, or a share of the data up to 0.5.": all(
                0 < budget <= 0.5 or (budget >= MIN_BUDGET and budget % 1 == 0) for budget in self.budgets
            ),
            "Use at least one seed.": self.seeds >= 1,
            f"Use 1 to {MAX_ROUNDS} rounds, and no more than the budget.": 1
            <= self.rounds
            <= min([MAX_ROUNDS, *counts]),
            "The audit share must lie between 0 and 1.": 0 <= self.audit_share <= 1,
            "The number of folds cannot be negative.": self.folds >= 0,
            f"The first wave must be at least {MIN_BUDGET}, and fit in every budget.": self.protocol != "one-shot"
            or MIN_BUDGET <= self.first_wave <= min(counts, default=self.first_wave),
        }
        for message, kept in rules.items():
            if not kept:
                raise InputError(message)


def cells(grids: Sequence[Grid]) -> list[Cell]:
    """Each cell once, seed by seed, so that a run stopped early has covered every method."""
    return sorted(dict.fromkeys(cell for grid in grids for cell in grid.cells()), key=lambda cell: cell.seed)
