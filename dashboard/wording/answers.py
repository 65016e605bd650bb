"""An evaluation in a manager's words, as plain text and tables of text that the pages and the report share."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from dashboard.wording import formats
from engine.campaign import Campaign
from engine.data.eligibility import meets
from engine.evaluation.decision import Verdict
from engine.evaluation.result import Evaluation
from engine.evaluation.sample import Estimate

TOO_FEW = "too few results"
LUCK = (
    "The peak of a measured curve is partly luck. The dot marks what to expect there with the luck taken off, "
    "so it can lie below the curve."
)
GAIN = "The targeting gain is what the ranking adds to picking at random, averaged over every cut-off."
DRIVERS = "What drives the ranking, in the model's view. These are not measured effects."
UNSEEN = "Every customer here was ranked by a model that had not seen their result."


def between(estimate: Estimate, write: Callable[[float], str]) -> str:
    return f"{write(estimate.low)} to {write(estimate.high)}" if estimate.known else TOO_FEW


def ranged(estimate: Estimate, write: Callable[[float], str]) -> str:
    if estimate.low == estimate.high:
        return write(estimate.value)
    return f"{write(estimate.value)} ({between(estimate, write)})" if estimate.known else TOO_FEW


def lift(evaluation: Evaluation) -> Callable[[float], str]:
    return partial(formats.lift, binary=evaluation.binary)


def total(value: float) -> str:
    return formats.number(value, signed=True, decimals=0)


def noun(evaluation: Evaluation) -> str:
    """What the outcome counts."""
    return "buyers" if evaluation.binary else "revenue" if evaluation.revenue else "orders"


def unit(evaluation: Evaluation) -> str:
    return formats.lift_unit(evaluation.binary, noun(evaluation))


def top(share: float) -> str:
    return "everyone" if share == 1 else f"the top {formats.percent(share)}"


def profit_name(evaluation: Evaluation) -> str:
    """Until costs are entered, "profit" is simply the extra outcome."""
    return "Extra profit" if evaluation.money.entered else f"Extra {noun(evaluation)}"


def best_name(evaluation: Evaluation) -> str:
    """Without a verdict, the curve's peak is no recommendation."""
    return "Peak so far" if evaluation.verdict == Verdict.UNSURE else "Best cut-off"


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


def verdict(evaluation: Evaluation) -> tuple[str, str]:
    """The headline, and the reason with the money."""
    decision = evaluation.decision
    headline = decision.verdict.capitalize()
    if decision.verdict == Verdict.TARGET:
        customers = formats.count(decision.share * evaluation.customers, "customer")
        headline += f": {top(decision.share)}, {customers}"
    if not decision.share:
        return headline, decision.reason
    worth = f"{profit_name(evaluation)}: {total(decision.profit.value)} (likely {between(decision.profit, total)})."
    return headline, f"{decision.reason} {worth}"


def options(campaign: Campaign, evaluation: Evaluation, chosen: float | None = None) -> pd.DataFrame:
    """The best cut-off beside sending to everyone, to nobody, and by the manager's rule."""
    profit = evaluation.recommended
    everyone = "Everyone" + " (over the cap)" * (profit.limit < 1)
    lines: list[tuple[str, float, Estimate, Estimate | None]]
    lines = [(everyone, 1.0, profit.everyone, profit.over_everyone), ("Nobody", 0.0, profit.at(0), profit.best)]
    if chosen is not None and abs(chosen - profit.share) > 0.005 and chosen < 1:
        lines.insert(0, (f"Your cut-off: {top(chosen)}", chosen, profit.at(chosen), None))
    if 0 < profit.share < 1:
        lines.insert(0, (f"{best_name(evaluation)}: {top(profit.share)}", profit.share, profit.best, None))
    now = campaign.status()
    if (rule := now.design.rule) and all(one.values and one.column in now.columns() for one in rule):
        marks = meets(rule, now.columns(), now.column, now.customers).take(evaluation.sample["row"], mode="clip")
        lines.append((f"Your rule: {' and '.join(map(str, rule))}", *evaluation.compare(marks)))
    return pd.DataFrame(
        [
            (
                name,
                formats.count(share * evaluation.customers),
                ranged(value, total),
                ranged(gap, total) if gap and gap.value else "",
            )
            for name, share, value, gap in lines
        ],
        columns=["Send to", "Customers", f"{profit_name(evaluation)} (95% range)", f"{best_name(evaluation)} adds"],
    )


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


def roll_out(campaign: Campaign, evaluation: Evaluation, number: int) -> tuple[str, pd.DataFrame | None]:
    """How a roll-out is going, and its forecast against actual once there are results."""
    found, forecast, earned, effect, profit = campaign.roll_out_result(number)
    who = top(found.forecast.share) if found.forecast and found.forecast.share else "the recommended list"
    text = f"{who.capitalize()}: {found.treated:,} get the offer and {found.sizes[0]:,} are held out."
    if not effect.known:
        return f"{text} Forecast against actual appears once both groups have results.", None
    if gap := effect.differs(forecast) * evaluation.money.sign:
        text += f" It did {'better' if gap > 0 else 'worse'} than forecast, by more than chance."
    elif forecast.known:
        text += " Its results agree with the forecast."
    table = {
        "Figure": [unit(evaluation).capitalize(), f"{profit_name(evaluation)} in all"],
        "Forecast from the test": [ranged(forecast, lift(evaluation)), ranged(earned, total)],
        "Actual, against the hold-out": [ranged(effect, lift(evaluation)), ranged(profit, total)],
    }
    return text + f" {found.pending:,} results are still pending." * (found.pending > 0), pd.DataFrame(table)
