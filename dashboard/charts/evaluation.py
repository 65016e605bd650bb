"""Curves of effect and profit. What was measured is solid, with a band; what a model forecasts is dashed or hollow."""

import pandas as pd
import plotly.graph_objects as go

from dashboard.charts.style import FORECAST, MEASURED, NEUTRAL, faint, figure
from dashboard.wording import formats

TARGETED = "Share of customers targeted, best first"


def uplift_curve(curve: pd.DataFrame, noun: str) -> go.Figure:
    """`noun` is what the outcome counts: buyers, orders or revenue."""
    # Any narrower than 5%, and the band would dwarf the rest.
    curve, unit = _as_lift(curve[curve["share"] >= 0.05], noun)
    return line(banded(curve, unit, ",.2f"), curve["share"], curve["forecast"], "Model's forecast", FORECAST, "dash")


def qini_curve(qini: pd.DataFrame, noun: str) -> go.Figure:
    chart = banded(qini, f"Extra {noun} in all", ",.0f")
    line(chart, qini["share"], qini["forecast"], "Model's forecast", FORECAST, "dash")
    return line(chart, qini["share"], qini["random"], "Picking at random", NEUTRAL, "dot")


def decile_bars(deciles: pd.DataFrame, noun: str) -> go.Figure:
    deciles, unit = _as_lift(deciles, noun)
    chart = figure("Tenth of the ranking (1 is the top)", unit)
    error = {"array": deciles["high"] - deciles["value"], "color": NEUTRAL, "thickness": 1.5}
    chart.add_bar(
        x=deciles["decile"], y=deciles["value"], error_y=error, marker_color=faint(MEASURED, 0.55), name="Measured"
    )
    hollow = {"color": FORECAST, "symbol": "diamond-open", "size": 11, "line": {"width": 2}}
    chart.add_scatter(
        x=deciles["decile"], y=deciles["forecast"], mode="markers", marker=hollow, name="Model's forecast"
    )
    return chart.update_xaxes(dtick=1).update_yaxes(hoverformat=",.2f")


def _as_lift(frame: pd.DataFrame, noun: str) -> tuple[pd.DataFrame, str]:
    """The effects in the unit that lifts are written in, and that unit."""
    binary = noun == "buyers"
    scaled = {name: frame[name] * (100 if binary else 1) for name in ("value", "low", "high", "forecast")}
    return frame.assign(**scaled), formats.lift_unit(binary, noun).capitalize()


def banded(curve: pd.DataFrame, title: str, digits: str) -> go.Figure:
    curve, chart = curve.dropna(subset="value"), figure(TARGETED, title)
    chart.add_scatter(
        x=[*curve["share"], *curve["share"][::-1]],
        y=[*curve["high"], *curve["low"][::-1]],
        mode="none",
        fill="toself",
        fillcolor=faint(MEASURED),
        hoverinfo="skip",
        name="95% range",
    )
    line(chart, curve["share"], curve["value"], "Measured", MEASURED, "solid")
    chart.update_xaxes(tickformat=".0%", range=[0, 1.015]).update_yaxes(hoverformat=digits, rangemode="tozero")
    return chart.update_yaxes(zerolinecolor=NEUTRAL).update_layout(hovermode="x unified", legend_traceorder="normal")


def line(chart: go.Figure, x: object, y: object, name: str, colour: str, dash: str) -> go.Figure:
    return chart.add_scatter(x=x, y=y, mode="lines", name=name, line={"color": colour, "dash": dash})
