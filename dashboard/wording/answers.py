"""An evaluation in a manager's words, as plain text and tables of text that the pages and the report share."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from dashboard.wording import formats
from dashboard.wording.formats import between, ranged
from engine.evaluation.decision import Verdict
from engine.evaluation.result import Evaluation
from engine.evaluation.sample import Estimate

GAIN = "The targeting gain is what the ranking adds to picking at random, averaged over every cut-off."
DRIVERS = "What drives the ranking, in the model's view. These are not measured effects."
UNSEEN = "Every customer here was ranked by a model that had not seen their result."


def lift(evaluation: Evaluation) -> Callable[[float], str]:
    return partial(formats.lift, binary=evaluation.binary)


def noun(evaluation: Evaluation) -> str:
    """What the outcome counts."""
    return "buyers" if evaluation.binary else "revenue" if evaluation.revenue else "orders"


def unit(evaluation: Evaluation) -> str:
    return formats.lift_unit(evaluation.binary, noun(evaluation))


def answer(evaluation: Evaluation) -> tuple[str, str]:
    """What the offer does: the headline, and the figures behind it."""
    effect, write = evaluation.effect, lift(evaluation)
    if not effect.known:
        return "Too early to tell", "There are too few results in the offer and hold-out groups to measure anything."
    lead = {1: "The offer works", -1: "The offer puts customers off", 0: "The offer's overall effect is not clear"}
    if evaluation.verdict == Verdict.UNSURE and evaluation.representative and not evaluation.finished:
        # An early look needs more evidence than a 95% range gives.
        lead |= {1: "The offer seems to work", -1: "The offer seems to put customers off"}
    who = "" if evaluation.representative else " among the customers tested"
    gain = (
        "The ranking finds customers who respond more than others."
        if evaluation.targeting_gain.low > 0
        else "The ranking has not proved better than picking at random."
    )
    size = f"The lift is {write(effect.value)} {unit(evaluation)} (likely {between(effect, write)})."
    return lead[effect.sign()] + who, f"{size} {gain}"


def advice(evaluation: Evaluation) -> str:
    if evaluation.incomplete or evaluation.finished:
        return evaluation.advice.reason
    return f"{'Stop' if evaluation.advice.stop else 'Continue'} testing. {evaluation.advice.reason}"


def headline_figures(evaluation: Evaluation) -> list[tuple[str, str, str]]:
    """Label, value and range."""
    write = lift(evaluation)
    figures = {
        "Everyone" if evaluation.representative else "Everyone tested": evaluation.effect,
        "Top 20%": evaluation.top(0.2),
        "Top 40%": evaluation.top(0.4),
        "Targeting gain": evaluation.targeting_gain,
    }
    return [(label, write(one.value), "likely " * one.known + between(one, write)) for label, one in figures.items()]


def segments(evaluation: Evaluation) -> pd.DataFrame:
    readings = {1: "Responds", -1: "Put off by the offer", 0: "Not clear"}
    lines = []
    for _, row in evaluation.segments.iterrows():
        effect, reading = Estimate.of(row), readings[row["reading"]]
        size = f"{formats.count(row['customers'])} ({formats.percent(row['share'])})"
        lines.append((row["segment"], size, ranged(effect, lift(evaluation)), reading))
    return pd.DataFrame(lines, columns=["Segment", "Customers", "Measured lift (95% range)", "Reading"])


def drivers(evaluation: Evaluation, kind: str) -> pd.DataFrame:
    """`kind` is "feature" or "product"."""
    found = evaluation.drivers[evaluation.drivers["kind"] == kind].head(6)
    name = "Column" if kind == "feature" else "Product"
    return pd.DataFrame(
        {name: found["name"], "How": found["detail"], "Explains": found["strength"].map(formats.percent)}
    )


def history(evaluation: Evaluation) -> pd.DataFrame:
    rounds = evaluation.history
    return pd.DataFrame(
        {
            "After": [f"Round {number}" if number > 0 else "Past campaign" for number in rounds["round"]],
            "Results so far": rounds["results"].map(formats.count),
            "Forecast for everyone": rounds["everyone"].map(lift(evaluation)),
            "Forecast for the top 20%": rounds["top"].map(lift(evaluation)),
            "Top 20% unchanged": rounds["kept"].map(formats.percent),
        }
    )
