"""Methods side by side. Rows come from the leaderboard, with a `method` name, `text` and its `decimals`."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go

from dashboard.charts.style import MEASURED, NEUTRAL, figure, label

# Apart from the offer's and the hold-out's colours. Each line has its own marker too, for colour blindness.
LINES = {"circle": MEASURED, "square": "#cc79a7", "diamond": NEUTRAL, "triangle-up": "#a6761d", "x": "#56b4e9"}


def leaderboard(rows: pd.DataFrame, measure: str, percent: bool) -> go.Figure:
    chart, methods = figure(measure, "", 120 + 28 * len(rows)), rows["method"].map(label)
    chart.add_scatter(
        x=rows["value"],
        y=methods,
        error_x=_whiskers(rows),
        mode="markers",
        marker={"color": MEASURED, "size": 11},
        name="Measured here",
        hovertext=rows["text"],
        hoverinfo="text+y",
    )
    if rows["published"].notna().any():
        marker = {"color": NEUTRAL, "size": 12, "symbol": "diamond-open", "line": {"width": 2}}
        chart.add_scatter(x=rows["published"], y=methods, mode="markers", marker=marker, name="Published")
    if percent:
        chart.add_vline(1, line={"color": NEUTRAL, "dash": "dot"})
    chart.update_xaxes(tickformat=_ticks(rows, percent), showgrid=True)
    return chart.update_yaxes(type="category", range=[len(rows) - 0.5, -0.5])


def learning_curves(rows: pd.DataFrame, best_first: Sequence[str], measure: str, percent: bool) -> go.Figure:
    """The best few methods only: more lines cannot be told apart."""
    title = "Customers tested" + (f" (the {len(LINES)} best methods)" if len(best_first) > len(LINES) else "")
    chart = figure(title, measure)
    for method, (symbol, colour) in zip(best_first, LINES.items(), strict=False):
        curve = rows[rows["method"] == method].sort_values("labels")
        chart.add_scatter(
            x=curve["labels"],
            y=curve["value"],
            error_y=_whiskers(curve),
            mode="lines+markers",
            marker={"color": colour, "symbol": symbol, "size": 9},
            name=label(method),
            hovertext=curve["text"],
            hoverinfo="text+name",
        )
    chart.update_layout(showlegend=True).update_xaxes(tickformat=",.0f")
    return chart.update_yaxes(tickformat=_ticks(rows, percent))


def _whiskers(rows: pd.DataFrame) -> dict[str, object]:
    return {"array": rows["high"] - rows["value"], "arrayminus": rows["value"] - rows["low"], "thickness": 1.2}


def _ticks(rows: pd.DataFrame, percent: bool) -> str:
    return ".0%" if percent else f",.{rows['decimals'].max()}f"
