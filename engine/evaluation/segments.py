"""A ranking in words: a few readable segments, and the features and products that go with a high place in it."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from engine.data.audience import Audience
from engine.data.encoding import as_numbers
from engine.evaluation.features import is_category, level_means, levels

SEGMENTS, DEPTH = 5, 3  # at most so many segments, each described by at most so many answers
SMALLEST = 0.07  # share of the audience in a segment
SHOWN = 8  # features, and products, named as drivers
BASKET, NAMED = 12, 3  # products that together stand for a taste, and those of them that are named
LEVELS = 10  # the commonest of a category that a split may ask about
CUTS = np.arange(1, 14) / 14  # the quantiles at which a number may be split
LEAST_SPLIT = 0.02  # of the uplift's variance that a split must explain
TRIES = 2  # subjects tried for one split
FALSE_SPLIT = 0.05  # the risk of one at each depth, shared among all the splits that may be tried there
LEAST_EXPLAINED = 0.005  # of the uplift's variance, for a driver to be named
LEAST_ALONE = 0.01  # the same for a feature on its own, to be considered at all
FEWEST_BUYERS, PRODUCT_Z = 10, 4  # for a product's correlation to count; strict, as there are thousands to try
STEADY = 0.5  # the correlation beyond which the uplift is said to rise or fall with a feature
BLANK_TOO = " (or blank)"
PRODUCTS = object()  # the subject of every question about products

# Takes two masks over the results, and says by how many standard errors the first's effect is the higher.
Excess = Callable[[np.ndarray, np.ndarray], float]


class Question(NamedTuple):
    subject: object  # a feature's name, or `PRODUCTS`
    yes: str
    no: str
    answers: np.ndarray  # of the panel, and then of the customers with a result
    is_bound: bool = False  # whether it asks if a number or date is above a cut


class Segment(NamedTuple):
    members: np.ndarray  # a mask, laid out as a question's answers are
    path: tuple[tuple[Question, bool], ...] = ()

    def part(self, question: Question, answer: bool) -> "Segment":
        return Segment(self.members & (question.answers == answer), (*self.path, (question, answer)))

    @property
    def name(self) -> str:
        """A tighter bound replaces a looser one, and the two bounds of a range share a phrase."""
        phrases: dict[object, dict[bool, str]] = {}
        for question, answer in self.path:
            about = question.subject if question.is_bound else question.yes
            phrases.setdefault(about, {})[answer] = question.yes if answer else question.no
        return "; ".join(_phrase(about, said) for about, said in phrases.items()) or "Everyone"


def drivers(audience: Audience, panel: np.ndarray, uplift: np.ndarray) -> pd.DataFrame:
    """`kind` (feature or product), `name`, `strength` and `detail`, strongest first.

    Strength is the share of the uplift's variance that a driver explains beyond the stronger ones (forward selection),
    so the strengths add up to at most one.
    """
    lines, candidates = [], dict(_candidates(audience, panel, uplift)) if len(uplift) and np.ptp(uplift) > 0 else {}
    left = uplift
    while candidates:
        fitted = {key: level_means(level, left, _least(uplift)) for key, level in candidates.items()}
        kind, name, detail = best = max(fitted, key=lambda key: fitted[key].var())
        if (strength := fitted[best].var() / uplift.var()) < LEAST_EXPLAINED:
            break
        lines.append((kind, name, strength, detail))
        left = left - fitted[best]
        del candidates[best]
    frame = pd.DataFrame(lines, columns=["kind", "name", "strength", "detail"])
    return frame.sort_values("strength", ascending=False, ignore_index=True)


def _candidates(
    audience: Audience, panel: np.ndarray, uplift: np.ndarray
) -> Iterator[tuple[tuple[str, str, str], np.ndarray]]:
    """The kind, name and detail of each possible driver, with each customer's level of it."""
    for name in _strengths(audience.features.iloc[panel], uplift).index:
        column = audience.features[name].iloc[panel]
        yield ("feature", str(name), _direction(column, uplift)), levels(column)
    correlation = _product_correlations(audience, panel, uplift)
    for product in np.argsort(-abs(correlation), kind="stable")[: min(SHOWN, np.count_nonzero(correlation))]:
        detail = f"Its buyers rank {'higher' if correlation[product] > 0 else 'lower'}"
        bought = audience.graph[panel][:, [product]].sum(1) > 0
        yield ("product", audience.product_labels(np.array([product]))[0], detail), bought.astype(int)


