"""How the test is run: its hold-out, the way customers are chosen, and the settings that few need."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import streamlit as st

from dashboard.panels import weights
from dashboard.panels.device import training_place
from dashboard.widgets import controls, ui
from dashboard.wording.formats import percent
from engine.acquisition import AB_TEST, STRATEGIES
from engine.acquisition.rounds import audit_share_of
from engine.campaign import Campaign, Status
from engine.design.settings import Settings
from engine.models import MODELS
from engine.models.registry import Method

RECOMMENDED, PLAIN = "Recommended", "Plain A/B test"
PAPERS = {"UMGNet-AL": {"model": "umgnet", "strategy": "umgnet"}, "B-EMCMITE": {"model": "bart", "strategy": "emcm"}}
CAPTIONS = {
    RECOMMENDED: "Each round tests where the answer is least clear.",
    PLAIN: "One round, drawn evenly, with groups of equal size.",
    "UMGNet-AL": "A neural network that reads who bought what, with batches spread over all groups.",
    "B-EMCMITE": "Decision trees that test those whom the offer might help or harm. Slow.",
}


def approach(campaign: Campaign, now: Status) -> None:
    usual = Settings()
    recommended: dict[str, Any] = {"model": usual.model, "strategy": usual.strategy, "audit_share": None}
    if _follows(now, AB_TEST):
        recommended["rounds"] = min(usual.rounds, now.design.settings.budget // (len(now.design.offers) + 1))
    _presets(campaign, now, "How to choose customers", {RECOMMENDED: recommended, PLAIN: AB_TEST})


def holdout(campaign: Campaign, now: Status) -> None:
    """Everyone else makes a sound hold-out only if the manager can say yes to both questions."""
    if now.design.holdout == "everyone":
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown("Everyone else is the hold-out, so results must cover all customers.", width="content")
            if not now.tests:
                paired = partial(Campaign.configure, holdout="paired")
                controls.action(campaign, now, "Use a paired hold-out", paired)
    elif not now.tests:
        with st.expander("Recommended: learn more from the same offers, with everyone else as the hold-out"):
            st.markdown(
                "Your orders also show what all the others bought. Comparing with them costs nothing and narrows every "
                "range. The budget then counts offers sent, and each round waits for the one before it."
            )
            questions = (
                "Customers outside the test really get nothing: these offers reach them by no other route",
                "Results will come from a full export, with the orders of all customers",
            )
            answers = [st.checkbox(question, key=f"{question} {now.id}") for question in questions]
            sound = all(answers)
            everyone = partial(Campaign.configure, holdout="everyone")
            controls.action(campaign, now, "Make everyone else the hold-out", everyone, disabled=not sound)
            if not sound:
                st.caption("Unless both are true, keep the paired hold-out: as many customers as get each offer.")


def advanced(campaign: Campaign, now: Status) -> None:
    _earlier_campaigns(campaign, now)
    st.markdown("**Whom to favour**")
    weights.sliders(campaign, now)
    left, right = st.columns(2, gap="large")
    with left:
        _presets(campaign, now, "Published methods", PAPERS)
        methods: dict[str, Mapping[str, Method]] = {"model": MODELS, "strategy": STRATEGIES}
        for name, known in methods.items():
            labels = {key: method.label for key, method in known.items()}
            controls.setting(campaign, st.selectbox, name.title(), name, options=labels, format_func=labels.get)
    with right:
        own = audit_share_of(now.design.settings.changed(audit_share=None))
        hint = (
            "The part of each round that is drawn evenly. The strategy picks the rest, who then only teach the model."
        )
        stated = now.design.settings.audit_share
        controls.bound(
            st.number_input,
            "Audit share, %",
            None if stated is None else round(100.0 * stated, 10),
            lambda share: campaign.configure(audit_share=None if share is None else share / 100),
            placeholder="None: everyone tested counts" if own is None else f"The strategy's own: {percent(own)}",
            min_value=0.0,
            max_value=100.0,
            value=None,
            step=5.0,
            format="%0.10g",
            help=hint,
        )
        controls.setting(campaign, st.number_input, "Seed", "seed", min_value=0, help="Fixes every random choice.")
    st.caption(ui.text(training_place(campaign)))


def _earlier_campaigns(campaign: Campaign, now: Status) -> None:
    learnt = [one.campaign for one in now.state.earlier]
    others = [name for name, one in Campaign.all(ui.workspace()).items() if one.id != now.id and one.status().results]
    if options := list(dict.fromkeys([*learnt, *others])):
        hint = "Their results shape the first batch, for offers of the same name. Only this campaign's prove anything."
        label, save = "Learn from earlier campaigns", lambda names: campaign.configure(learn_from=names)
        controls.bound(st.multiselect, label, learnt, save, options=options, help=hint)


def _presets(campaign: Campaign, now: Status, label: str, presets: dict[str, dict[str, Any]]) -> None:
    chosen = next((name for name, settings in presets.items() if _follows(now, settings)), None)
    look: dict[str, Any] = {"options": list(presets), "captions": [CAPTIONS[name] for name in presets]}
    controls.bound(st.radio, label, chosen, lambda name: campaign.configure(**presets[name]), index=None, **look)


def _follows(now: Status, settings: dict[str, Any]) -> bool:
    return settings.items() <= (vars(now.design) | vars(now.design.settings)).items()
