"""The forms for what an offer earns and costs, and for the manager's current rule. Both are kept with the campaign."""

from dataclasses import asdict

import pandas as pd
import streamlit as st

from dashboard import ui
from engine.campaign import Campaign
from engine.evaluation.money import Money
from engine.evaluation.rule import Rule, choices, is_date

ANYWAY = "Paid to everyone who buys with the offer, including those who would have bought anyway."


def saved_money(campaign: Campaign) -> Money:
    return Money(**campaign.notes.get("money", {}))


def money_form(campaign: Campaign, binary: bool, revenue: bool, with_cap: bool = True) -> None:
    money = saved_money(campaign)
    per, unit = (100, "% of revenue") if revenue else (1, "per buyer" if binary else "per order")
    # For a yes/no outcome a discount and a voucher are the same thing, so it gets one field.
    shown = asdict(money) | ({"discount": money.discount + money.voucher, "voucher": 0.0} if binary else {})
    fields = [
        ("margin", f"Margin, {unit}", "What is left of a sale after its costs, before any discount.", per),
        ("contact_cost", "Cost per contact", "What it costs to send one customer the offer.", 1),
        ("discount", f"Discount, {unit}", ANYWAY, per),
        *[("voucher", "Voucher, per buyer", f"A fixed sum however much they spend. {ANYWAY}", 1)] * (not binary),
        *[("cap", "Spending cap", "The most that contacts and discounts may cost together.", 1)] * with_cap,
    ]

    def save(name: str, key: str, scale: int) -> None:
        value = st.session_state[key]
        shown[name] = None if value is None else value / scale
        with ui.errors():
            campaign.set_money(**shown)

    row = st.container(horizontal=True, vertical_alignment="bottom")
    for name, label, help, scale in fields:
        key = f"money {campaign.id} {name} {unit}"
        st.session_state[key] = None if shown[name] is None else float(shown[name] * scale)
        row.number_input(
            label,
            min_value=0.001 if name == "margin" else 0.0,
            value=None if name == "cap" else "min",
            step=100.0 if name == "cap" else 0.05 if name == "contact_cost" else 1.0,
            format="%0.10g",
            placeholder="None",
            help=help,
            key=key,
            on_change=save,
            args=(name, key, scale),
        )


def rule_form(campaign: Campaign, rows: pd.Series) -> None:
    """`rows` are the tested customers, whose values the form offers."""
    kept, names, key = campaign.notes.get("rule"), campaign.columns(), f"rule {campaign.id}"
    old = Rule(**kept) if kept and kept["column"] in names else None
    left, middle, right = st.columns(3)
    name = left.selectbox("Column", names, index=names.index(old.column) if old else None, key=key)
    new = None
    if name is not None:
        column, key = campaign.column(name).iloc[rows], f"{key} {name}"
        old = old if old and old.column == name else Rule(name)
        if (values := choices(column)) is not None:
            picked = middle.multiselect(
                "Is one of", values, [v for v in old.values if v in values], key=f"{key} values"
            )
            new = Rule(name, picked) if picked else None
        else:
            sides = ["On or after", "On or before"] if is_date(column) else ["At least", "At most"]
            at_least = middle.selectbox("Is", sides, int(not old.at_least), key=f"{key} side") == sides[0]
            bound = old.bound if isinstance(old.bound, str if is_date(column) else float) else column.median()
            if is_date(column):
                bound = str(right.date_input("Date", pd.Timestamp(bound), "1900-01-01", "2200-01-01", key=f"{key} day"))
            else:
                bound = right.number_input("Value", value=float(bound), format="%0.10g", key=f"{key} bound")
            new = Rule(name, bound=bound, at_least=at_least)
    keep_change(campaign, "rule", asdict(new) if new else {})


def keep_change(campaign: Campaign, note: str, value: dict) -> None:
    """Save only a change made in this tab: two open tabs must not keep overwriting each other."""
    key = f"seen {campaign.id} {note}"
    if st.session_state.setdefault(key, value) != value:
        st.session_state[key] = value
        with ui.errors():
            campaign.keep(**{note: value})
