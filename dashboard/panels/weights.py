"""The three weights that steer a batch."""

from functools import partial
from typing import Any

import streamlit as st

from dashboard.widgets.controls import bound
from engine.acquisition import STRATEGIES
from engine.acquisition.reasons import idle_weights
from engine.campaign import Campaign, Status
from engine.design.settings import Settings

CRITERIA = {
    "uncertainty": ("Teaches the most", "Customers whose response would tell the model most."),
    "degree": ("Buys widely", "Customers who have bought many different products."),
    "distance": ("Stands out", "Customers far from the typical one of their group."),
}


def sliders(campaign: Campaign, now: Status) -> None:
    if not (weights := _weights(now.design.settings)):
        st.caption("This way of choosing customers has no weights.")
        return

    def save(name: str, value: float) -> None:
        campaign.configure(weights=(_weights(campaign.settings) | {name: value}).values())

    informed = bool(now.state.earlier) or any(r.counts for r in now.rounds)
    idle = idle_weights(now.design.settings.strategy, informed, now.products > 0)
    limits: dict[str, Any] = {"min_value": 0.0, "max_value": max(1.0, *weights.values()), "step": 0.05}
    for column, (name, (label, meaning)) in zip(st.columns(3, gap="large"), CRITERIA.items(), strict=True):
        with column:
            hint = f"{meaning} This is the {name} weight."
            bound(st.slider, label, weights[name], partial(save, name), help=hint, **limits)
            if name in idle:
                st.caption(idle[name])


def _weights(settings: Settings) -> dict[str, float]:
    defaults = STRATEGIES[settings.strategy].weights
    return dict(zip(CRITERIA, map(float, settings.weights or defaults), strict=True)) if defaults else {}
