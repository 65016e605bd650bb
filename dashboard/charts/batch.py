"""Where a batch lies in the audience."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go

from dashboard.charts.style import HOLDOUT, MEASURED, NEUTRAL, OFFER, faint, figure, wrapped

LINE = 44  # characters of an axis title or a tooltip that fit on a phone


def audience_map(points: pd.DataFrame, axes: Sequence[str], about: Mapping[int, str], picked: int | None) -> go.Figure:
    """`axes` name what rises along each. `about` describes each cluster, and the `picked` one is ringed."""
    across, up = (wrapped(f"{name} →", LINE) for name in axes)
    chart = figure(across, up, height=420)
    looks = {
        "audience": ("All customers", {"color": faint(NEUTRAL, 0.22), "size": 12}),
        "offer": ("Offer", {"color": faint(OFFER, 0.85), "size": 5}),
        "hold-out": ("Hold-out", {"color": faint(HOLDOUT, 0.85), "size": 5, "symbol": "diamond"}),
    }
    layers = [(points[points["group"] == group], *look) for group, look in looks.items()]
    ring = {"color": MEASURED, "size": 13, "symbol": "circle-open", "line": {"width": 2}}
    words = {cluster: wrapped(text, LINE) for cluster, text in about.items()}
    for shown, name, marker in [*layers, (points[points["cluster"] == picked], "Chosen group", ring)]:
        if len(shown):
            hover = {"text": shown["cluster"].map(words), "hoverinfo": "text"}
            chart.add_scatter(x=shown["x"], y=shown["y"], name=name, mode="markers", marker=marker, **hover)
    chart.update_xaxes(showticklabels=False, showgrid=False, zeroline=False)
    return chart.update_yaxes(showticklabels=False, showgrid=False, zeroline=False)
