"""Charts of what the offers do. What was measured is solid, with a band; what a model forecasts is dashed or hollow."""

import pandas as pd
import plotly.graph_objects as go

from dashboard.charts.style import FORECAST, HOLDOUT, MEASURED, NEUTRAL, OFFER, faint, figure, label
from dashboard.wording.formats import sentence
from dashboard.wording.terms import Terms

TARGETED = "Share of customers targeted, best first"


def group_bars(lifts: pd.DataFrame, terms: Terms) -> go.Figure:
    """The outcome if nobody got an offer, and if everyone got each, with the range of its lift."""
    lifts, scale = lifts.dropna(subset="value"), 100 if terms.binary else 1
    without, names = lifts["baseline"].mean(), [label(name) for name in lifts["offer"]]
    chart = figure("", _title(f"{terms.noun} per {'100 customers' if terms.binary else 'customer'}", terms), 260)
    error = {"array": scale * (lifts["high"] - lifts["value"]), "arrayminus": scale * (lifts["value"] - lifts["low"])}
    chart.add_bar(x=[0], y=[scale * without], marker_color=HOLDOUT)
    places = list(range(1, len(names) + 1))
    chart.add_bar(
        x=places, y=scale * (without + lifts["value"]), error_y=error | {"color": NEUTRAL}, marker_color=OFFER
    )
    chart.update_traces(hovertemplate="%{y:,.2f}<extra></extra>").update_layout(showlegend=False, barmode="overlay")
    return chart.update_xaxes(tickvals=[0, *places], ticktext=["Hold-out", *names])


def uplift_curve(curve: pd.DataFrame, terms: Terms) -> go.Figure:
    # Any narrower than 5%, and the band would dwarf the rest.
    curve, unit = _as_lift(curve[curve["share"] >= 0.05], terms)
    return line(banded(curve, unit, ",.2f"), curve["share"], curve["forecast"], "Model's forecast", FORECAST, "dash")


def qini_curve(qini: pd.DataFrame, terms: Terms) -> go.Figure:
    chart = banded(qini, _title(f"{terms.extra} in all", terms), ",.0f")
    line(chart, qini["share"], qini["forecast"], "Model's forecast", FORECAST, "dash")
    return line(chart, qini["share"], qini["random"], "Picking at random", NEUTRAL, "dot")


def decile_bars(deciles: pd.DataFrame, terms: Terms) -> go.Figure:
    deciles, unit = _as_lift(deciles, terms)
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


def _as_lift(frame: pd.DataFrame, terms: Terms) -> tuple[pd.DataFrame, str]:
    """The effects in the unit that lifts are written in, and that unit."""
    scaled = {name: frame[name] * (100 if terms.binary else 1) for name in ("value", "low", "high", "forecast")}
    return frame.assign(**scaled), _title(terms.unit, terms)


def _title(text: str, terms: Terms) -> str:
    return label(sentence(terms.in_currency(text) if terms.kind == "money" else text))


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
