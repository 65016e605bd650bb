"""The recommendation in a manager's words, as plain text and tables of text for Target, the report and commands."""

import pandas as pd

from dashboard.wording.formats import BLANK, count, joined, likely, listed, percent, ranged, sentence
from dashboard.wording.plans import arms
from dashboard.wording.terms import Terms
from engine.campaign import RollOut
from engine.design.declared import Design
from engine.evaluation.courses import Course
from engine.evaluation.decision import Verdict
from engine.evaluation.recommendation import Recommendation
from engine.evaluation.sample import Estimate

UNSEEN = "Profits are measured on results that the model did not learn from, against sending nothing."
SURE = 0.99  # a chance beyond this is not worth more digits


def headline(best: Recommendation) -> str:
    return "No list yet" if best.obstacle else sends(best.design, best.counts)


def sends(design: Design, counts: dict[str, int]) -> str:
    """Who gets what, from the number for each offer."""
    names = Terms(design).offers
    parts: list[str] = []
    for name, size in counts.items():
        if size:
            parts.append(f"{names[name]} to {count(size) if parts else count(size, 'customer')}")
    return f"Send {listed(parts)}" if parts else "Send nothing"


def standing(best: Recommendation) -> tuple[str, str]:
    """Whether it is proved, and the verdict with its reason."""
    # Under a list that says otherwise, "Send to everyone" would read as a second instruction.
    differs = best.verdict == Verdict.EVERYONE and max(best.counts.values()) < best.candidates
    verdict = "" if differs else f"{best.verdict.capitalize()}."
    return "Proved" if best.proved else "A best bet", joined(verdict, best.reason)


def figures(design: Design, course: Course) -> list[tuple[str, str, str]]:
    """Label, value and note."""
    terms, profit = Terms(design), course.profit
    if not course.size:
        return []
    lost = terms.profit(course.could_lose, signed=False) if course.could_lose else "Nothing"
    found = [
        (
            f"Expected {terms.profit_name[:1].lower()}{terms.profit_name[1:]}",
            terms.profit(profit.value),
            likely(profit, terms.profit),
        ),
        (
            f"Chance that it {'pays' if terms.priced else 'helps'}",
            chance(course.chance_of_profit),
            "against sending nothing",
        ),
        ("What you could lose", lost, "at the bottom of that range" if profit.known else "if nobody responds"),
    ]
    if course.spend or design.cap is not None:
        note = "in contacts and incentives" if design.cap is None else f"of your cap of {terms.total(design.cap)}"
        found.append(("Expected spend", terms.total(course.spend), note))
    return found


def chance(value: float) -> str:
    if value > SURE:
        return f"Over {percent(SURE)}"
    return f"Under {percent(1 - SURE)}" if value < 1 - SURE else percent(value)


def in_brief(design: Design, course: Course) -> str:
    return summary(design, course.counts, course.profit, course.spend)


def summary(design: Design, counts: dict[str, int], profit: Estimate, spend: float) -> str:
    terms = Terms(design)
    return joined(
        f"{sends(design, counts)}.",
        any(counts.values()) and f"{terms.profit_name}: {ranged(profit, terms.profit)}.",
        spend and f"Expected spend: {terms.total(spend)}.",
    )


def in_lines(best: Recommendation, course: Course | None = None) -> list[str]:
    """For a terminal: the recommended list, or another `course`, with all that stands beside it."""
    lines = [in_brief(best.design, course or best.course)]
    if course in (None, best.course):
        lines = [headline(best) + ".", best.obstacle] if best.obstacle else [*lines, ": ".join(standing(best))]
    shifts = [f"These customers differ from the campaign's own. {shift}" for shift in best.shifts]
    return [*lines, *filter(None, [left_out(best.left_out)]), *warnings(best), *shifts]


def left_out(reasons: dict[str, int]) -> str:
    """Who was kept off the list, beyond those who are not eligible or may not be contacted."""
    groups = "; ".join(f"{count(size)} {why}" for why, size in reasons.items())
    return f"Left off the list: {groups}." if groups else ""


def warnings(best: Recommendation) -> list[str]:
    """What must stand beside the verdict: worsened guardrails, limited values, columns left out, failed checks."""
    return [text for _, status, text in best.checks.itertuples(index=False) if status != "ok" and text != best.obstacle]


def alternatives(best: Recommendation) -> pd.DataFrame:
    terms, rule = Terms(best.design), " and ".join(map(str, best.design.rule))

    def row(name: str, size: int, profit: Estimate, gap: Estimate) -> tuple[str, ...]:
        adds = ranged(gap, terms.profit) if gap.known and round(gap.value) else BLANK
        return name, count(size), ranged(profit, terms.profit), adds

    rows = [row("The recommended list", best.course.size, best.profit, Estimate())] if best.course.size else []
    for line in best.alternatives.to_dict("records"):
        name = "Nothing to anyone"
        if line["kind"] != "nothing":
            whom = f"by your rule: {rule}" if line["kind"] == "rule" else "to everyone"
            name = joined(sentence(terms.offers[line["offer"]]), whom, not line["affordable"] and "(over the cap)")
        gap = Estimate(line["gap"], line["gap_low"], line["gap_high"])
        rows.append(row(name, line["customers"], Estimate.of(line), gap))
    return pd.DataFrame(rows, columns=["Send", "Customers", f"{terms.profit_name} (95% range)", "The list adds"])


def roll_out(design: Design, result: RollOut) -> tuple[str, pd.DataFrame | None]:
    """How a roll-out is going, and what was forecast when it was made, against what it did."""
    terms, round = Terms(design), result.round
    text = f"{sentence(arms(design, round.sizes))}."
    if not result.effect.known:
        if result.forecast_profit.known:
            text += f" {terms.profit_name} forecast: {ranged(result.forecast_profit, terms.profit)}."
        return f"{text} What it really earned appears here once its results are in.", None
    if gap := result.effect.differs(result.forecast_effect) * design.money().sign:
        text += f" It did {'better' if gap > 0 else 'worse'} than forecast, by more than chance."
    elif result.forecast_effect.known:
        text += " Its results agree with the forecast."

    def column(effect: Estimate, profit: Estimate) -> list[str]:
        return [
            ranged(one, write) if one.known else BLANK for one, write in ((effect, terms.lift), (profit, terms.profit))
        ]

    table = {
        "Figure": [sentence(terms.unit), f"{terms.profit_name} in all"],
        "Forecast when it was made": column(result.forecast_effect, result.forecast_profit),
        "Measured against its hold-out": column(result.effect, result.profit),
    }
    return joined(text, round.pending and f"{count(round.pending)} results are still pending."), pd.DataFrame(table)
