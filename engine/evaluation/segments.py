"""A ranking in words: a few readable segments, and the features and products that go with a high place in it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.encoding import as_numbers
from engine.evaluation.features import is_category, level_means, levels

SEGMENTS = 5
SMALLEST = 0.07  # share of the audience in a segment
SHOWN = 8  # features, and products, named as drivers
BASKET = 12  # products that together stand for a taste
BLANK_TOO = " (or blank)"


class Question(NamedTuple):
    subject: str
    yes: str
    no: str
    answers: np.ndarray


def drivers(audience: Audience, panel: np.ndarray, uplift: np.ndarray) -> pd.DataFrame:
    """`kind` (feature or product), `name`, `strength` (the share of the uplift's variance it explains) and `detail`."""
    lines = []
    if len(uplift) and np.ptp(uplift) > 0:
        for name, strength in _strengths(audience.features.iloc[panel], uplift).items():
            lines.append(("feature", str(name), strength, _direction(audience.features[name].iloc[panel], uplift)))
        pull = _product_pull(audience, panel, uplift)
        for product in np.argsort(-abs(pull), kind="stable")[: min(SHOWN, np.count_nonzero(pull))]:
            detail = f"Its buyers rank {'higher' if pull[product] > 0 else 'lower'}"
            lines.append(("product", str(audience.products[product]), pull[product] ** 2, detail))
    return pd.DataFrame(lines, columns=["kind", "name", "strength", "detail"])


def find_segments(
    audience: Audience, panel: np.ndarray, uplift: np.ndarray, rows: np.ndarray
) -> tuple[pd.DataFrame, np.ndarray]:
    """Split the panel by a small tree on `uplift`. Gives each `segment` and its `share`, and those of `rows`."""
    from sklearn.tree import DecisionTreeRegressor

    varied = len(uplift) and np.ptp(uplift) > 0
    questions = list(_questions(audience, panel, uplift, np.r_[panel, rows])) if varied else []
    if not questions:
        return pd.DataFrame({"segment": ["Everyone"], "share": [1.0]}), np.zeros(len(rows), int)
    answers = np.column_stack([question.answers for question in questions])
    model = DecisionTreeRegressor(
        max_depth=3, max_leaf_nodes=SEGMENTS, min_samples_leaf=SMALLEST, min_impurity_decrease=0.01, random_state=0
    )
    tree = model.fit(answers[: len(panel)], (uplift - uplift.mean()) / uplift.std()).tree_
    paths: dict[int, dict[tuple[object, bool], str]] = {0: {}}
    for node in np.flatnonzero(tree.children_left >= 0).tolist():
        subject, yes, no, _ = questions[tree.feature[node]]
        # A tighter bound on the same subject replaces the looser one.
        paths[tree.children_left[node]] = paths[node] | {(subject or node, False): no}
        paths[tree.children_right[node]] = paths[node] | {(subject or node, True): yes}
    leaves, segment = np.unique(model.apply(answers), return_inverse=True)
    names, shares = [_name(paths[leaf]) for leaf in leaves], np.bincount(segment[: len(panel)]) / len(panel)
    return pd.DataFrame({"segment": names, "share": shares}), segment[len(panel) :]


def _name(path: dict[tuple[object, bool], str]) -> str:
    """The answers on the way to a segment, with two bounds on one subject in one phrase."""
    phrases: dict[object, str] = {}
    for (subject, _), text in path.items():
        if subject in phrases:
            text = f"{phrases[subject]} and {text.removeprefix(f'{subject} is ')}".replace(BLANK_TOO, "")
        phrases[subject] = text
    return "; ".join(phrases.values()) or "Everyone"


def _questions(audience: Audience, panel: np.ndarray, uplift: np.ndarray, rows: np.ndarray) -> Iterator[Question]:
    for name in _strengths(audience.features.iloc[panel], uplift).index:
        column = _in_words(audience.features[name].iloc[rows])
        blank = column.isna().to_numpy()
        if blank.any():
            yield Question("", f"{name} is blank", f"{name} is filled in", blank)
        if is_category(column) or column.nunique() <= 2:
            common = column.value_counts().loc[lambda counts: counts > 0].index[:10]
            for level in common:
                other = _text(common.drop(level)[0]) if len(common) == 2 and not blank.any() else f"not {_text(level)}"
                yield Question("", f"{name} is {_text(level)}", f"{name} is {other}", np.asarray(column == level))
            continue
        for cut in dict.fromkeys(map(_rounded, column.quantile(np.arange(1, 14) / 14, interpolation="lower"))):
            above, below = ("after", "on or before") if isinstance(cut, pd.Timestamp) else ("over", "at most")
            no = f"{name} is {below} {_text(cut)}{BLANK_TOO if blank.any() else ''}"
            yield Question(str(name), f"{name} is {above} {_text(cut)}", no, np.asarray(column > cut))
    pull = _product_pull(audience, panel, uplift)
    for sign in (1, -1):
        best = np.argsort(-sign * pull, kind="stable")[: min(BASKET, np.count_nonzero(sign * pull > 0))]
        for basket in (best[:1], best[:3], best) if len(best) else ():
            named = [str(product) for product in audience.products[basket[:3]]]
            named += [f"{len(basket) - 3} related products"] * (len(basket) > 3)
            listed = " or ".join(filter(None, (", ".join(named[:-1]), named[-1])))
            yield Question("", f"bought {listed}", f"did not buy {listed}", audience.graph[rows][:, basket].sum(1) > 0)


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


def _strengths(features: pd.DataFrame, uplift: np.ndarray) -> pd.Series:
    least = max(5, len(uplift) / 100)
    found = {name: level_means(levels(column), uplift, least).var() / uplift.var() for name, column in features.items()}
    strongest = pd.Series(found, dtype=float).nlargest(SHOWN)
    return strongest[strongest >= 0.01]


def _direction(column: pd.Series, uplift: np.ndarray) -> str:
    typical = level_means(levels(column), uplift, max(5, len(uplift) / 100))
    best = column[typical == typical.max()]
    if best.isna().all():
        return "Highest where it is blank"
    if is_category(column) or column.nunique() <= 2:
        return f"Highest where it is {_text(_in_words(column)[best.index[0]]) if best.nunique() == 1 else 'rare'}"
    trend = pd.Series(as_numbers(column)).rank().corr(pd.Series(typical))
    if abs(trend) > 0.5:
        words = ("Earlier", "Later") if pd.api.types.is_datetime64_any_dtype(column) else ("Lower", "Higher")
        return f"{words[int(trend > 0)]} values rank higher"
    return f"Highest around {_text(_rounded(best.quantile(0.5, interpolation='lower')))}"


def _product_pull(audience: Audience, panel: np.ndarray, uplift: np.ndarray) -> np.ndarray:
    """Each product's correlation with the uplift, or zero where it is too weak or too rarely bought to tell."""
    graph, count = audience.graph[panel], len(panel)
    buyers = graph.sum(0).astype(float)
    pull = graph.T @ (uplift - uplift.mean()) / (uplift.std() * np.sqrt((buyers * (count - buyers)).clip(1)))
    return np.where((buyers >= 10) & (abs(pull) > 4 / np.sqrt(count)), pull, 0)