def find_segments(
    audience: Audience, panel: np.ndarray, uplift: np.ndarray, rows: np.ndarray, excess: Excess
) -> tuple[pd.DataFrame, np.ndarray]:
    """Gives each `segment` and its `share` of the panel, and the segment of each of `rows`.

    This grows a small regression tree on the panel's forecast `uplift`. A model's noise would split customers who
    respond alike, so a split is made only if the results of `rows`, which the model has not seen, bear it out.
    """
    everyone = np.r_[panel, rows]
    varied = len(rows) and len(uplift) and np.ptp(uplift) > 0
    questions = list(_questions(audience, panel, uplift, everyone)) if varied else []
    leaves: list[Segment] = []
    waiting = [Segment(np.ones(len(everyone), bool))]
    while waiting:
        segment = waiting.pop(0)
        has_room = len(leaves) + len(waiting) + 2 <= SEGMENTS and len(segment.path) < DEPTH
        if has_room and (halves := _split(segment, questions, uplift, excess)):
            waiting += halves
        else:
            leaves.append(segment)
    members = np.array([leaf.members for leaf in leaves])
    table = {"segment": [leaf.name for leaf in leaves], "share": members[:, : len(panel)].mean(1)}
    return pd.DataFrame(table), members[:, len(panel) :].argmax(0)


def _split(segment: Segment, questions: list[Question], uplift: np.ndarray, excess: Excess) -> list[Segment]:
    """The two halves, by the question that best explains the forecast and that the results bear out, if any does."""
    panel, candidates = len(uplift), []
    inside = segment.members[:panel]
    for question in questions:
        yes, no = (uplift[inside & (question.answers[:panel] == answer)] for answer in (True, False))
        if min(len(yes), len(no)) >= SMALLEST * panel:
            gap = yes.mean() - no.mean()
            explained = gap**2 * len(yes) * len(no) / (len(yes) + len(no)) / (panel * uplift.var())
            if explained >= LEAST_SPLIT:
                candidates.append((explained, question, bool(gap > 0)))
    best: dict[object, tuple[Question, bool]] = {}
    for _, question, higher in sorted(candidates, key=lambda candidate: -candidate[0]):
        best.setdefault(question.subject, (question, higher))
    bar = ndtri(1 - FALSE_SPLIT / (TRIES * 2 ** len(segment.path)))
    for question, higher in list(best.values())[:TRIES]:
        halves = [segment.part(question, higher), segment.part(question, not higher)]
        if excess(*(half.members[panel:] for half in halves)) > bar:
            return halves
    return []


def _phrase(subject: object, said: dict[bool, str]) -> str:
    if len(said) == 1:
        return next(iter(said.values()))
    return f"{said[True]} and {said[False].removeprefix(f'{subject} is ').removesuffix(BLANK_TOO)}"


