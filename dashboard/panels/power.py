"""The Plan page's answer to "is this budget enough?"."""

import math
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.panels.costs import money_form, saved_money
from dashboard.panels.files.uploads import OUTCOMES
from dashboard.widgets import ui
from dashboard.widgets.controls import bound
from dashboard.wording import formats
from engine.campaign import Campaign, Expectation
from engine.data.history import RECENCY
from engine.design.outcomes import WINDOW
from engine.evaluation.power import budget_for, power

EXAMPLES = "These are examples until there are results: enter your own."
TYPICAL = {"bought": (0.05, None), "orders": (0.1, 0.4), "revenue": (5.0, 20.0)}  # mean and spread


def show(campaign: Campaign) -> None:
    now, expected = campaign.status(), _expected(campaign)
    budget, settings = now.design.settings.budget, now.design.settings
    audit_share = 1 if settings.strategy == "random" or settings.audit_share is None else settings.audit_share
    mean, spread, hoped = expected["mean"], expected["spread"], expected["mean"] * expected["rise"] / 100
    noun = "buyers" if spread is None else expected["outcome"]
    money, unit = saved_money(campaign, noun), formats.lift_unit(spread is None, noun)
    write = partial(formats.lift, binary=spread is None)
    plan = power(budget, audit_share, mean, spread, money)

    st.subheader("What this test can detect")
    if audit_share == 0:
        st.warning("Without an audit sample, no result speaks for the whole audience, and there will be no verdict.")
    elif plan.lift > hoped:
        needed = budget_for(hoped, audit_share, mean, spread)
        remedy = f" That takes a budget of about {formats.count(_short(needed))}." if math.isfinite(needed) else ""
        remedy += " This audience is too small for it." * (now.customers < needed < math.inf)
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
        _expectations_form(campaign, expected)
        money_form(campaign, noun, with_cap=False)

    sizes = sorted({min(budget * times, max(budget, now.customers)) for times in (1, 2, 4)})
    plans = [power(size, audit_share, mean, spread, money) for size in sizes]
    table = {
        "With a budget of": [formats.count(size, "customer") + " (yours)" * (size == budget) for size in sizes],
        "Smallest overall lift": [write(p.lift) for p in plans],
        "Smallest gap in lift": [write(p.gap) for p in plans],
        "Cost": [cost(p.cost) for p in plans],
    }
    ui.table(pd.DataFrame(table))
    if 0 < audit_share < 1:
        st.caption(
            f"{formats.count(budget * audit_share, 'customer')} are the audit sample, drawn at random so that the "
            "figures hold for your whole audience. The price is that the model chooses only the other "
            f"{formats.count(budget * (1 - audit_share))}. A plain A/B test of this budget would detect "
            f"{write(plan.plain_lift)} overall."
        )


def _expectations_form(campaign: Campaign, expected: dict[str, Any]) -> None:
    row = st.container(horizontal=True, vertical_alignment="bottom")

    def change(**fields: Any) -> None:
        campaign.prefer(expected=Expectation(**_expected(campaign) | fields))

    def measure(outcome: str) -> None:
        change(outcome=outcome, mean=TYPICAL[outcome][0], spread=TYPICAL[outcome][1])

    def number(label: str, name: str, scale: int = 1, **options: Any) -> None:
        options |= {"min_value": 0.001, "step": 1.0, "format": "%0.6g"}
        shown = round(float(expected[name] * scale), 10)
        bound(row.number_input, label, shown, lambda value: change(**{name: value / scale}), **options)

    bound(row.selectbox, "Measure", expected["outcome"], measure, options=OUTCOMES, format_func=OUTCOMES.get)
    if expected["spread"] is None:
        number("Buy without the offer, %", "mean", 100, max_value=99.9)
    else:
        number("Average without the offer", "mean", help="Per customer, counting those who buy nothing.")
        number("Spread", "spread", help="The standard deviation between customers, counting those who buy nothing.")
    number("Lift you expect, % of that", "rise", help="30 means that the offer adds 30% to what happens without it.")
    st.caption(expected["source"])


def _expected(campaign: Campaign) -> dict[str, Any]:
    """The `outcome`, its `mean` and `spread` (None for yes/no) and the `rise` in percent. The user's own figures
    stand until there is a better `source`."""
    now, (mean, spread, source) = campaign.status(), _prefill(campaign)
    own = now.preferences.expected
    kept = (vars(own) if own.mean else {"rise": own.rise}) | {"source": own.source or EXAMPLES}
    counted = now.design.kind == "count" if now.design.kind else own.outcome == "orders"
    outcome = "bought" if spread is None else "orders" if counted else "revenue"
    found = {"outcome": outcome, "mean": _short(mean), "spread": spread and _short(spread), "source": source}
    return found | kept if kept["source"] == source else kept | found


def _short(value: float) -> float:
    return max(0.001, float(f"{value:.3g}"))


def _prefill(campaign: Campaign) -> tuple[float, float | None, str]:
    if campaign.status().results:
        return *campaign.typical_outcome(), "Filled in from the hold-out's results so far. Change it as you like."
    if RECENCY in campaign.status().columns() and (recent := campaign.status().column(RECENCY).le(WINDOW).mean()):
        return min(0.999, float(recent)), None, f"Filled in from who ordered in the last {WINDOW} days of your orders."
    return *TYPICAL["bought"], EXAMPLES
