"""What the results show, in a manager's words: plain text and tables of text that the pages and the report share."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from dashboard.wording.formats import (
    BLANK,
    between,
    count,
    joined,
    lift,
    likely,
    listed,
    money,
    percent,
    ranged,
    sentence,
)
from dashboard.wording.terms import KINDS, MEASURES, Terms, round_name
from engine.campaign import NextRound, Status
from engine.design.declared import Design
from engine.design.outcomes import FROM_ORDERS, OPTED_OUT
from engine.evaluation.evidence import Evidence
from engine.evaluation.result import Evaluation
from engine.evaluation.sample import Estimate

GAIN = "The targeting gain is what the ranking adds to picking at random, averaged over every cut-off."
DRIVERS = "What drives the ranking, in the model's view. These are not measured effects."
UNSEEN = "Every customer here was ranked by a model that had not seen their result."
OTHERS = {"bought": "Buyers", "orders": "Orders", "revenue": "Revenue", OPTED_OUT: "Opt-outs"}
TOO_FEW = "Too early to tell", "There are too few results in the offer and hold-out groups to measure anything."


def overall(evidence: Evidence) -> tuple[str, str]:
    """What the offers do if sent to everyone: the headline, and the figures behind it."""
    terms = Terms(evidence.design)
    names = terms.offers.values()
    if (failed := evidence.checks.query("status == 'failed'")).size:
        return "These results cannot be trusted yet", failed["text"].iloc[0]
    effects = {name: effect for name, effect in zip(names, evidence.effects, strict=True) if effect.known}
    if not effects:
        return TOO_FEW
    headline = _headline(evidence, effects) + _harm(evidence)
    if len(names) == 1:
        return headline, _size(evidence.effects[0], terms)
    sizes = listed(f"{terms.lift(effect.value)} for {name}" for name, effect in effects.items())
    return headline, f"{sentence(terms.unit)}: {sizes}. {_comparison(evidence)}"


def answer(evaluation: Evaluation) -> tuple[str, str]:
    """The same for one offer, with whether its ranking works."""
    if not (effect := evaluation.effect).known:
        return TOO_FEW
    headline = _headline(evaluation, {"the offer": effect})
    return headline, f"{_size(effect, Terms(evaluation.design))} {ranking(evaluation)}"


def ranking(evaluation: Evaluation) -> str:
    if evaluation.targeting_gain.low > 0:
        return "The ranking finds customers who respond more than others."
    return "The ranking has not proved better than picking at random."


def who_responds(evaluation: Evaluation) -> str:
    """Above the segments, or in place of them."""
    proved = evaluation.targeting_gain.low > 0
    if len(evaluation.segments) > 1:
        return ranking(evaluation) if proved else "These groups seem to differ, but that is not proved yet."
    if proved:
        return f"{ranking(evaluation)} No simple group describes them."
    return "No group of customers has proved to respond differently from the others."


def measured(now: Status) -> str:
    """The main outcome, and where its results came from."""
    if (outcome := now.design.outcome) is None:
        return ""
    stored = [r.results[outcome.name] for r in now.rounds if outcome.name in r.results]
    sources = ["the orders"] if any(one.from_orders for one in stored) else []
    sources += [f"the column ‘{column}’" for column in dict.fromkeys(one.column for one in stored) if column]
    if outcome.name in MEASURES and outcome.kind == FROM_ORDERS[outcome.name] and outcome.better == "higher":
        what = MEASURES[outcome.name].lower()
    else:
        kind = f"{KINDS[outcome.kind].lower()}, " if outcome.kind else ""
        what = f"‘{outcome.name}’ ({kind}{outcome.better} is better)"
    text = f"Measured: {what} within {count(outcome.window, 'day')}"
    return f"{text}, from {listed(sources)}." if sources else f"{text}."


def advice(evaluation: Evaluation, another: NextRound | None) -> tuple[bool, str]:
    """Whether to test on, and why: in money where another round has been priced."""
    if evaluation.incomplete:
        return False, evaluation.advice.reason
    if another is None:
        stop, reason = evaluation.advice.stop, evaluation.advice.reason
        return not stop, reason if evaluation.finished else f"{'Stop' if stop else 'Continue'} testing. {reason}"
    terms, pays = Terms(evaluation.design), another.net > 0
    size = count(another.size, "offer" if evaluation.design.holdout == "everyone" else "customer")
    amount = terms.total(abs(another.cost))
    if round(another.cost) == 0:
        cost = "cost nothing extra"
    elif another.cost > 0:
        cost = f"cost about {amount}, as testing earns less than sending the list"
    else:
        cost = f"earn about {amount} more itself, as the cap does not limit a test"
    return pays, joined(
        evaluation.finished and "The test is complete.",
        "Another round should pay." if pays else "Another round is unlikely to pay.",
        f"With {size} it should add about {terms.total(another.gain)} to the list's profit, and {cost}.",
    )


def other_outcomes(evidence: Evidence) -> pd.DataFrame:
    """Whatever else was measured. Opt-outs are left out while there are none."""
    design, lines = evidence.design, []
    kinds = FROM_ORDERS | {rail.name: rail.kind for rail in design.watched}
    worsened = {(line["outcome"], line["offer"]): line["worsened"] for _, line in evidence.guardrails.iterrows()}
    for _, line in evidence.outcomes.iterrows():
        name, effect = line["outcome"], Estimate.of(line)
        if name == OPTED_OUT and not (line["offered"] or line["value"]):
            continue
        kind, worse = kinds.get(name), worsened.get((name, line["offer"]))
        label = f"{OTHERS.get(name, sentence(name))} per {'100 customers' if kind == 'yes/no' else 'customer'}"
        reading = {True: "Guardrail: clearly worse", False: "Guardrail: not clearly worse"}.get(worse)  # type: ignore[arg-type]
        reading = reading or {1: "Up", -1: "Down", 0: "No clear change"}[effect.sign()]
        lines.append((label, line["offer"], ranged(effect, _writer(design, kind)), reading if effect.known else BLANK))
    table = pd.DataFrame(lines, columns=["Also measured", "Offer", "Change (95% range)", "Reading"])
    table = table.iloc[pd.factorize(table["Also measured"])[0].argsort(kind="stable")]
    return table if len(design.offers) > 1 else table.drop(columns="Offer")


def headline_figures(evaluation: Evaluation) -> list[tuple[str, str, str]]:
    """Label, value and range."""
    write = Terms(evaluation.design).lift
    figures = {
        "Everyone" if evaluation.representative else "Everyone tested": evaluation.effect,
        "Top 20%": evaluation.top(0.2),
        "Top 40%": evaluation.top(0.4),
        "Targeting gain": evaluation.targeting_gain,
    }
    return [(label, write(one.value), likely(one, write)) for label, one in figures.items()]


def segments(evaluation: Evaluation) -> pd.DataFrame:
    readings = {1: "Responds", -1: "Put off by the offer", 0: "Not clear"}
    lines = []
    for _, row in evaluation.segments.iterrows():
        effect = ranged(Estimate.of(row), Terms(evaluation.design).lift)
        size = f"{count(row['customers'])} ({percent(row['share'])})"
        lines.append((row["segment"], size, effect, readings[row["reading"]]))
    return pd.DataFrame(lines, columns=["Segment", "Customers", "Measured lift (95% range)", "Reading"])


def drivers(evaluation: Evaluation, kind: str) -> pd.DataFrame:
    """`kind` is "feature" or "product"."""
    found = evaluation.drivers[evaluation.drivers["kind"] == kind].head(6)
    name = "Column" if kind == "feature" else "Product"
    return pd.DataFrame({name: found["name"], "How": found["detail"], "Explains": found["strength"].map(percent)})


def history(now: Status, evaluation: Evaluation) -> pd.DataFrame:
    rounds, write = evaluation.history, Terms(evaluation.design).lift
    return pd.DataFrame(
        {
            "After": [round_name(now, number) for number in rounds["round"]],
            "Results so far": rounds["results"].map(count),
            "Forecast for everyone": rounds["everyone"].map(write),
            "Forecast for the top 20%": rounds["top"].map(write),
            "Top 20% unchanged": rounds["kept"].map(percent),
        }
    )


def _headline(evidence: Evidence, effects: dict[str, Estimate]) -> str:
    """An early look, or one at several offers, needs more evidence than a 95% range gives. Short of that it seems."""
    sign, parts = evidence.design.money().sign, []
    harms = ("puts customers off", "put customers off") if sign > 0 else ("makes it worse", "make it worse")
    for way, (one, many) in {1: ("works", "work"), -1: harms}.items():
        moved = [name for name, effect in effects.items() if sign * effect.sign() == way]
        clear = [name for name in moved if effects[name].sign(evidence.threshold)]
        if names := clear or moved:
            verb = (one, many) if clear else (f"seems to {many}", f"seem to {many}")
            whole = len(names) == len(evidence.design.offers) > 1
            subject = ("both offers" if len(names) == 2 else "all the offers") if whole else listed(names)
            parts.append(f"{subject} {verb[len(names) > 1]}")
    unclear = "the offer's overall effect is not clear" if len(effects) == 1 else "no offer has a clear overall effect"
    return joined(sentence("; ".join(parts) or unclear), not evidence.representative and "among the customers tested")


def _harm(evidence: Evidence) -> str:
    names = evidence.guardrails.query("worsened")["outcome"].unique()
    worse = listed("opt-outs" if name == OPTED_OUT else f"‘{name}’" for name in names)
    return f", but watch {worse}" if worse else ""


def _size(effect: Estimate, terms: Terms) -> str:
    return f"{sentence(terms.unit)}: {terms.lift(effect.value)} (likely {between(effect, terms.lift)})."


def _comparison(evidence: Evidence) -> str:
    beaten: dict[str, list[str]] = {}
    for _, line in evidence.differences.dropna(subset="better").iterrows():
        loser = line["other"] if line["better"] == line["offer"] else line["offer"]
        beaten.setdefault(line["better"], []).append(f"‘{loser}’")
    if not beaten:
        return "No offer is clearly ahead of another."
    losers = max(beaten.values(), key=len)
    winners = [f"‘{name}’" for name, own in beaten.items() if set(own) == set(losers)]
    return f"{listed(winners)} clearly {'do' if len(winners) > 1 else 'does'} more than {listed(losers)}."


def _writer(design: Design, kind: str | None) -> Callable[[float], str]:
    if kind == "money":
        return partial(money, currency=design.currency, signed=True)
    return partial(lift, binary=kind == "yes/no")
