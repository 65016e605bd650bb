"""Curves of effect and profit. What was measured is solid, with a band; what a model forecasts is dashed or hollow."""

import pandas as pd
import plotly.graph_objects as go

from dashboard import formats
from dashboard.charts.style import FORECAST, MEASURED, NEUTRAL, faint, figure

TARGETED = "Share of customers targeted, best first"


def uplift_curve(curve: pd.DataFrame, binary: bool) -> go.Figure:
    curve = _per_hundred(curve[curve["share"] >= 0.05], binary)  # any narrower, and the band would dwarf the rest
    chart = _banded(curve, formats.lift_unit(binary).capitalize(), ",.2f")
    return _line(chart, curve["share"], curve["forecast"], "Model's forecast", FORECAST, "dash")


def qini_curve(qini: pd.DataFrame, binary: bool) -> go.Figure:
    chart = _banded(qini, "Extra buyers in all" if binary else "Extra in all", ",.0f")
    _line(chart, qini["share"], qini["forecast"], "Model's forecast", FORECAST, "dash")
    return _line(chart, qini["share"], qini["random"], "Picking at random", NEUTRAL, "dot")


def profit_curve(curve: pd.DataFrame, title: str, best: float, fair: float, chosen: float | None = None) -> go.Figure:
    """`fair` is the profit quoted at the `best` cut-off, which need not lie on the curve."""
    chart = _banded(curve, title, ",.0f")
    span = curve.dropna()[["low", "high"]].agg(["min", "max"]).to_numpy().diagonal()
    if not curve["affordable"].all():
        _line(chart, [curve.loc[curve["affordable"], "share"].max()] * 2, span, "Spending cap", NEUTRAL, "dashdot")
    if chosen is not None and abs(chosen - best) > 0.005:
        _line(chart, [chosen] * 2, span, "Your cut-off", NEUTRAL, "dot")
    marker = {"color": MEASURED, "size": 13, "line": {"color": "white", "width": 2}}
    return chart.add_scatter(x=[best], y=[fair], mode="markers", marker=marker, name="Best cut-off")


def decile_bars(deciles: pd.DataFrame, binary: bool) -> go.Figure:
    deciles = _per_hundred(deciles, binary)
    chart = figure("Tenth of the ranking (1 is the top)", formats.lift_unit(binary).capitalize())
    error = {"array": deciles["high"] - deciles["value"], "color": NEUTRAL, "thickness": 1.5}
    chart.add_bar(x=deciles["decile"], y=deciles["value"], error_y=error, marker_color=MEASURED, name="Measured")
    hollow = {"color": FORECAST, "symbol": "diamond-open", "size": 11, "line": {"width": 2}}
    chart.add_scatter(
        x=deciles["decile"], y=deciles["forecast"], mode="markers", marker=hollow, name="Model's forecast"
    )
    return chart.update_xaxes(dtick=1).update_yaxes(hoverformat=",.2f")


def _per_hundred(frame: pd.DataFrame, binary: bool) -> pd.DataFrame:
    return frame.assign(**{name: frame[name] * (100 if binary else 1) for name in ("value", "low", "high", "forecast")})


def _banded(curve: pd.DataFrame, title: str, digits: str) -> go.Figure:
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
    _line(chart, curve["share"], curve["value"], "Measured", MEASURED, "solid")
    chart.update_xaxes(tickformat=".0%", range=[0, 1.015]).update_yaxes(hoverformat=digits, rangemode="tozero")
    return chart.update_yaxes(zerolinecolor=NEUTRAL).update_layout(hovermode="x unified", legend_traceorder="normal")


def _line(chart: go.Figure, x: object, y: object, name: str, colour: str, dash: str) -> go.Figure:
    return chart.add_scatter(x=x, y=y, mode="lines", name=name, line={"color": colour, "dash": dash})
