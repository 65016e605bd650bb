"""Where a batch lies in the audience."""

import pandas as pd
import plotly.graph_objects as go

from dashboard.charts.style import FORECAST, HOLDOUT, MEASURED, NEUTRAL, OFFER, faint, figure


def audience_map(points: pd.DataFrame) -> go.Figure:
    chart = figure("Main way customers differ", "Second way they differ", height=380)
    looks = {
        "audience": ("All customers", {"color": faint(NEUTRAL, 0.22), "size": 12}),
        "offer": ("Offer", {"color": faint(OFFER, 0.85), "size": 5}),
        "hold-out": ("Hold-out", {"color": faint(HOLDOUT, 0.85), "size": 5, "symbol": "diamond"}),
    }
    for group, (name, marker) in looks.items():
        shown = points[points["group"] == group]
        chart.add_scatter(x=shown["x"], y=shown["y"], name=name, mode="markers", marker=marker, hoverinfo="skip")
    chart.update_xaxes(showticklabels=False, showgrid=False, zeroline=False)
    return chart.update_yaxes(showticklabels=False, showgrid=False, zeroline=False)


def coverage(clusters: pd.DataFrame) -> go.Figure:
    chart = figure("Groups of similar customers, largest first", "Share of customers", height=380)
    shares = clusters[["audience", "batch", "so_far"]] / clusters[["audience", "batch", "so_far"]].sum()
    names = (clusters["cluster"] + 1).astype(str)
    chart.add_bar(x=names, y=shares["audience"], name="All customers", marker_color=faint(NEUTRAL, 0.45))
    chart.add_scatter(x=names, y=shares["batch"], name="This batch", mode="markers", marker_color=MEASURED)
    marker = {"symbol": "line-ew", "size": 8, "line": {"color": FORECAST, "width": 2}}
    if not clusters["so_far"].equals(clusters["batch"]):
        chart.add_scatter(x=names, y=shares["so_far"], name="So far", mode="markers", marker=marker)
    chart.update_layout(hovermode="x unified").update_xaxes(type="category", showticklabels=False)
    return chart.update_yaxes(tickformat=".1~%", rangemode="tozero")


def arm_balance(clusters: pd.DataFrame) -> go.Figure:
    chart = figure("Groups of similar customers, largest first", "Customers in this batch", height=380)
    names = (clusters["cluster"] + 1).astype(str)
    chart.add_bar(x=names, y=clusters["treated"], name="Offer", marker_color=OFFER)
    chart.add_bar(x=names, y=clusters["batch"] - clusters["treated"], name="Hold-out", marker_color=HOLDOUT)
    return chart.update_layout(hovermode="x unified").update_xaxes(type="category", showticklabels=False)
