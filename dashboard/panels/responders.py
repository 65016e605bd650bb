"""Who responds to an offer: its segments, and how well its ranking holds up."""

from dataclasses import replace
from typing import Any

import streamlit as st

from dashboard.charts import evaluation as charts
from dashboard.widgets import ui
from dashboard.wording import answers
from dashboard.wording.terms import Terms
from engine.campaign import Status
from engine.evaluation.result import Evaluation


def segments(now: Status, evaluation: Evaluation) -> Evaluation | None:
    """Gives the evaluation of the offer that is shown, if it can be measured."""
    names = [offer.name for offer, effect in zip(now.design.offers, evaluation.effects, strict=True) if effect.known]
    if not names:
        return None
    st.subheader("Who responds")
    offer = evaluation.offer if evaluation.offer in names else names[0]
    if len(now.design.offers) > 1:
        key = f"responders {now.id} {names}"
        look: dict[str, Any] = {"required": True, "format_func": ui.text, "label_visibility": "collapsed"}
        offer = st.segmented_control("Offer", names, default=offer, key=key, **look)
    evaluation = evaluation if offer == evaluation.offer else replace(evaluation, named=offer)
    st.markdown(answers.who_responds(evaluation))
    if len(evaluation.segments) > 1:
        ui.table(answers.segments(evaluation))
        unit = ui.text(Terms(now.design).unit)
        st.caption(f"In {unit}. The groups were found on earlier results, and are measured on later ones.")
    if not evaluation.drivers.empty and (box := ui.on_demand("What drives the ranking")).open:
        with box:
            st.caption(answers.DRIVERS)
            for kind in evaluation.drivers["kind"].unique():
                ui.table(answers.drivers(evaluation, kind))
    return evaluation


def ranking(now: Status, evaluation: Evaluation) -> None:
    terms = Terms(now.design)
    st.subheader("How well the ranking works")
    ui.cards(*answers.headline_figures(evaluation))
    st.caption(f"In {ui.text(terms.unit)}, with 95% ranges. {answers.GAIN}")
    top, qini, tenths, rounds = st.tabs(["Lift in the top share", "Total gain (Qini)", "By tenth", "By round"])
    with top:
        ui.chart(charts.uplift_curve(evaluation.curve, terms), "The offer's lift in each top share of the ranking")
    with qini:
        ui.chart(charts.qini_curve(evaluation.qini, terms), "The total gain from targeting each top share")
    with tenths:
        ui.chart(charts.decile_bars(evaluation.deciles, terms), "The offer's lift in each tenth of the ranking")
    with rounds:
        st.caption("The model's own forecasts. It has settled when its top 20% stops changing.")
        ui.table(answers.history(now, evaluation))
    st.caption(answers.UNSEEN)
