"""The colours and layout that all charts share. The colours hold on light and dark pages, and for colour blindness."""

from html import escape
from textwrap import wrap

import plotly.graph_objects as go

OFFER = "#2b7fd4"
HOLDOUT = "#e08a00"
MEASURED = "#0f8b7d"  # drawn solid
FORECAST = "#8465c9"  # drawn dashed or hollow, so that it never passes for a measurement
NEUTRAL = "#8b96a3"


def faint(colour: str, opacity: float = 0.22) -> str:
    red, green, blue = (int(colour[start : start + 2], 16) for start in (1, 3, 5))
    return f"rgba({red}, {green}, {blue}, {opacity})"


def label(text: object) -> str:
    """Users' text for a chart, where Plotly would otherwise render tags and links."""
    return escape(str(text), quote=False)


def wrapped(text: str, width: int) -> str:
    """The same, in lines of at most `width` characters."""
    return "<br>".join(map(label, wrap(text, width)))


def figure(x_title: str, y_title: str, height: int = 340) -> go.Figure:
    return go.Figure(
        layout={
            "height": height,
            "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
            "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
            "xaxis": {"title": x_title, "automargin": True},
            "yaxis": {"title": y_title, "automargin": True, "tickformat": ",~r"},
        }
    )
