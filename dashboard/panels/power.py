"""The Plan page's answer to "is this budget enough?"."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.panels.costs import money_form
from dashboard.panels.files.uploads import OUTCOMES
from dashboard.widgets import ui
from dashboard.widgets.controls import bound
from dashboard.wording import formats
from engine.acquisition.rounds import audit_share_of
from engine.campaign import Campaign, Expectation


def show(campaign: Campaign) -> None:
    now, outlook = campaign.status(), campaign.outlook()
    budget, audit_share = now.design.settings.budget, audit_share_of(now.design.settings)
    spread, hoped, plan = outlook.spread, outlook.lift, outlook.power()
    noun = "buyers" if spread is None else outlook.expected.outcome
    unit, write = formats.lift_unit(spread is None, noun), partial(formats.lift, binary=spread is None)

    st.subheader("What this test can detect")
    if audit_share == 0:
        st.warning("Without an audit sample, no result speaks for the whole audience, and there will be no verdict.")
    elif plan.lift > hoped:
        needed = outlook.needed
        remedy = f" That takes a budget of about {formats.count(needed)}." if math.isfinite(needed) else ""
        remedy += " This audience is too small for it." * (outlook.customers < needed < math.inf)
        st.warning(f"This budget is too small to detect the lift you expect, {write(hoped)} {unit}.{remedy}")
    else:
        more = "" if plan.gap <= 2 * hoped else " It is unlikely to show who responds most, unless some are put off."
        st.success(f"This budget is enough to detect the lift you expect, {write(hoped)} {unit}.{more}")
    cost = formats.number if plan.cost else lambda _: formats.BLANK
    ui.cards(
        ("Smallest overall lift", write(plan.lift), unit),
        ("Smallest gap in lift", write(plan.gap), "between two halves of your customers"),
        ("Cost of the test", cost(plan.cost), "in contacts and discounts" if plan.cost else "enter your costs below"),
    )
    note = f" Sending to everyone pays from {write(plan.break_even)}." * (0 < plan.break_even < math.inf)
    note += " Your past campaign's results come on top." * any(r.kind == "past" for r in now.experiments)
    st.caption(f"A true lift or gap of this size is detected four times in five.{note}")
    with st.container(border=True):
        _expectations_form(campaign, outlook.expected)
        money_form(campaign, noun, with_cap=False)

    sizes = sorted({min(budget * times, max(budget, outlook.customers)) for times in (1, 2, 4)})
    plans = [outlook.power(size) for size in sizes]
    table = {
        "With a budget of": [formats.count(size, "customer") + " (yours)" * (size == budget) for size in sizes],
        "Smallest overall lift": [write(p.lift) for p in plans],
        "Smallest gap in lift": [write(p.gap) for p in plans],
        "Cost": [cost(p.cost) for p in plans],
    }
    ui.table(pd.DataFrame(table))
    if audit_share and audit_share < 1 and now.design.holdout == "paired":
        st.caption(
            f"{formats.count(budget * audit_share, 'customer')} are the audit sample, drawn at random so that the "
            "figures hold for your whole audience. The price is that the model chooses only the other "
            f"{formats.count(budget * (1 - audit_share))}. A plain A/B test of this budget would detect "
            f"{write(plan.plain_lift)} overall."
        )


def _expectations_form(campaign: Campaign, expected: Expectation) -> None:
    row = st.container(horizontal=True, vertical_alignment="bottom")

    def change(**fields: Any) -> None:
        campaign.prefer(expected=replace(campaign.outlook().expected, **fields))

    def measure(outcome: str) -> None:
        change(outcome=outcome, mean=None)

    def number(label: str, name: str, scale: int = 1, **options: Any) -> None:
        options |= {"min_value": 0.001, "step": 1.0, "format": "%0.6g"}
        shown = round(float(getattr(expected, name) * scale), 10)
        bound(row.number_input, label, shown, lambda value: change(**{name: value / scale}), **options)

    bound(row.selectbox, "Measure", expected.outcome, measure, options=OUTCOMES, format_func=OUTCOMES.get)
    if expected.spread is None:
        number("Buy without the offer, %", "mean", 100, max_value=99.9)
    else:
        number("Average without the offer", "mean", help="Per customer, counting those who buy nothing.")
        number("Spread", "spread", help="The standard deviation between customers, counting those who buy nothing.")
    number("Lift you expect, % of that", "rise", help="30 means that the offer adds 30% to what happens without it.")
    st.caption(expected.source)
