"""The report's tables: what was sent and counted, and how it adds up to the profit."""

from datetime import date

import pandas as pd

from dashboard.wording.formats import BLANK, count, listed, number, percent, ranged, sentence
from dashboard.wording.terms import Terms, round_name
from engine.acquisition import STRATEGIES
from engine.campaign import Round, Status
from engine.design.declared import Design
from engine.evaluation.evidence import Evidence
from engine.evaluation.recommendation import Recommendation
from engine.evaluation.sample import Estimate
from engine.models import MODELS

COSTS = {"contact": "Contacts", "discount": "Discounts", "voucher": "Vouchers", "guardrails": "Guardrails"}


def breakdown(best: Recommendation) -> pd.DataFrame:
    """The amounts are rounded first, so that the printed lines add up."""
    terms, parts = Terms(best.design), best.course.breakdown
    costs = {label: round(parts[name]) for name, label in COSTS.items() if round(parts[name]) or name == "contact"}
    profit, extra = round(parts["profit"]), round(parts["extra_outcome"])
    margin = profit + sum(costs.values())
    if terms.kind == "money" and terms.sales:
        lines = [
            ("Extra revenue", extra),
            (f"Cost of those sales, at a margin of {_rate(terms, best.design.margin)}", margin - extra),
        ]
    else:
        each = _rate(terms, best.design.margin)
        lines = [(f"{sentence(terms.extra)}: {number(parts['extra_outcome'], decimals=1)}, at {each} each", margin)]
    lines += [(label, -amount) for label, amount in costs.items()] + [(terms.profit_name, profit)]
    return pd.DataFrame([(label, terms.profit(amount)) for label, amount in lines], columns=["The list", "Expected"])


def return_on_spend(best: Recommendation) -> str:
    if not (each := best.course.return_on_spend).known:
        return ""
    spend, terms = Terms(best.design).total(best.spend), Terms(best.design)
    return f"Return on the spend of {spend}: {ranged(each, _relative)}, as {terms.profit_name.lower()} over spend."


def prices(design: Design) -> pd.DataFrame:
    terms, offers = Terms(design), design.offers
    table = {"Offer": [o.name for o in offers], "Cost per contact": [terms.money(o.contact_cost) for o in offers]}
    if any(offer.discount for offer in offers):
        table[f"Discount, {terms.per}"] = [_rate(terms, offer.discount) for offer in offers]
    if any(offer.voucher for offer in offers):
        paid = "buyer" if design.money().sign > 0 else "customer kept"
        table[f"Voucher, per {paid}"] = [terms.money(offer.voucher) for offer in offers]
    return pd.DataFrame(table)


def arms(best: Evidence) -> pd.DataFrame:
    """Raw counts, with nothing weighted, adjusted or limited."""
    terms, counted = Terms(best.design), best.arms
    table = {
        "Group": counted["arm"],
        "With a result": counted["customers"].map(count),
        "Bought" if terms.sales else "Yes" if terms.binary else "Above zero": counted["responders"].map(count),
        "Rate": counted["rate"].map(lambda rate: f"{number(100 * rate, decimals=2)}%" if pd.notna(rate) else BLANK),
    }
    if not terms.binary:
        write = terms.money if terms.kind == "money" else number
        table[f"{sentence(terms.noun)} in all"] = counted["total"].map(lambda total: write(total, decimals=0))
        table["Per customer"] = counted["mean"].map(write)
    return pd.DataFrame(table)


def lifts(best: Evidence) -> pd.DataFrame:
    lines = []
    for _, line in best.lifts.iterrows():
        share = Estimate(*line[["relative", "relative_low", "relative_high"]])
        relative = ranged(share, _relative) if share.known else BLANK
        lines.append((line["offer"], ranged(Estimate.of(line), Terms(best.design).lift), relative))
    return pd.DataFrame(lines, columns=["Sent to everyone", "Lift (95% range)", "Relative lift (95% range)"])


def differences(best: Evidence) -> pd.DataFrame:
    lines = [
        (
            f"‘{line['offer']}’ less ‘{line['other']}’",
            ranged(Estimate.of(line), Terms(best.design).lift),
            line["better"] if pd.notna(line["better"]) else "Not clear",
        )
        for _, line in best.differences.iterrows()
    ]
    return pd.DataFrame(lines, columns=["Offers", "Difference in lift (95% range)", "Better"])


def design(now: Status) -> list[tuple[str, str]]:
    plan, terms, settings = now.design, Terms(now.design), now.design.settings
    everyone = plan.holdout == "everyone"
    margin = f"{_rate(terms, plan.margin)} {terms.per.removeprefix('% ')}"
    holdout = "Everyone who could have been drawn and was not" if everyone else "Drawn with each batch"
    size = f"{count(settings.budget, 'offer' if everyone else 'customer')} in {count(settings.rounds, 'round')}"
    facts = {
        "Eligible": " and ".join(map(str, plan.who)) or "Everyone who may be contacted",
        "Outcome": str(plan.outcome),
        "Guardrails": "; ".join(map(str, plan.watched)),
        "Margin": "None entered" if plan.margin is None else margin,
        "Currency": plan.currency or "Not stated",
        "Spending cap": "None" if plan.cap is None else terms.total(plan.cap),
        "Hold-out": now.tests and holdout,
        "Plan": now.tests and size,
        "Also learnt from": listed(one.campaign for one in now.state.earlier),
        "Model behind this list": f"{MODELS[settings.model].label}, with seed {settings.seed}",
    }
    return [(name, str(fact)) for name, fact in facts.items() if fact]


def rounds(now: Status) -> pd.DataFrame:
    lines = [
        (
            round_name(now, r.number),
            _days(r, now.design.window),
            *map(count, (r.treated, r.sizes[0], r.size - r.recorded)),
            _method(r),
        )
        for r in now.rounds
    ]
    return pd.DataFrame(
        lines, columns=["Round", "Sent, and window", "Offers", "Held out", "No result", "How customers were chosen"]
    )


def _days(round: Round, window: int) -> str:
    if not round.sent and round.kind == "past":
        return "Not stated"
    first = date.fromisoformat((round.sent or round.committed)[:10])
    return f"{first:%-d %b %Y}{'' if round.sent else ' (committed)'}, then {count(window, 'day')}"


def _method(round: Round) -> str:
    """As stored with the round, whatever the plan says now."""
    if round.kind != "test":
        sample = "Loaded from a file; said to be a random sample" if round.representative else "Loaded from a file"
        return sample if round.kind == "past" else "The list, with a random hold-out"
    if (method := round.method) is None:
        return "Not recorded"
    if method.toward == "even":
        return "At random"
    audit = "logged chances" if method.audit_share is None else f"audit sample of {percent(method.audit_share)}"
    strategy, model = STRATEGIES.get(method.strategy), MODELS.get(method.model)
    return f"{strategy.label if strategy else method.strategy}; {model.label if model else method.model}; {audit}"


def _rate(terms: Terms, value: float | None) -> str:
    """A margin or discount, in the outcome's units."""
    return f"{100 * (value or 0):.10g}%" if terms.kind == "money" else terms.money(value or 0)


def _relative(share: float) -> str:
    return f"{number(100 * share, signed=True, decimals=0)}%"
