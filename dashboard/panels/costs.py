"""The forms for what an offer earns and costs, and for the manager's current rule. Both are kept with the campaign."""

from dataclasses import asdict, replace
from functools import partial

import pandas as pd
import streamlit as st

from dashboard.widgets.controls import Save, bound
from engine.campaign import Campaign
from engine.data.eligibility import choices
from engine.design.money import Money

ANYWAY = "Paid to everyone who buys with the offer, including those who would have bought anyway."
UNITS = {"buyers": "per buyer", "orders": "per order", "revenue": "% of revenue"}


def saved_money(campaign: Campaign, noun: str) -> Money:
    money = campaign.status().design.money()
    # For a yes/no outcome a discount and a voucher are the same thing, so it gets one field.
    return replace(money, discount=0.0, voucher=money.discount + money.voucher) if noun == "buyers" else money


def money_form(campaign: Campaign, noun: str, with_cap: bool = True) -> None:
    """`noun` is what the outcome counts: buyers, orders or revenue."""
    shown = asdict(saved_money(campaign, noun)) | {"margin": campaign.status().design.margin}
    scales = dict.fromkeys(("margin", "discount"), 100 if noun == "revenue" else 1)
    fields = {
        "margin": (f"Margin, {UNITS[noun]}", "What is left of a sale after its costs, before any discount."),
        "contact_cost": ("Cost per contact", "What it costs to send one customer the offer."),
        "discount": (f"Discount, {UNITS[noun]}", ANYWAY),
        "voucher": ("Voucher, per buyer", f"A fixed sum however much they spend. {ANYWAY}"),
        "cap": ("Spending cap", "The most that contacts and discounts may cost together."),
    }
    if noun == "buyers":
        fields["voucher"] = fields.pop("discount")
    if not with_cap:
        del fields["cap"]

    def save(name: str, value: float | None) -> None:
        if value is None and name != "cap":
            return
        amount = None if value is None else value / scales.get(name, 1)
        campaign.set_money(None, **{name: amount}, **({"discount": 0} if (name, noun) == ("voucher", "buyers") else {}))

    row = st.container(horizontal=True, vertical_alignment="bottom")
    for name, (label, help) in fields.items():
        amount = shown[name]
        bound(
            row.number_input,
            label,
            None if amount is None else round(float(amount * scales.get(name, 1)), 10),
            partial(save, name),
            min_value=0.001 if name == "margin" else 0.0,
            value=None if name == "cap" or amount is None else "min",
            step={"cap": 100.0, "contact_cost": 0.05}.get(name, 1.0),
            format="%0.10g",
            placeholder="None",
            help=help,
        )


def rule_form(campaign: Campaign) -> None:
    now = campaign.status()
    names, rule = now.columns(), next((one for one in now.design.rule if one.column in now.columns()), None)

    def start(name: str | None) -> None:
        campaign.configure(rule=[_first_rule(name, now.column(name))] if name else [])

    left, middle, right = st.columns(3)
    bound(left.selectbox, "Column", rule and rule.column, start, options=names, index=None)
    if rule is None:
        return

    def field(name: str) -> Save:
        return lambda value: campaign.configure(rule=[rule._replace(**{name: value})])

    if rule.operator == "in":
        values = sorted({*(choices(now.column(rule.column)) or []), *map(str, rule.values)})
        bound(middle.multiselect, "Is one of", list(rule.values), field("value"), rule.column, options=values)
        return
    dated = isinstance(rule.value, str)
    sides = {">=": "On or after", "<=": "On or before"} if dated else {">=": "At least", "<=": "At most"}
    bound(middle.selectbox, "Is", rule.operator, field("operator"), rule.column, options=sides, format_func=sides.get)
    if dated:
        day = pd.Timestamp(rule.value).date()
        bound(right.date_input, "Date", day, field("value"), min_value="1900-01-01", max_value="2200-01-01")
    else:
        bound(right.number_input, "Value", rule.value, field("value"), format="%0.10g")


def _first_rule(name: str, column: pd.Series) -> tuple[str, str, object]:
    if choices(column) is not None:
        return name, "in", ()
    return name, ">=", column.median().date() if column.dtype.kind == "M" else column.median()
