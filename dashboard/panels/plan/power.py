"""Whether the budget is the right one: what should earn the most, and what it can detect."""

import math
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.widgets import controls, ui
from dashboard.wording.formats import BLANK, count, joined, number, percent
from dashboard.wording.terms import Terms
from engine.acquisition.rounds import audit_share_of
from engine.campaign import Campaign, Outlook, Status, prefer

NEAR = 0.9  # of the most that any budget should earn; the forecast is too rough to tell such budgets apart


def suggestion(campaign: Campaign, now: Status, outlook: Outlook) -> None:
    best, terms = outlook.suggested, Terms(now.design)
    if now.tests:  # from here on the results say more, and Results prices each further round
        return
    if best is None:
        if not terms.priced:
            st.caption("Enter your margin above, and the budget that should earn the most is suggested here.")
        return
    yours, most = (terms.profit(amount) for amount in (outlook.earnings(outlook.budget), best.earnings))
    without = f"Deciding without a test should earn {terms.profit(best.untested)}."
    if best.earnings <= best.untested:
        st.markdown(ui.text(f"At these figures no test should pay for itself. {without} Yours should earn {yours}."))
    elif outlook.budget == best.budget:
        st.markdown(ui.text(f"This budget should earn the most over test and roll-out: about {most}. {without}"))
    else:
        near = outlook.earnings(outlook.budget) >= NEAR * best.earnings
        text = f"about {most}. Yours {'is close, at' if near else 'should earn'} {yours}. {without}"
        with st.container(horizontal=True, vertical_alignment="center"):
            budget = count(best.budget)
            st.markdown(
                f"A budget of **{budget}** should earn the most over test and roll-out: {ui.text(text)}",
                width="stretch",
            )
            controls.action(campaign, now, f"Use {budget}", lambda it: it.configure(budget=best.budget))
    usual = f"a rate of {percent(outlook.mean)}" if outlook.spread is None else f"an average of {number(outlook.mean)}"
    st.caption(f"This assumes {usual} without an offer, and a lift of {outlook.expected.rise:g}%. Change them below.")


def detection(campaign: Campaign, now: Status, outlook: Outlook) -> None:
    terms, plan, audit_share = Terms(now.design), outlook.power(outlook.budget), audit_share_of(now.design.settings)
    hoped = ui.text(f"a lift of {outlook.expected.rise:g}% ({_size(terms, outlook.lift)} {terms.unit})")
    if audit_share == 0:
        st.warning("Without an audit sample, no result speaks for the whole audience, and there will be no verdict.")
    elif plan.lift > outlook.lift:
        possible = outlook.needed <= outlook.customers
        remedy = f"That takes about {count(outlook.needed)}." if possible else "So is any other, with so few customers."
        st.warning(f"This budget is too small to prove {hoped}. {remedy} You will still get a best bet.")
    else:
        caveat = plan.gap > 2 * outlook.lift and "It is unlikely to prove who responds most."
        st.success(joined(f"This budget is enough to prove {hoped}.", caveat))
    with st.expander("What you expect, and what the test can detect"):
        _expectations_form(campaign, outlook, terms)
        _sizes_table(now, outlook, terms)
        if audit_share and audit_share < 1 and now.design.holdout == "paired":
            st.caption(
                f"{count(outlook.budget * audit_share, 'customer')} are the audit sample, drawn at random so that the "
                "figures hold for your whole audience. The model chooses the others. A plain A/B test of this budget "
                f"would detect {ui.text(_size(terms, plan.plain_lift))} overall."
            )


def _sizes_table(now: Status, outlook: Outlook, terms: Terms) -> None:
    budget = outlook.budget
    plans = {
        size: outlook.power(size) for size in (budget, 2 * budget, 4 * budget) if size <= max(budget, outlook.customers)
    }
    table = {
        "Budget": [joined(count(size), size == budget and "(yours)") for size in plans],
        "Smallest lift": [_size(terms, plan.lift) for plan in plans.values()],
        "Smallest gap": [_size(terms, plan.gap) for plan in plans.values()],
        "Cost of the test": [terms.total(plan.cost) if plan.cost else BLANK for plan in plans.values()],
    }
    ui.table(pd.DataFrame(table))
    note = (
        f"In {terms.unit}. A true lift of this size, or such a gap between two halves of your customers, is detected "
        "four times in five."
    )
    if terms.priced and 0 < (break_even := plans[budget].break_even) < math.inf:
        note += f" Sending to everyone pays from {_size(terms, break_even)}."
    st.caption(ui.text(joined(note, now.past and "Your past campaign's results come on top.")))


def _size(terms: Terms, lift: float) -> str:
    return terms.lift(terms.design.money().sign * lift)


def _expectations_form(campaign: Campaign, outlook: Outlook, terms: Terms) -> None:
    expected, row = outlook.expected, st.container(horizontal=True, vertical_alignment="bottom")

    def field(label: str, name: str, scale: int = 1, **options: Any) -> None:
        def save(value: float) -> None:
            prefer(campaign, expected=replace(campaign.outlook().expected, **{name: value / scale}))  # type: ignore[arg-type]

        options |= {"min_value": 0.001, "step": 1.0, "format": "%0.6g", "width": 220}
        controls.bound(row.number_input, label, round(float(getattr(expected, name) * scale), 10), save, **options)

    if outlook.spread is None:
        field(f"{'Buy' if terms.sales else 'Rate'} without the offer, %", "mean", 100, max_value=99.9)
    else:
        field("Average without the offer", "mean", help="Per customer, counting those who buy nothing.")
        field("Spread", "spread", help="The standard deviation between customers, counting those who buy nothing.")
    field("Lift you expect, % of that", "rise", help="30 means that the offer improves it by 30%.")
    st.caption(expected.source)
