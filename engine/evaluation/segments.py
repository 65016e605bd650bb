"""A ranking in words: a few readable segments, and the features and products that go with a high place in it."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from engine.data.audience import Audience
from engine.data.encoding import as_numbers
from engine.evaluation.features import is_category, level_means, levels

SEGMENTS = 5
SMALLEST = 0.07  # share of the audience in a segment
SHOWN = 8  # features, and products, named as drivers
BASKET = 12  # products that together stand for a taste
LEAST_SPLIT = 0.02  # of the uplift's variance that a split must explain
PRODUCT_Z = 2.0  # standard errors by which results must bear out a split by products, for there are thousands to try
LEAST_EXPLAINED = 0.005  # of the uplift's variance, for a driver to be named
BLANK_TOO = " (or blank)"


class Question(NamedTuple):
    subject: str
    yes: str
    no: str
    answers: np.ndarray
    pull: int = 0  # for a question about products: 1 if their buyers have the higher uplift, -1 if the lower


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
    pull = _product_pull(audience, panel, uplift)
    for product in np.argsort(-abs(pull), kind="stable")[: min(SHOWN, np.count_nonzero(pull))]:
        detail = f"Its buyers rank {'higher' if pull[product] > 0 else 'lower'}"
        bought = audience.graph[panel][:, [product]].sum(1) > 0
        yield ("product", audience.product_labels(np.array([product]))[0], detail), bought.astype(int)


def find_segments(
    audience: Audience,
    panel: np.ndarray,
    uplift: np.ndarray,
    rows: np.ndarray,
    excess: Callable[[np.ndarray, np.ndarray], float],
) -> tuple[pd.DataFrame, np.ndarray]:
    """Split the panel by a small tree on `uplift`. Gives each `segment` and its `share`, and those of `rows`.

    `excess` takes two masks over `rows`, and says by how many standard errors the first's effect is the higher.
    """
    varied = len(uplift) and np.ptp(uplift) > 0
    questions = list(_questions(audience, panel, uplift, np.r_[panel, rows])) if varied else []
    while questions:
        answers = np.column_stack([question.answers for question in questions]).astype(np.float32)
        model = _tree(answers[: len(panel)], uplift)
        if (doubtful := _unsupported(model, questions, answers[len(panel) :], excess)) is None:
            leaves, segment = np.unique(model.apply(answers), return_inverse=True)
            paths, shares = _paths(model.tree_, questions), np.bincount(segment[: len(panel)]) / len(panel)
            names = [_name(paths[leaf]) for leaf in leaves]
            return pd.DataFrame({"segment": names, "share": shares}), segment[len(panel) :]
        del questions[doubtful]
    return pd.DataFrame({"segment": ["Everyone"], "share": [1.0]}), np.zeros(len(rows), int)


def _tree(answers: np.ndarray, uplift: np.ndarray) -> Any:
    from sklearn.tree import DecisionTreeRegressor

    model = DecisionTreeRegressor(max_depth=3, max_leaf_nodes=SEGMENTS, min_samples_leaf=SMALLEST, random_state=0)
    return model.set_params(min_impurity_decrease=LEAST_SPLIT).fit(answers, (uplift - uplift.mean()) / uplift.std())


def _unsupported(
    model: Any, questions: list[Question], answers: np.ndarray, excess: Callable[[np.ndarray, np.ndarray], float]
) -> int | None:
    """The first question about products on which the tree splits although the results do not bear it out."""
    tree = model.tree_
    for node in np.flatnonzero(tree.children_left >= 0):
        if pull := questions[asked := tree.feature[node]].pull:
            if not len(answers):
                return int(asked)
            inside, yes = model.decision_path(answers)[:, node].toarray()[:, 0] > 0, answers[:, asked] > 0
            if not pull * excess(inside & yes, inside & ~yes) > PRODUCT_Z:
                return int(asked)
    return None


def _paths(tree: Any, questions: list[Question]) -> dict[int, dict[tuple[object, bool], str]]:
    """The answers on the way to each node. A tighter bound on the same subject replaces the looser one."""
    paths: dict[int, dict[tuple[object, bool], str]] = {0: {}}
    for node in np.flatnonzero(tree.children_left >= 0).tolist():
        subject, yes, no, *_ = questions[tree.feature[node]]
        paths[tree.children_left[node]] = paths[node] | {(subject or node, False): no}
        paths[tree.children_right[node]] = paths[node] | {(subject or node, True): yes}
    return paths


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
            named = audience.product_labels(basket[:3])
            named += [f"{len(basket) - 3} related products"] * (len(basket) > 3)
            listed = " or ".join(filter(None, (", ".join(named[:-1]), named[-1])))
            bought = audience.graph[:, basket][rows].sum(1) > 0
            yield Question("", f"bought {listed}", f"did not buy {listed}", bought, sign)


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
    return strongest[strongest >= 0.01]


def _direction(column: pd.Series, uplift: np.ndarray) -> str:
    typical = level_means(levels(column), uplift, _least(uplift))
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
