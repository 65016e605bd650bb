"""What each method earns on each market."""

import pandas as pd
import plotly.graph_objects as go

from dashboard.charts.style import HOLDOUT, MEASURED, NEUTRAL, faint, figure
from dashboard.wording.money import LABELS, PLACES
from engine.benchmark.money.methods import OURS, QUARTER, REVEALED
from engine.benchmark.money.summary import BEST_PEER

COLOURS = {OURS: MEASURED, QUARTER: faint(MEASURED, 0.45), BEST_PEER: HOLDOUT, REVEALED: faint(NEUTRAL, 0.45)}


def profit_shares(shares: pd.DataFrame) -> go.Figure:
    markets = [name for name in PLACES if name in set(shares["market"])]
    chart = figure("Share of the best possible profit", "", height=130 + 64 * len(markets))
    for model, colour in COLOURS.items():
        own = shares[shares["model"] == model]
        bars = {"x": own["share"], "y": own["market"].map(PLACES), "error_x": {"array": own["error"], "width": 0}}
        chart.add_bar(**bars, name=LABELS[model], orientation="h", marker_color=colour)
    chart.update_yaxes(categoryarray=[PLACES[name] for name in markets], autorange="reversed", showgrid=False)
    return chart.update_xaxes(tickformat=".0%", hoverformat=".0%", showgrid=True)
