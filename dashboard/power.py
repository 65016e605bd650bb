"""The Plan page's answer to "is this budget enough?"."""

import math
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard import formats
from dashboard.costs import keep_change, money_form, saved_money
from dashboard.tables import text_table
from engine.campaign import Campaign
from engine.data.windows import RECENCY
from engine.evaluation.power import budget_for, power
from engine.intake.order_results import WINDOW

KINDS = ("Bought or not", "Revenue", "Number of orders")


def show(campaign: Campaign, budget: int, audit_share: float) -> None:
    if campaign.settings.strategy == "random":
        audit_share = 1  # every row is drawn at random
    st.subheader("What this test can detect")
    answer, figures = st.empty(), st.container()
    with st.container(border=True):
        kind, mean, spread, hoped = _expectations(campaign)
        money_form(campaign, binary=spread is None, revenue=kind == "Revenue", with_cap=False)
    money, unit = saved_money(campaign), formats.lift_unit(spread is None)
    write = partial(formats.lift, binary=spread is None)
    plan = power(budget, audit_share, mean, spread, money)

    if audit_share == 0:
        answer.warning(
            "Without an audit sample, no result speaks for the whole audience, and there will be no verdict."
        )
    elif plan.lift > hoped:
        needed = budget_for(hoped, audit_share, mean, spread)
        remedy = f" That takes a budget of about {formats.count(_short(needed))}." if math.isfinite(needed) else ""
        remedy += " This audience is too small for it." * (campaign.now().customers < needed < math.inf)
        answer.warning(f"This budget is too small to detect the lift you expect, {write(hoped)} {unit}.{remedy}")
    else:
        more = "" if plan.gap <= 2 * hoped else " It is unlikely to show who responds most, unless some are put off."
        answer.success(f"This budget is enough to detect the lift you expect, {write(hoped)} {unit}.{more}")
    cards = figures.container(horizontal=True)
    chance = f"In {unit}. A true one of this size is detected four times in five."
    cards.metric("Smallest overall lift", write(plan.lift), help=chance, border=True)
    cards.metric("Smallest gap between halves", write(plan.gap), help=f"Of the audience. {chance}", border=True)
    cards.metric("Cost of the test", formats.number(plan.cost), help="Contacts and discounts.", border=True)
    note = f" Sending to everyone pays from {write(plan.break_even)}." * (0 < plan.break_even < math.inf)
    note += " Your past campaign's results come on top." * any(r.kind == "past" for r in campaign.now().experiments)
    figures.caption(f"Lifts are in {unit}.{note}")

    sizes = sorted({min(budget * times, max(budget, campaign.now().customers)) for times in (1, 2, 4)})
    plans = [power(size, audit_share, mean, spread, money) for size in sizes]
    table = {
        "Budget": [formats.count(size, "customer") + " (yours)" * (size == budget) for size in sizes],
        "Smallest overall lift": [write(p.lift) for p in plans],
        "Smallest gap between halves": [write(p.gap) for p in plans],
        "Cost": [formats.number(p.cost) for p in plans],
    }
    text_table(pd.DataFrame(table))
    if 0 < audit_share < 1:
        st.caption(
            f"The audit sample is {formats.count(budget * audit_share, 'customer')} drawn at random. It costs "
            f"learning: the model chooses only the other {formats.count(budget * (1 - audit_share))}. It buys "
            "figures that hold for the whole audience. A plain A/B test of this budget would detect "
            f"{write(plan.plain_lift)} overall."
        )


def _expectations(campaign: Campaign) -> tuple[str, float, float | None, float]:
    """The outcome's kind, mean and spread (None for yes/no), and the lift that the manager expects."""
    kept, (mean, spread, source) = campaign.notes.get("expected", {}), _prefill(campaign)
    if kept and kept.get("source", source) == source:
        mean, spread = kept["mean"], kept["spread"]
    row = st.container(horizontal=True, vertical_alignment="bottom")
    key = f"expected {campaign.id} {source}"
    index = 0 if spread is None else 2 if kept.get("kind") == KINDS[2] else 1
    kind = row.selectbox("Outcome", KINDS, index, key=key)
    binary = kind == KINDS[0]
    if binary != (spread is None):
        mean, spread = (0.05, None) if binary else (5.0, 20.0)

    def number(label: str, value: float, **options: Any) -> float:
        return row.number_input(label, 0.001, value=value, step=1.0, format="%0.6g", key=f"{key} {label}", **options)

    if spread is None:
        mean = number("Buy without the offer, %", min(99.9, _short(100 * mean)), max_value=99.9) / 100
    else:
        mean = number("Mean without the offer", _short(mean))
        help = "The standard deviation of a customer's revenue, counting those who buy nothing."
        spread = number("Spread", _short(spread), help=help)
    rise = number("Lift you expect, % of that", kept.get("rise", 30.0))
    st.caption(source)
    keep_change(campaign, "expected", {"kind": kind, "mean": mean, "spread": spread, "rise": rise, "source": source})
    return kind, mean, spread, mean * rise / 100


def _short(value: float) -> float:
    return max(0.001, float(f"{value:.3g}"))


def _prefill(campaign: Campaign) -> tuple[float, float | None, str]:
    if campaign.now().results:
        return *campaign.typical_outcome(), "Filled in from the hold-out's results so far. Change it as you like."
    if RECENCY in campaign.columns() and (recent := campaign.column(RECENCY).le(WINDOW).mean()):
        return max(0.001, float(recent)), None, f"Filled in from who ordered in the last {WINDOW} days of your orders."
    return 0.05, None, "These are examples until there are results: enter your own."
