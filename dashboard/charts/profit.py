"""What a list earns as it grows."""

import plotly.graph_objects as go

from dashboard.charts.evaluation import banded, line
from dashboard.charts.style import MEASURED, NEUTRAL, label
from dashboard.wording.terms import Terms
from engine.evaluation.recommendation import Recommendation


def profit_curve(best: Recommendation, terms: Terms, chosen: float | None = None) -> go.Figure:
    title = terms.in_currency(terms.profit_name) if terms.priced else terms.profit_name
    curve, chart = best.curve, banded(best.curve, label(title), ",.0f")
    span = curve.dropna()[["low", "high"]].agg(["min", "max"]).to_numpy().diagonal()
    if not curve["affordable"].all():
        reach = max(curve.loc[curve["affordable"], "share"].max(), best.course.share)
        line(chart, [reach] * 2, span, "Spending cap", NEUTRAL, "dashdot")
    if chosen is not None:
        line(chart, [chosen] * 2, span, "Your cut-off", NEUTRAL, "dot")
    marker = {"color": MEASURED, "size": 13, "line": {"color": "white", "width": 2}}
    return chart.add_scatter(
        x=[best.course.share], y=[best.profit.value], mode="markers", marker=marker, name="Recommended"
    )
