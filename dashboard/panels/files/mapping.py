"""Show how a file will be read, with sample values, and let the user change it."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Any
from zoneinfo import available_timezones

import pandas as pd
import streamlit as st

from dashboard.panels.files import drafts
from dashboard.widgets import controls, ui
from dashboard.wording.formats import count
from engine.campaign import Campaign
from engine.data.roles import ROLES, SHARED

LABELS = {
    "id": "Customer id",
    "email": "E-mail",
    "consent": "Consent",
    "arm": "Offer or hold-out",
    "outcome": "Result",
    "probability": "Chance of the offer",
    "order": "Order number",
    "time": "Order date",
    "time of day": "Time of day",
    "product": "Product",
    "description": "Product description",
    "product category": "Product category",
    "total": "Order total (counted once)",
    "amount": "Line amount (added up)",
    "price": "Unit price",
    "quantity": "Quantity",
    "discount": "Discount amount",
    "coupon": "Discount code",
    "refund": "Refunded amount",
    "cancelled": "Cancelled",
    "status": "Status",
    "currency": "Currency",
}
HINTS = {
    "arm": "If this file holds a past campaign: the column that says who got its offer.",
    "probability": "Only if the past campaign gave some customers a higher chance than others.",
}
KINDS = {
    "number": "Number or yes/no",
    "category": "Category",
    "date": "Date",
    "detail": "For lists only",
    "unused": "Not used",
}
DATES = {None: "Work it out", True: "Day first: 31/12/2026", False: "Month first: 12/31/2026"}
MARKS = {None: "Work it out", ".": "Point: 1,234.50", ",": "Comma: 1.234,50"}
time_zones = cache(available_timezones)


@dataclass
class Form:
    campaign: Campaign
    purpose: str
    slot: str
    draft: dict[str, Any]
    seen: dict[str, Any]  # what `intake.inspect` found

    def __post_init__(self) -> None:
        self.columns = {column["name"]: column for column in self.seen["columns"]}
        self.roles = self.draft.get("roles") or {name: column["role"] for name, column in self.columns.items()}
        self.choices = self.seen["choices"] | self.draft
        # An order file's e-mails and consent matter only when the audience is made from it.
        self.describes_customers = self.purpose != "orders" or (
            self.slot == "orders" and not drafts.kept(self.campaign, "customers")
        )
        self.key = f"{self.draft['id']} {self.draft.get('sheet')}"

    def holder(self, role: str) -> str | None:
        return next((name for name, its in self.roles.items() if its == role), None)

    def change(self, **fields: Any) -> None:
        self.draft |= {"roles": self.roles} | fields
        drafts.save(self.campaign, self.slot, self.draft)

    def bound(self, widget: controls.Widget, label: str, name: str, value: Any, **options: Any) -> None:
        """A widget for one of the draft's fields."""
        controls.bound(widget, label, value, lambda new: self.change(**{name: new}), self.key, **options)


def mapped_file(campaign: Campaign, purpose: str, slot: str, label: str) -> dict[str, Any] | None:
    """An upload box, then the file's mapping. Gives the fields of an `intake.File` once the file could be read."""
    if (draft := drafts.draft(campaign, slot, label)) is None:
        return None
    file = {name: draft.get(name) for name in ("upload", "name")}
    seen = drafts.ask(campaign, "Reading the file", "inspect", draft["id"], file=file, purpose=purpose)
    if seen and "sheets" in seen:
        index = seen["sheets"].index(draft["sheet"]) if "sheet" in draft else None
        if (sheet := st.selectbox("Sheet", seen["sheets"], index, key=f"{draft['id']} sheet")) is None:
            return None
        if sheet != draft.get("sheet"):
            drafts.save(campaign, slot, draft := file | {"id": draft["id"], "sheet": sheet})
        file["sheet"] = sheet
        seen = drafts.ask(campaign, "Reading the sheet", "inspect", draft["id"], file=file, purpose=purpose)
    if not seen:
        return None
    form = Form(campaign, purpose, slot, draft, seen)
    rows = count(seen["rows"], "row")
    if settled := seen["remembered"] and not seen["doubts"]:
        st.caption(f"{rows}. The columns are set as for the last file like it.")
    else:
        st.caption(f"{rows}. The columns are set by a guess: change any that is wrong.")
    with st.expander("Columns", key=f"{form.key} columns") if settled and purpose == "orders" else st.container():
        _roles(form)
        _values(form)
        if purpose in ("customers", "past"):
            _features(form)
        _spelling(form)
    return {name: value for name, value in draft.items() if name != "id"} | {"roles": form.roles}


