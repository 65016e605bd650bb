"""The README's learning curves."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dashboard.charts.style import HOLDOUT, NEUTRAL, OFFER
from engine.benchmark.summary import interval

INK = "#30363d"


def draw_curves(panels: dict[str, dict[str, pd.DataFrame]], path: Path) -> None:
    """For each panel, ours and then two peers. Errors are relative to the first peer's at the full budget."""
    figure = Figure(figsize=(10, 4.2), dpi=140, layout="constrained")
    for axes, (title, methods) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        logs = {
            name: np.log(frame["pehe"]).groupby([frame["seed"].to_numpy(), frame.index]).mean().unstack()
            for name, frame in methods.items()
        }
        reference = list(logs.values())[1].iloc[:, -1]
        for (name, table), colour, marker in zip(logs.items(), (OFFER, NEUTRAL, HOLDOUT), "os^", strict=True):
            value, low, high = np.exp([interval((table[labels] - reference).to_numpy()) for labels in table]).T
            axes.fill_between(table.columns, low, high, color=colour, alpha=0.15, linewidth=0)
            axes.plot(table.columns, value, color=colour, marker=marker, linewidth=2.2, label=name)
        axes.axhline(1, color=NEUTRAL, linewidth=1, linestyle=":")
        axes.set(xscale="log", yscale="log", xlabel="Customers tested", ylabel="Error in each customer's effect")
        budgets = list(logs.values())[0].columns
        axes.set_xticks(budgets, map(str, budgets))
        ticks = [
            tick for tick in (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10) if axes.get_ylim()[0] <= tick <= axes.get_ylim()[1]
        ]
        axes.set_yticks(ticks, [f"{tick:g}×" for tick in ticks])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_title(title, loc="left", color=INK, fontweight="bold")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=3, frameon=False)
    note = "Mean squared error, as a multiple of BART's at the largest test (dotted). Lower is better. Bands: 95%."
    figure.supxlabel(note, color=INK, fontsize=9)
    figure.savefig(path)
