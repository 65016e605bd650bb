"""Show how a file will be read, with sample values, and let the user change it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from dashboard.panels.files import drafts, meanings
from dashboard.panels.files.form import Form
from dashboard.panels.files.spelling import ENCODINGS, spelling
from dashboard.widgets import controls, ui
from dashboard.wording.formats import count
from engine.campaign import Campaign
from engine.data.roles import ROLES, SHARED

LABELS = {
    "id": "Customer id",
    "email": "E-mail",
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
    "further": "Another result",
    "detail": "For lists only",
    "unused": "Not used",
}
MAIN = ("id", "order", "time", "product", "total", "amount")  # of an order file's roles; the rest are folded away
HISTORY_ONLY = ("description", "product category", "discount", "coupon")  # of no use to results


def mapped_file(campaign: Campaign, purpose: str, slot: str, label: str) -> dict[str, Any] | None:
    """An upload box, then the file's mapping. Gives the fields of an `intake.File` once the file could be read."""
    if (draft := drafts.draft(campaign, slot, label)) is None:
        return None
    if (form := _read(campaign, purpose, slot, draft)) is None:
        return None
    seen = form.seen
    if seen["orders"] and not form.choices.get("keep_first"):
        _misplaced(form)
        return None
    rows = count(seen["rows"], "row")
    if settled := seen["remembered"] and not seen["doubts"] and all(column["sure"] for column in seen["consent"]):
        st.caption(f"{rows}. The columns are set as for the last file like it.")
    else:
        st.caption(f"{rows}. The columns are set by a guess: change any that is wrong.")
    with st.expander("Columns", key=f"{form.key} columns") if settled and purpose == "orders" else st.container():
        _roles(form)
        answered = meanings.consent(form)
        meanings.groups(form)
        if purpose in ("customers", "past"):
            _features(form)
        if purpose != "exclusions":
            spelling(form)
    file = {name: value for name, value in form.draft.items() if name != "id"} | {"roles": form.roles}
    return file if answered else None


def _read(campaign: Campaign, purpose: str, slot: str, draft: dict[str, Any]) -> Form | None:
    """Asks first for what the columns' very names depend on: the sheet and the encoding."""
    file = {name: draft.get(name) for name in ("upload", "name")}

    def inspect(title: str) -> Any:
        return drafts.ask(campaign, title, "inspect", draft["id"], file=file, purpose=purpose)

    def choose(name: str, label: str, options: Any, **look: Any) -> None:
        def save(value: str | None) -> None:
            drafts.save(campaign, slot, file_and_id | {name: value})

        file_and_id = file | {"id": draft["id"]}
        controls.bound(st.selectbox, label, draft.get(name), save, draft["id"], options=options, index=None, **look)
        file[name] = draft.get(name)

    seen = inspect("Reading the file")
    if seen and "sheets" in seen:
        choose("sheet", "Sheet", seen["sheets"])
        seen = file["sheet"] and inspect("Reading the sheet")
    if seen and (seen.get("assumed") or "undecoded" in seen or "encoding" in seen.get("choices", ())):
        if not draft.get("encoding") and seen.get("assumed"):
            st.warning("This file is not Unicode, and was read as Western European text. Check the letters below.")
        usual = ENCODINGS.get(seen.get("assumed") or seen.get("choices", {}).get("encoding"), "Choose one")
        choose("encoding", "The file's alphabet", ENCODINGS, format_func=ENCODINGS.get, placeholder=usual)
        seen = inspect("Reading the file") if file["encoding"] else seen
    if seen and "undecoded" in seen:
        st.error(ui.text(seen["undecoded"]))
    return Form(campaign, purpose, slot, draft, seen) if seen and "columns" in seen else None


def _misplaced(form: Form) -> None:
    orders = form.beside("orders")

    def move() -> None:
        drafts.save(form.campaign, orders, {name: value for name, value in form.draft.items() if name != "roles"})
        drafts.discard(form.campaign, form.slot)

    st.warning("This looks like an export of orders, not of customers. Orders alone are enough to start.")
    with st.container(horizontal=True):
        if not drafts.kept(form.campaign, orders):
            st.button("Use it as the orders", key=f"{form.key} move", type="primary", on_click=move)
        keep = partial(form.change, keep_first=True)
        st.button("It lists customers", key=f"{form.key} keep", on_click=keep, help="Each id keeps its first row.")


def _roles(form: Form) -> None:
    roles = [role for role in ROLES[form.purpose] if role not in SHARED]
    if form.purpose == "customers" and not form.holder("arm"):
        roles = [role for role in roles if role not in ("outcome", "probability") or form.holder(role)]
    if not form.describes_customers:
        roles = [role for role in roles if role != "email"]
    if form.purpose != "orders":
        return _boxes(form, roles)
    _boxes(form, MAIN)
    others = [role for role in roles if role not in MAIN and (form.is_history or role not in HISTORY_ONLY)]
    shown = (*others, *(KINDS if form.is_history else ()))
    used = [ui.text(name) for name, role in form.roles.items() if role in shown and role != "unused"]
    if used:
        st.caption(f"Also used: {', '.join(used)}.")
    with st.expander("More columns", key=f"{form.key} more", on_change="rerun"):
        _boxes(form, others)
        if form.is_history:
            _features(form)
    return None


def _boxes(form: Form, roles: Sequence[str]) -> None:
    def assign(role: str, chosen: str | None) -> None:
        if before := form.holder(role):
            spare = "further" if role == "outcome" else "detail"
            form.roles[before] = spare if spare in ROLES[form.purpose] else "unused"
        if chosen:
            form.roles[chosen] = role
        form.change(**({"control": None, "offer": None} if role == "arm" else {}))

    across = 3 if roles == MAIN else 4
    for start in range(0, len(roles), across):
        for role, column in zip(roles[start : start + across], st.columns(across), strict=False):
            place, name = column.container(gap="xxsmall"), form.holder(role)
            label = "Customer id or e-mail" if role == "id" and form.purpose != "customers" else LABELS[role]
            look: dict[str, Any] = {"index": None, "help": HINTS.get(role), "placeholder": "None"}
            controls.bound(place.selectbox, label, name, partial(assign, role), form.key, options=form.columns, **look)
            if name:
                values = form.columns[name]["values"]
                place.caption(f"e.g. {ui.text(values[0][:30])}" if values else "All blank")
            elif role == "id" and form.purpose in ("customers", "past"):
                place.caption("Numbered by row")


def _features(form: Form) -> None:
    names = [name for name, role in form.roles.items() if role in KINDS]
    if not names:
        return
    key, kinds = f"{form.key} kinds {hash(tuple(names))}", {KINDS[k]: k for k in KINDS if k in ROLES[form.purpose]}

    def edit() -> None:
        for row, cells in st.session_state[key]["edited_rows"].items():
            form.roles[names[row]] = kinds[cells["Use as"]]
        form.change()

    which = " that describe the customer, such as their country, can be used too" if form.purpose == "orders" else ""
    st.caption(f"The other columns{which}. Double-click under “Use as” to change one.")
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
