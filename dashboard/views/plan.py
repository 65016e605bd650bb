"""The budget, the rounds, and how customers are chosen."""

import streamlit as st

from dashboard.panels import power
from dashboard.widgets import controls, ui, work
from dashboard.wording.formats import count, percent
from engine.acquisition import STRATEGIES
from engine.design.settings import MAX_ROUNDS
from engine.models import MODELS

APPROACHES = {
    "Recommended": ("bayes", "optimal", "Picks the batch that teaches the most. Quick, and needs no tuning."),
    "UMGNet-AL": (
        "umgnet",
        "umgnet",
        "A neural network that reads who bought what, with batches spread over all groups.",
    ),
    "B-EMCMITE": ("bart", "emcm", "Decision trees that test those whom the offer might help or harm. Slow."),
}

st.title("Plan")
campaign = ui.campaign()
now, settings = campaign.status(), campaign.settings

summary = (
    f"Test **{count(settings.budget)}** of your {count(now.customers, 'customer')} "
    f"({percent(settings.budget / now.customers)}) in **{count(settings.rounds, 'round')}**."
)
if now.results == now.customers:
    st.markdown("Every customer already has a result. To test more, add customers on the Data page.")
    ui.next_step("results", "See the results")
elif now.next_size:
    st.markdown(f"{summary} The next batch has {count(now.next_size, 'customer')}; about half get the offer.")
    ui.next_step("batch", "See the next batch")
else:
    st.markdown(f"{summary} The plan is used up: raise both numbers to test more.")
    ui.next_step("results", "See the results")

left, right = st.columns(2, gap="large")
with left:
    hint = "Everyone in the test: those who get the offer and the hold-out who do not."
    controls.setting(
        campaign, st.number_input, "Budget (customers to test)", "budget", min_value=2, step=100, help=hint
    )
    hint = "Each round learns from those before it, but takes its own wait for results."
    controls.setting(campaign, st.number_input, "Rounds", "rounds", min_value=1, max_value=MAX_ROUNDS, help=hint)
with right:
    controls.bound(
        st.radio,
        "How to choose customers",
        next((name for name, pair in APPROACHES.items() if pair[:2] == (settings.model, settings.strategy)), None),
        lambda name: campaign.configure(model=APPROACHES[name][0], strategy=APPROACHES[name][1]),
        options=list(APPROACHES),
        captions=[caption for _, _, caption in APPROACHES.values()],
    )

power.show(campaign)

st.subheader("Whom to favour")
st.caption("How much each quality counts when the model chooses a batch. The defaults suit most tests.")
controls.weight_sliders(campaign)

with st.expander("Advanced"):
    left, right = st.columns(2, gap="large")
    with left:
        controls.setting(
            campaign, st.selectbox, "Model", "model", options=MODELS, format_func=lambda m: MODELS[m].label
        )
        named = {"options": STRATEGIES, "format_func": lambda name: STRATEGIES[name].label}
        controls.setting(campaign, st.selectbox, "Strategy", "strategy", **named)
    with right:
        hint = "The part of each round drawn at random. It is what lets the results speak for all your customers."
        limits: dict = {"min_value": 0.0, "max_value": 1.0, "step": 0.05, "format": "percent"}
        controls.bound(
            st.slider,
            "Audit share",
            1.0 if settings.audit_share is None else settings.audit_share,
            lambda share: campaign.configure(audit_share=share),
            help=hint,
            **limits,
        )
        controls.setting(campaign, st.number_input, "Seed", "seed", min_value=0, help="Fixes every random choice.")

device = "CPU"
if MODELS[settings.model].target.startswith("engine.models.neural"):
    device = work.result(campaign, "device", "Looking for a GPU", "engine.work.worker:device")
st.caption(f"The model trains on the {ui.text(device)}.")
