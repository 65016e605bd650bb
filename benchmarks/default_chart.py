"""The default's learning curves."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dashboard.charts.style import NEUTRAL, OFFER
from engine.benchmark.summary import interval

INK = "#30363d"
TICKS = 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10


def draw_curves(panels: dict[str, pd.DataFrame], path: Path) -> None:
    """Each frame is indexed by the budget, and has a `seed` and an error `relative` to the best peer's."""
    figure = Figure(figsize=(10, 4.2), dpi=140, layout="constrained")
    for axes, (title, frame) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        logs = np.log(frame["relative"]).groupby([frame["seed"].to_numpy(), frame.index]).mean().unstack()
        value, low, high = np.exp([interval(logs[budget].to_numpy()) for budget in logs]).T
        axes.fill_between(logs.columns, low, high, color=OFFER, alpha=0.15, linewidth=0)
        axes.plot(logs.columns, value, color=OFFER, marker="o", linewidth=2.2, label="Liftplan's default")
        axes.axhline(1, color=NEUTRAL, linestyle=":", label="The best peer for each world, at the largest test")
        axes.set(xscale="log", yscale="log", xlabel="Customers tested", ylabel="Error in each customer's effect")
        axes.set_xticks(logs.columns, map(str, logs.columns))
        ticks = [tick for tick in TICKS if axes.get_ylim()[0] <= tick <= axes.get_ylim()[1]]
        axes.set_yticks(ticks, [f"{tick:g}×" for tick in ticks])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(title, loc="left", color=INK, fontweight="bold")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False)
    figure.supxlabel(
        "Mean squared error, as a multiple of the peer's. Lower is better. Bands: 95%.", color=INK, fontsize=9
    )
    figure.savefig(path)