def _questions(audience: Audience, panel: np.ndarray, uplift: np.ndarray, rows: np.ndarray) -> Iterator[Question]:
    for name in _strengths(audience.features.iloc[panel], uplift).index:
        column = _in_words(audience.features[name].iloc[rows])
        blank = column.isna().to_numpy()
        if blank.any():
            yield Question(name, f"{name} is blank", f"{name} is filled in", blank)
        if is_category(column) or column.nunique() <= 2:
            common = column.value_counts().loc[lambda counts: counts > 0].index[:LEVELS]
            for level in common:
                other = _text(common.drop(level)[0]) if len(common) == 2 and not blank.any() else f"not {_text(level)}"
                yield Question(name, f"{name} is {_text(level)}", f"{name} is {other}", np.asarray(column == level))
            continue
        for cut in dict.fromkeys(map(_rounded, column.quantile(CUTS, interpolation="lower"))):
            above, below = ("after", "on or before") if isinstance(cut, pd.Timestamp) else ("over", "at most")
            no = f"{name} is {below} {_text(cut)}{BLANK_TOO if blank.any() else ''}"
            yield Question(name, f"{name} is {above} {_text(cut)}", no, np.asarray(column > cut), is_bound=True)
    correlation = _product_correlations(audience, panel, uplift)
    for signed in (correlation, -correlation):
        best = np.argsort(-signed, kind="stable")[: min(BASKET, np.count_nonzero(signed > 0))]
        for basket in (best[:1], best[:NAMED], best) if len(best) else ():
            named = audience.product_labels(basket[:NAMED])
            if len(basket) > NAMED:
                named.append(f"{len(basket) - NAMED} related products")
            listed = " or ".join(filter(None, (", ".join(named[:-1]), named[-1])))
            bought = audience.graph[:, basket][rows].sum(1) > 0
            yield Question(PRODUCTS, f"bought {listed}", f"did not buy {listed}", bought)


def _in_words(column: pd.Series) -> pd.Series:
    is_flag = column.dtype == float and column.dropna().isin((0, 1)).all()
    return column.map({0: "no", 1: "yes"}).astype("category") if is_flag else column


def _rounded(cut: float | pd.Timestamp) -> float | pd.Timestamp:
    if isinstance(cut, pd.Timestamp):
        return cut.normalize()
    return round(cut) if abs(cut) >= 10 else float(f"{cut:.2g}")


def _text(value: object) -> str:
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d}"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _least(uplift: np.ndarray) -> float:
    """Customers in a level, below which its mean is mostly chance."""
    return max(5, len(uplift) / 100)


def _strengths(features: pd.DataFrame, uplift: np.ndarray) -> pd.Series:
    least = _least(uplift)
    found = {name: level_means(levels(column), uplift, least).var() / uplift.var() for name, column in features.items()}
    strongest = pd.Series(found, dtype=float).nlargest(SHOWN)
    return strongest[strongest >= LEAST_ALONE]


def _direction(column: pd.Series, uplift: np.ndarray) -> str:
    typical = level_means(levels(column), uplift, _least(uplift))
    best = column[typical == typical.max()]
    if best.isna().all():
        return "Highest where it is blank"
    if is_category(column) or column.nunique() <= 2:
        return f"Highest where it is {_text(_in_words(column)[best.index[0]]) if best.nunique() == 1 else 'rare'}"
    trend = pd.Series(as_numbers(column)).rank().corr(pd.Series(typical))
    if abs(trend) > STEADY:
        words = ("Earlier", "Later") if pd.api.types.is_datetime64_any_dtype(column) else ("Lower", "Higher")
        return f"{words[int(trend > 0)]} values rank higher"
    return f"Highest around {_text(_rounded(best.quantile(0.5, interpolation='lower')))}"


def _product_correlations(audience: Audience, panel: np.ndarray, uplift: np.ndarray) -> np.ndarray:
    """Each product's correlation with the uplift, or zero where it is too weak or too rarely bought to tell."""
    graph, count = audience.graph[panel], len(panel)
    buyers = graph.sum(0).astype(float)
    found = graph.T @ (uplift - uplift.mean()) / (uplift.std() * np.sqrt((buyers * (count - buyers)).clip(1)))
    return np.where((buyers >= FEWEST_BUYERS) & (abs(found) > PRODUCT_Z / np.sqrt(count)), found, 0)
