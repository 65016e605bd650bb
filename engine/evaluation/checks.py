"""Whether the offer and the hold-out can be compared at all."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from engine.data.audience import Audience
from engine.errors import InputError
from engine.evaluation.features import level_means, levels
from engine.evaluation.leaks import evident_leaks
from engine.evaluation.postdated import postdated_columns
from engine.models.base import Labels

REFUSAL = 1e-4  # the p-value below which a past campaign is not a trial, if the amount is material too
MATERIAL = 0.005  # share of the arms' variance explained: chances that stray from one half by about 3.5 points
WARNING = 1e-3
KINDS_OF_TEST = 3  # single columns, a line and trees share the risk of a false refusal
SUSPECT, NAMED = 0.05, 3  # the p-value below which a column is named, and how many are
LEAST_VARIANCE = 5  # in a level, for the chi-squared approximation to hold
LEAST_YES = 2  # amounts of exactly 1, and no other, before they are taken for yes
ROWS = 60_000  # enough to see a material amount
PURCHASES = "what they bought"


def refuse_if_not_randomised(audience: Audience, labels: Labels) -> None:
    """Refuse a past campaign whose arms the features predict, beyond the probabilities given with it."""
    leaks = list(evident_leaks(audience, labels))
    labels = labels[np.random.default_rng(0).permutation(len(labels))[:ROWS]]
    if not labels.usable or (suspects := _predictors_of_arm(audience, labels, leaks)) is None:
        return
    # A column recorded after the send differs between the arms only because the outcome does.
    features = audience.features.iloc[labels.rows].drop(columns=leaks)
    later = _given_outcome(features[postdated_columns(features, labels)], labels)
    if later and (suspects := _predictors_of_arm(audience, labels, leaks + later)) is None:
        return
    clue = f" (above all {', '.join(map(repr, suspects))})" if suspects else ""
    raise InputError(
        f"This campaign was not randomised: who got the offer can be told from the customers' details{clue}. "
        "Comparing its groups would measure that choice rather than the offer. If the groups were drawn at random "
        "with differing chances, add each customer's chance as a probability column. If a column was exported "
        "after the send, leave it out."
    )


def _predictors_of_arm(audience: Audience, labels: Labels, without: list[str]) -> list[str] | None:
    """None if the arms cannot be told from the features, and otherwise those that tell most on their own."""
    surprise, variance = _surprise(labels)
    if not variance.any():
        return None
    single = _imbalance(_columns(audience, labels.rows).drop(columns=without), surprise, variance)
    x = audience.x[labels.rows][:, ~np.isin(audience.encoded.sources, without)]
    x = np.column_stack([x, audience.embedding[labels.rows], np.log1p(audience.degree[labels.rows])])
    standard = surprise / np.sqrt(variance.clip(1e-12))
    tests = [*single[["p", "explained"]].to_numpy(), _linear(x, standard), _trees(x, standard)]
    if any(p < REFUSAL / KINDS_OF_TEST and explained >= MATERIAL for p, explained in tests):
        return list(single.index[single["p"] < SUSPECT][:NAMED])
    return None


def _given_outcome(columns: pd.DataFrame, labels: Labels) -> list[str]:
    """The columns that are balanced among customers with the same outcome."""
    surprise, variance = _surprise(labels)
    responded = labels.outcome != 0
    level = levels(pd.Series(labels.outcome).where(responded))
    found = _imbalance(columns, surprise - level_means(level, surprise, least=1), variance)
    return [str(name) for name in columns.columns.difference(found.index[found["p"] < WARNING])]


def design_checks(audience: Audience, labels: Labels, kind: str | None = None) -> pd.DataFrame:
    """Arm sizes and feature balance: `check`, `status` (ok, warning, or failed, which withholds a verdict), `text`."""
    lines = [_arm_sizes(labels), _balance(audience, labels), *(_mixed_units(labels) if kind == "money" else [])]
    return pd.DataFrame(lines, columns=["check", "status", "text"])


def _mixed_units(labels: Labels) -> list[tuple[str, str, str]]:
    """Results recorded before outcomes had a declared kind may be yes/no in one round and amounts in another."""
    rounds = {number: labels[labels.round == number] for number in np.unique(labels.round)}
    odd = [number for number, own in rounds.items() if own.binary and own.outcome.sum() >= LEAST_YES]
    if labels.binary or not odd:
        return []
    name = f"Round {odd[0]}" if odd[0] > 0 else "A past campaign"
    return [
        ("Same unit", "failed", f"{name} holds yes and no, but other results are amounts. Record them in one unit.")
    ]


def _arm_sizes(labels: Labels) -> tuple[str, str, str]:
    """Each arm of each round against its logged chances. With one offer, its arm says it all."""
    chances = np.column_stack([labels.chances, 1 - labels.probability])[:, : 1 if labels.offers == 1 else None]
    arms, lines = np.roll(np.arange(labels.offers + 1), -1), []
    for arm, chance in zip(arms, chances.T, strict=False):
        frame = pd.DataFrame({"got": labels.arm == arm, "due": chance, "variance": chance * (1 - chance), "size": 1})
        lines.append(frame.groupby(labels.round).sum().assign(arm=arm))
    rounds = pd.concat(lines).rename_axis("round").reset_index().query("variance > 0")
    rounds["p"] = 2 * ndtr(-abs(rounds["got"] - rounds["due"]) / np.sqrt(rounds["variance"])) * len(rounds)
    uneven = rounds[rounds["p"] < WARNING].sort_values("p").sort_values("round", key=lambda n: n <= 0, kind="stable")
    if uneven.empty:
        got, due = labels.treated.sum(), labels.probability.sum()
        return "Group sizes", "ok", f"{got:,} customers with a result got an offer, and about {due:,.0f} should have."
    number, got, due, _, size, arm, _ = uneven.iloc[0]
    name, remedy = f"round {number:.0f}", "Results are probably missing for one group: upload them."
    if number <= 0:
        name, remedy = "a past campaign", "Check its probabilities, and that no rows were filtered out."
    what = "got the offer" if labels.offers == 1 else f"got offer {arm:.0f}" if arm else "got no offer"
    text = f"In {name}, {got:,.0f} of {size:,.0f} customers with a result {what}, but about {due:,.0f} should have."
    return "Group sizes", "failed" if number > 0 else "warning", f"{text} {remedy}"


def _balance(audience: Audience, labels: Labels) -> tuple[str, str, str]:
    labels = labels[np.arange(0, len(labels), 1 + len(labels) // (2 * ROWS))]
    trials = [labels.against(offer) for offer in range(labels.offers)]
    found = pd.concat(_imbalance(_columns(audience, own.rows), *_surprise(own)) for own in trials).sort_values("p")
    uneven = found.index[found["p"] * len(trials) < WARNING].unique()[:NAMED]
    if not len(uneven):
        return "Similar groups", "ok", "The offer and hold-out groups look alike, as a random split should."
    text = f"The offer and hold-out groups differ by more than chance in {', '.join(map(repr, uneven))}."
    return (
        "Similar groups",
        "warning",
        f"{text} Check that the lists were sent as given and that no results are missing.",
    )


def _surprise(labels: Labels) -> tuple[np.ndarray, np.ndarray]:
    """The arm less its probability, and the variance of that. A round's overall split is another check's business."""
    raw = pd.Series(labels.treated - labels.probability)
    surprise = raw - raw.groupby(labels.round).transform("mean")
    variance = pd.Series(labels.probability * (1 - labels.probability))
    stretch = (surprise**2).groupby(labels.round).transform("sum") / variance.groupby(labels.round).transform("sum")
    return surprise.to_numpy(), (variance * stretch).to_numpy()


def _columns(audience: Audience, rows: np.ndarray) -> pd.DataFrame:
    columns = audience.features.iloc[rows]
    return columns.assign(**{PURCHASES: audience.degree[rows]}) if audience.graph.nnz else columns


def _imbalance(columns: pd.DataFrame, surprise: np.ndarray, variance: np.ndarray) -> pd.DataFrame:
    """For each column, worst first: a chi-squared `p` that allows for trying them all, and the share `explained`."""
    lines = {}
    for name, column in columns.items():
        level = levels(column)
        small = np.bincount(level, variance)[level] < LEAST_VARIANCE
        level = np.where(small, 0, level + 1)  # small levels go together
        excess, spread = np.bincount(level, surprise), np.bincount(level, variance)
        if (freedom := np.count_nonzero(large := spread >= LEAST_VARIANCE)) >= 2:
            statistic = (excess[large] ** 2 / spread[large]).sum()
            lines[str(name)] = chdtrc(freedom, statistic) * columns.shape[1], (statistic - freedom) / len(level)
    frame = pd.DataFrame(list(lines.values()), index=list(lines), columns=["p", "explained"], dtype=float)
    return frame.sort_values(["p", "explained"], ascending=[True, False])


def _linear(x: np.ndarray, surprise: np.ndarray) -> tuple[float, float]:
    """The p-value and explained share for many small differences that add up: a score test."""
    terms = (x - x.mean(0)).astype(float) * surprise[:, None]
    total = terms.sum(0)
    solution, _, rank, _ = np.linalg.lstsq(terms.T @ terms, total, rcond=1e-9)
    return float(chdtrc(max(rank, 1), total @ solution)), float(total @ solution - rank) / len(x)


def _trees(x: np.ndarray, surprise: np.ndarray) -> tuple[float, float]:
    """The same for a rule that combines features: learnt on one half, tested on the other."""
    from sklearn.ensemble import HistGradientBoostingRegressor

    half = len(x) // 2
    if half < 40:
        return 1.0, 0.0
    model = HistGradientBoostingRegressor(max_iter=30, max_leaf_nodes=12, max_bins=32, early_stopping=False)
    guess = model.set_params(random_state=0).fit(x[:half], surprise[:half]).predict(x[half:])
    if np.ptp(guess) == 0 or np.ptp(surprise[half:]) == 0:
        return 1.0, 0.0
    terms = (guess - guess.mean()) * surprise[half:]
    return float(ndtr(-terms.sum() / np.sqrt((terms**2).sum()))), float(np.corrcoef(guess, surprise[half:])[0, 1] ** 2)
