"""What each method earns on each market."""

import pandas as pd
import plotly.graph_objects as go

from dashboard.charts.style import MEASURED, NEUTRAL, faint, figure, wrapped
from dashboard.wording.money import LABELS, PLACES
from engine.benchmark.money.methods import OURS, QUARTER, REVEALED
from engine.benchmark.money.summary import BEST_PEER

COLOURS = {OURS: MEASURED, QUARTER: faint(MEASURED, 0.45), BEST_PEER: NEUTRAL, REVEALED: faint(NEUTRAL)}


def profit_shares(shares: pd.DataFrame) -> go.Figure:
    markets = {name: wrapped(label, 22) for name, label in PLACES.items() if name in set(shares["market"])}
    chart = figure("Share of the best profit", "", height=130 + 64 * len(markets))
    for model, colour in COLOURS.items():
        own = shares[shares["model"] == model]
        bars = {"x": own["share"], "y": own["market"].map(markets), "error_x": {"array": own["error"], "width": 0}}
        chart.add_bar(**bars, name=LABELS[model], orientation="h", marker_color=colour)
    chart.update_yaxes(categoryarray=list(markets.values()), autorange="reversed", showgrid=False)
    return chart.update_xaxes(tickformat=".0%", hoverformat=".0%", showgrid=True)
