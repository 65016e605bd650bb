"""The forms for the offers, what they cost, and what a result is worth."""

from collections.abc import Sequence
from functools import partial
from itertools import count
from typing import Any

import streamlit as st

from dashboard.widgets import ui
from dashboard.widgets.controls import Save, bound
from dashboard.widgets.entries import Entry, add_button, entries
from dashboard.wording.formats import SYMBOLS
from dashboard.wording.terms import Terms
from engine.campaign import Campaign, Status
from engine.design.checks import MAX_NAME
from engine.design.offers import MAX_OFFERS, Offer

ANYWAY = "Paid to everyone who buys with the offer, including those who would have bought anyway."
KEPT = "Paid to everyone who gets the offer and to whom it does not happen."
CAP = "The most that the recommended list may cost in contacts, discounts and vouchers. It leaves the test alone."
FIELD = 190  # pixels


def offers_form(campaign: Campaign, now: Status, editable: bool = True) -> None:
    """Unless `editable`, only the costs can change."""
    offers = now.design.offers
    for entry in entries(campaign, now, "offers"):
        with st.container(horizontal=True, vertical_alignment="bottom", key=f"offer-{entry.place}"):
            if editable:
                name = entry.value.name
                bound(st.text_input, "Name", name, entry.saver("name"), entry.key, max_chars=MAX_NAME, width=FIELD)
            elif len(offers) > 1:
                st.markdown(f"**{ui.text(entry.value.name)}**", width=FIELD)
            _costs(entry, Terms(now.design))
            if editable and len(offers) > 1 and entry.place >= now.offers_sent:
                entry.remove_button()
    if editable and len(offers) < MAX_OFFERS:
        add_button(campaign, now, "offers", "Add another offer", _another)


def _another(offers: Sequence[Offer]) -> Offer:
    taken = {offer.name.casefold() for offer in offers}
    number = next(number for number in count(len(offers) + 1) if f"offer {number}" not in taken)
    return Offer(f"Offer {number}", offers[-1].contact_cost)


def worth_form(campaign: Campaign, now: Status) -> None:
    design, terms = now.design, Terms(now.design)

    def saver(name: str) -> Save:
        return lambda value: campaign.set_money(None, **{name: value})

    if design.money().sign > 0:
        label, hint = f"Margin, {ui.text(terms.per)}", "What is left of a sale after its costs, before any discount."
    else:
        label, hint = f"Gain, {ui.text(terms.per)} avoided", "What you gain each time that the offer prevents it."
    with st.container(horizontal=True, vertical_alignment="bottom"):
        amount(terms, label, design.margin, saver("margin"), percent=terms.kind == "money", help=hint, optional=True)
        amount(terms, "Spending cap", design.cap, saver("cap"), help=CAP, optional=True, step=100.0)
        options = list(dict.fromkeys([*filter(None, [design.currency]), *SYMBOLS]))
        look: dict[str, Any] = {"index": None, "accept_new_options": True, "placeholder": "Choose or type"}
        bound(st.selectbox, "Currency", design.currency, saver("currency"), options=options, width=FIELD, **look)


def amount(
    terms: Terms,
    label: str,
    stored: float | None,
    save: Save,
    key: str = "",
    percent: bool = False,
    optional: bool = False,
    **look: Any,
) -> None:
    """A field for money, with its currency in the label. With `percent`, a stored share is typed as a percentage."""
    scale = 100 if percent else 1
    look = {"step": 1.0, "format": "%0.10g", "placeholder": "None", "width": FIELD} | look
    bound(
        st.number_input,
        label if percent else terms.in_currency(label, ui.text),
        None if stored is None else round(float(stored * scale), 10),
        lambda value: save(None if value is None else value / scale),
        key,
        min_value=0.0,
        value=None if optional else "min",
        **look,
    )


def _costs(entry: Entry, terms: Terms) -> None:
    offer, field = entry.value, partial(amount, terms, key=entry.key)
    hint, lower = "What it costs to send one customer the offer.", terms.design.money().sign < 0
    field("Cost per contact", offer.contact_cost, entry.saver("contact_cost"), help=hint, step=0.05)
    if terms.binary or lower:  # a discount and a voucher are then the same thing
        label, hint = ("Incentive, per customer kept", KEPT) if lower else (f"Discount, {ui.text(terms.per)}", ANYWAY)
        field(label, offer.discount + offer.voucher, partial(_as_voucher, entry), help=hint)
    else:
        percent, hint = terms.kind == "money", f"A fixed sum however much they spend. {ANYWAY}"
        field(f"Discount, {ui.text(terms.per)}", offer.discount, entry.saver("discount"), percent=percent, help=ANYWAY)
        field("Voucher, per buyer", offer.voucher, entry.saver("voucher"), help=hint)


def _as_voucher(entry: Entry, value: float) -> None:
    entry.change(voucher=value, discount=0.0)
