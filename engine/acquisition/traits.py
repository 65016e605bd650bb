"""What sets some customers apart from the rest, in words."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.data import history
from engine.data.audience import Audience
from engine.data.encoding import as_numbers

LEVELS, PRODUCTS = 12, 100  # the commonest of a category, and of the products, that can be named
ALIKE = 0.7  # traits more correlated than this say the same thing
# These help a model, but the plainer columns that they are made from say more to a manager.
TECHNICAL = [history.RECENT, history.LONG_RUN, history.RECENT_SPEND, history.OVERDUE]


class Trait(NamedTuple):
    """One column to compare customers by: a number's rank, or whether a statement holds."""

    subject: tuple[str, object]  # the feature or product that it is about
    values: np.ndarray
    higher: str
    lower: str
    column: pd.Series | None = None  # a number's or date's own values


class Traits:
    """Compares any of `rows` with `usual`, a random sample of the audience."""

    def __init__(self, audience: Audience, usual: np.ndarray, rows: np.ndarray) -> None:
        self.rows = np.union1d(usual, rows)
        self.usual = np.searchsorted(self.rows, usual)
        self.traits = [trait for trait in _traits(audience, self.rows, self.usual) if np.ptp(trait.values) > 0]
        values = np.array([trait.values for trait in self.traits], np.float32).reshape(-1, len(self.rows)).T
        values -= values[self.usual].mean(0)
        # The floor keeps a statement that is true of very few from outranking all the others.
        self.scaled = values / values[self.usual].std(0).clip(0.2)
        unit = values / np.linalg.norm(values, axis=0)
        subject = pd.factorize(pd.Series([trait.subject for trait in self.traits]))[0]
        self.alike = (np.abs(unit.T @ unit) > ALIKE) | (subject == subject[:, None])

    def describe(self, rows: np.ndarray, most: int, least: float) -> list[str]:
        """Up to `most` phrases, for traits in which `rows` are at least `least` standard deviations from the usual."""
        if not len(rows):
            return []
        places = np.searchsorted(self.rows, rows)
        gap = self.scaled[places].mean(0)
        return [self._phrase(t, gap[t] > 0, places) for t in self._distinct(np.abs(gap), least, most)]

    def name_axes(self, position: np.ndarray) -> list[str]:
        """For each column of `position`, which has a row for each of `usual`: the trait that most rises along it."""
        centred = position - position.mean(0)
        along = self.scaled[self.usual].T @ centred / (len(centred) * centred.std(0) + 1e-12)
        names, free = [], np.ones(len(self.traits), bool)
        for correlation in along.T:
            if best := self._distinct(np.abs(correlation) * free, 0.2, 1):
                free &= ~self.alike[best[0]]
            traits = (self.traits[t].higher if correlation[t] > 0 else self.traits[t].lower for t in best)
            names.append(next(traits, "Other differences"))
        return names

    def _distinct(self, strength: np.ndarray, least: float, most: int) -> list[int]:
        chosen: list[int] = []
        for trait in np.argsort(-strength, kind="stable").tolist():
            if strength[trait] < least or len(chosen) == most:
                break
            if not self.alike[trait, chosen].any():
                chosen.append(trait)
        return chosen

    def _phrase(self, place: int, higher: bool, rows: np.ndarray) -> str:
        _, values, higher_words, lower_words, column = self.traits[place]
        if column is None:
            own, usual = (f"{np.mean(values[r] == higher):.0%}" for r in (rows, self.usual))
        else:
            own, usual = (_text(column.iloc[r].mean()) for r in (rows, self.usual))
        return f"{higher_words if higher else lower_words} ({own}, against {usual})"


def _traits(audience: Audience, rows: np.ndarray, usual: np.ndarray) -> Iterator[Trait]:
    for name, column in audience.features.iloc[rows].drop(columns=TECHNICAL, errors="ignore").items():
        blank, about = column.isna().to_numpy(), ("feature", name)
        yield Trait(about, blank * 1.0, f"{name} is blank", f"{name} is filled in")
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = column.value_counts().loc[lambda counts: counts > 0].index[:LEVELS]
            for level in levels:
                other = levels.drop(level)[0] if len(levels) == 2 and not blank.any() else f"not {level}"
                yield Trait(about, np.asarray(column == level, float), f"{name} is {level}", f"{name} is {other}")
        elif column.dtype == float and column.dropna().isin((0, 1)).all():
            yield Trait(about, np.asarray(column == 1, float), f"{name} is yes", f"{name} is no")
        else:
            more, less = ("later", "earlier") if pd.api.types.is_datetime64_any_dtype(column) else ("higher", "lower")
            rank = pd.Series(as_numbers(column)).rank(pct=True)
            rank = rank.fillna(rank.iloc[usual].mean()).fillna(0.5).to_numpy()
            yield Trait(about, rank, f"{name} is {more}", f"{name} is {less}", column)
    graph = audience.graph[rows]
    common = np.argsort(-graph.sum(0), kind="stable")[:PRODUCTS]
    for product, bought in zip(audience.product_labels(common), graph[:, common].toarray().T, strict=True):
        yield Trait(("product", product), bought, f"Bought {product}", f"Did not buy {product}")


def _text(mean: float | pd.Timestamp) -> str:
    if pd.isna(mean):
        return "blank"
    if isinstance(mean, pd.Timestamp):
        return f"{mean:%Y-%m-%d}"
    return f"{mean:,.0f}" if abs(mean) >= 100 else f"{mean:.3g}" if abs(mean) >= 1 else f"{mean:.2g}"
