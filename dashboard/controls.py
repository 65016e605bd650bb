"""Widgets for a campaign's plan. Each shows the stored value and saves a change at once, so no input is lost."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from dashboard import ui
from engine.acquisition import STRATEGIES
from engine.campaign import Campaign
from engine.errors import InputError, StorageError

CRITERIA = {
    "uncertainty": ("Teaches the most", "Customers whose response would tell the model most (uncertainty)."),
    "degree": ("Buys widely", "Customers who have bought many different products (degree)."),
    "distance": ("Stands out", "Customers far from the typical one of their group (distance)."),
}


def bound(
    campaign: Campaign, widget: Callable[..., Any], label: str, value: Any, to: Callable[[Any], dict], **options: Any
) -> None:
    """`to` turns the widget's value into settings. A refusal shows under the widget, which springs back."""
    key = f"{campaign.id} {label}"

    def save() -> None:
        try:
            campaign.configure(**to(st.session_state[key]))
        except (InputError, StorageError) as error:
            st.session_state[f"{key} refusal"] = str(error)

    st.session_state[key] = value
    widget(label, key=key, on_change=save, **options)
    if refusal := st.session_state.pop(f"{key} refusal", None):
        st.error(ui.text(refusal))


def setting(campaign: Campaign, widget: Callable[..., Any], label: str, name: str, **options: Any) -> None:
    bound(campaign, widget, label, getattr(campaign.settings, name), lambda value: {name: value}, **options)


def weight_sliders(campaign: Campaign) -> None:
    settings = campaign.settings
    defaults = STRATEGIES[settings.strategy].weights
    if defaults is None:
        st.caption("This way of choosing customers has no weights.")
        return
    weights = [float(weight) for weight in settings.weights or defaults]
    for index, (column, (label, meaning)) in enumerate(zip(st.columns(3, gap="large"), CRITERIA.values(), strict=True)):

        def to(value: float, index: int = index) -> dict:
            return {"weights": [*weights[:index], value, *weights[index + 1 :]]}

        with column:
            limits = {"min_value": 0.0, "max_value": max(1.0, *weights), "step": 0.05}
            bound(campaign, st.slider, label, weights[index], to, help=meaning, **limits)
