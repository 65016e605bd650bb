"""The forms for what an offer earns and costs, and for the manager's current rule. Both are kept with the campaign."""

from dataclasses import asdict, replace
from functools import partial

import pandas as pd
import streamlit as st

from dashboard.widgets.controls import bound, into
from engine.campaign import Campaign
from engine.design.money import Money
from engine.evaluation.rule import Rule, choices, is_date

ANYWAY = "Paid to everyone who buys with the offer, including those who would have bought anyway."
UNITS = {"buyers": "per buyer", "orders": "per order", "revenue": "% of revenue"}


def other_unit(campaign: Campaign, noun: str) -> str | None:
    """Why the margin must be entered again, if it must: a margin of 20 a buyer is not 2,000% of revenue."""
    entered = campaign.notes.get("margin_unit", noun)
    if (entered == "revenue") == (noun == "revenue"):
        return None
    return f"Your margin was entered for {entered}, but the test measures {noun}. Enter it again."


def saved_money(campaign: Campaign, noun: str) -> Money:
    money = campaign.now().money
    if other_unit(campaign, noun):
        money = replace(money, margin=Money.margin, discount=0.0)
    # For a yes/no outcome a discount and a voucher are the same thing, so it gets one field.
    return replace(money, discount=0.0, voucher=money.discount + money.voucher) if noun == "buyers" else money


def money_form(campaign: Campaign, noun: str, with_cap: bool = True) -> None:
    """`noun` is what the outcome counts: buyers, orders or revenue."""
    shown = asdict(saved_money(campaign, noun)) | ({"margin": None} if other_unit(campaign, noun) else {})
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
        if name not in scales and other_unit(campaign, noun):
            campaign.set_money(**{name: amount})
            return
        with campaign.workspace.write():
            campaign.set_money(
                **{k: v for k, v in asdict(saved_money(campaign, noun)).items() if k != "sign"} | {name: amount}
            )
            if name in scales:
                campaign.keep(margin_unit=noun)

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


def rule_form(campaign: Campaign, rows: pd.Series) -> None:
    """`rows` are the tested customers, whose values the form offers."""
    kept, names = campaign.notes.get("rule"), campaign.columns()
    rule = Rule(**kept) if kept and kept["column"] in names else None

    def start(name: str | None) -> None:
        campaign.keep(rule=name and asdict(_first_rule(name, campaign.column(name).iloc[rows])))

    left, middle, right = st.columns(3)
    bound(left.selectbox, "Column", rule and rule.column, start, options=names, index=None)
    if rule is None:
        return
    field = partial(into, campaign, "rule")
    if rule.bound is None:
        values = sorted({*(choices(campaign.column(rule.column).iloc[rows]) or []), *rule.values})
        bound(middle.multiselect, "Is one of", rule.values, field("values"), rule.column, options=values)
        return
    dated = isinstance(rule.bound, str)
    sides = {True: "On or after", False: "On or before"} if dated else {True: "At least", False: "At most"}
    bound(middle.selectbox, "Is", rule.at_least, field("at_least"), rule.column, options=sides, format_func=sides.get)
    if dated:
        day = pd.Timestamp(rule.bound).date()
        bound(right.date_input, "Date", day, field("bound", str), min_value="1900-01-01", max_value="2200-01-01")
    else:
        bound(right.number_input, "Value", rule.bound, field("bound"), format="%0.10g")


def _first_rule(name: str, column: pd.Series) -> Rule:
    if choices(column) is not None:
        return Rule(name)
    return Rule(name, bound=f"{column.median():%F}" if is_date(column) else float(column.median()))