def _roles(form: Form) -> None:
    def assign(role: str, chosen: str | None) -> None:
        if before := form.holder(role):
            form.roles[before] = "detail" if "detail" in ROLES[form.purpose] else "unused"
        if chosen:
            form.roles[chosen] = role
        stale = {"consent": {"yes": None}, "arm": {"control": None, "offer": None}}
        form.change(**stale.get(role, {}))

    roles = [role for role in ROLES[form.purpose] if role not in SHARED]
    if form.purpose == "customers" and not form.holder("arm"):
        roles = [role for role in roles if role not in ("outcome", "probability") or form.holder(role)]
    if not form.describes_customers:
        roles = [role for role in roles if role not in ("email", "consent")]
    for start in range(0, len(roles), 4):
        for role, column in zip(roles[start : start + 4], st.columns(4), strict=False):
            place, name = column.container(gap="xxsmall"), form.holder(role)
            label = "Customer id or e-mail" if role == "id" and form.purpose != "customers" else LABELS[role]
            look: dict[str, Any] = {"index": None, "help": HINTS.get(role), "placeholder": "None"}
            controls.bound(place.selectbox, label, name, partial(assign, role), form.key, options=form.columns, **look)
            if name:
                values = form.columns[name]["values"]
                place.caption(f"e.g. {ui.text(values[0][:30])}" if values else "All blank")
            elif role == "id" and form.purpose in ("customers", "past"):
                place.caption("Numbered by row")


def _values(form: Form) -> None:
    if form.describes_customers and (name := form.holder("consent")):
        column = form.columns[name]
        yes = column["yes"] if form.choices.get("yes") is None else form.choices["yes"]
        values = list(dict.fromkeys([*column["values"], *yes, ""]))
        label, hint = "Values that mean the customer may be contacted", "Any other value means no."
        form.bound(st.multiselect, label, "yes", yes, options=values, format_func=lambda v: v or "(blank)", help=hint)
    if name := form.holder("arm"):
        column, labels = form.columns[name], {"control": "The hold-out is", "offer": "The offer to study is"}
        for (field, label), place in zip(labels.items(), st.columns(2), strict=True):
            value = form.choices.get(field) if form.choices.get(field) in column["values"] else column[field]
            form.draft[field] = value
            form.bound(place.selectbox, label, field, value, options=column["values"], index=None)
        if form.draft["control"] is None or form.draft["offer"] is None:
            st.warning("Choose the hold-out and one offer to study. Any other group is left out.")
        elif len(column["values"]) > 2:
            st.caption("Customers in the other groups are left out of the past campaign.")


def _features(form: Form) -> None:
    names = [name for name, role in form.roles.items() if role in KINDS]
    if not names:
        return
    key, kinds = f"{form.key} kinds {hash(tuple(names))}", {label: kind for kind, label in KINDS.items()}

    def edit() -> None:
        for row, cells in st.session_state[key]["edited_rows"].items():
            form.roles[names[row]] = kinds[cells["Use as"]]
        form.change()

    st.caption("The other columns. Double-click under “Use as” to change one.")
    rows = [(name, KINDS[form.roles[name]], " · ".join(form.columns[name]["values"][:4])[:100]) for name in names]
    hint = "The model learns from numbers, categories and dates. It never sees columns kept for lists only."
    use = st.column_config.SelectboxColumn(options=list(kinds), required=True, help=hint, width=160)
    st.data_editor(
        pd.DataFrame(rows, columns=["Column", "Use as", "Sample values"]),
        column_config={"Use as": use, "Sample values": st.column_config.TextColumn(width="large")},
        disabled=["Column", "Sample values"],
        hide_index=True,
        key=key,
        on_change=edit,
    )


def _spelling(form: Form) -> None:
    choices = form.choices
    for option, question in form.seen["doubts"].items():
        if choices.get(option) is None:
            st.warning(ui.text(question))
    title = "Dates, numbers and repeats" if form.purpose == "customers" else "Dates and numbers"
    with st.expander(title, expanded=bool(form.seen["doubts"])):
        dates, numbers = st.columns(2)
        for place, label, field, options in (
            (dates, "Dates", "day_first", DATES),
            (numbers, "Decimal mark", "decimal", MARKS),
        ):
            shown = [value for value in options if value is not None]
            look = {"index": None, "format_func": options.get, "placeholder": options[None]}
            form.bound(place.selectbox, label, field, choices.get(field), options=shown, **look)
        if form.purpose == "orders":
            zone = choices.get("timezone") or form.seen["zone"]
            hint = "Of your send dates, and of order times that name no zone."
            zones = sorted({zone, form.seen["zone"], *time_zones()})
            form.bound(st.selectbox, "The shop's time zone", "timezone", zone, options=zones, help=hint)
        elif form.purpose == "customers":
            form.bound(
                st.checkbox, "If an id repeats, keep its first row", "keep_first", bool(choices.get("keep_first"))
            )
