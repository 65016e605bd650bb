"""The part of a file's mapping that says what its values mean: who agreed, and who was held out."""

from functools import partial
from typing import Any

import streamlit as st

from dashboard.panels.files.form import Form
from dashboard.widgets import controls, ui
from dashboard.wording.formats import count, listed
from engine.data.roles import ROLES, SHARED

BLANKS = {True: "Zero: they bought nothing", False: "Unknown: leave them out"}


def consent(form: Form) -> bool:
    """Whether every question about it has been answered."""
    if form.purpose not in ("customers", "past", "orders") or not form.describes_customers:
        return True
    found, answers = {column["name"]: column for column in form.seen["consent"]}, form.choices.get("consent") or {}
    chosen = [name for name in form.columns if answers.get(name, name in found or None) is not None]
    chosen += [name for name, role in form.roles.items() if role == "consent" and name not in chosen]
    if form.purpose == "past" and not chosen:
        return True

    def choose(names: list[str]) -> None:
        dropped, added = set(chosen) - set(names), set(names) - set(chosen)
        for name in (name for name in dropped | added if form.roles[name] in SHARED):
            few = "values" in found.get(name, {}) and "category" in ROLES[form.purpose]
            form.roles[name] = "consent" if name in added else "category" if few else "unused"
        form.change(consent={name: yes for name, yes in answers.items() if name not in added} | dict.fromkeys(dropped))

    def answer(name: str, yes: list[str] | bool) -> None:
        form.change(consent=answers | {name: yes})

    options = [name for name, role in form.roles.items() if role in SHARED or name in chosen]
    look: dict[str, Any] = {"placeholder": "None found", "help": "Consent, opt-outs and bounces. A no in any holds."}
    label = "Columns that say who may be contacted"
    controls.bound(st.multiselect, label, chosen, choose, form.key, options=options, **look)
    if not chosen:
        st.caption("This file says nothing about consent, so it keeps nobody from being contacted.")
    answered = True
    for name in chosen:
        column = found.get(name) or {"sure": False, "values": [*form.columns[name]["values"], ""], "yes": []}
        if not (column["sure"] or answers.get(name) is not None):
            _ask(form, name, column, partial(answer, name), partial(choose, [n for n in chosen if n != name]))
            answered = False
        elif "values" in column:
            yes = form.draft.get("consent", {}).get(name, column["yes"])
            controls.bound(st.multiselect, _label(name), yes, partial(answer, name), form.key, **_values(column, yes))
        else:
            example = f", such as {column['example']}" if column["refused"] else ""
            st.caption(ui.text(f"{name}: {count(column['refused'], 'row')} say no{example}."))
    return answered


def groups(form: Form) -> None:
    if not (name := form.holder("arm")):
        return
    column = form.columns[name]
    control = form.choices.get("control") if form.choices.get("control") in column["values"] else column["control"]
    others = [value for value in column["values"] if value != control]
    offer = form.choices.get("offer") if form.choices.get("offer") in others else None
    form.draft |= {"control": control, "offer": offer}
    first, second = st.columns(2)
    form.bound(first.selectbox, "The hold-out is", "control", control, options=column["values"], index=None)
    if control is None:
        st.warning("Choose the group that got no offer.")
    elif len(others) > 1:
        look = {"index": None, "placeholder": "All of them", "help": "With one chosen, the other groups are left out."}
        form.bound(second.selectbox, "Offers to study", "offer", offer, options=others, **look)
    if (outcome := form.holder("outcome")) and (blank := form.columns[outcome]["blank"]):
        label = f"{ui.text(outcome)} is blank in {count(blank, 'row')}. A blank means"
        said = form.choices.get("blank_is_zero")
        form.bound(st.radio, label, "blank_is_zero", said, options=BLANKS, index=None, format_func=BLANKS.get)


def _ask(form: Form, name: str, column: dict[str, Any], answer: controls.Save, dismiss: Any) -> None:
    with st.container(border=True):
        st.warning(f"Does **{ui.text(name)}** say who may be contacted? Nothing is loaded until you say.")
        yes = column.get("yes")
        if "values" in column:
            st.caption(ui.text(f"It holds {listed(value or 'blanks' for value in column['values'][:8])}."))
            key = f"{form.key} {name} suggested"
            yes = st.multiselect(_label(name), default=yes, key=key, **_values(column, yes))
        else:
            st.caption(ui.text(f"It would keep {count(column['refused'], 'row')} out, such as {column['example']}."))
        with st.container(horizontal=True):
            agree = partial(answer, yes or True)
            st.button("Yes, use it", f"{form.key} {name} yes", on_click=agree, disabled=yes == [])
            st.button("No, it is about something else", f"{form.key} {name} no", on_click=dismiss)


def _label(name: str) -> str:
    return f"Contact only where {ui.text(name)} is"


def _values(column: dict[str, Any], yes: Any) -> dict[str, Any]:
    return {"options": list(dict.fromkeys([*column["values"], *yes])), "format_func": lambda value: value or "(blank)"}
