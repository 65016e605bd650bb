"""Each tested customer's own noisy, unbiased reading of the effect (augmented inverse probability weighting)."""

from typing import Any

import numpy as np
import pandas as pd

from engine.evaluation.metrics import inverse_probability
from engine.models.base import Labels

TRUST = 1.5  # the most that a model's prediction may be scaled up


def comparable(cell: np.ndarray, treated: np.ndarray) -> np.ndarray:
    """The rows whose cell holds both arms."""
    return np.isin(cell, cell[treated]) & np.isin(cell, cell[~treated])


def signals(
    labels: Labels, weight: np.ndarray, cell: np.ndarray, baseline: np.ndarray, uplift: np.ndarray
) -> pd.DataFrame:
    """Columns whose weighted mean over any group is its `effect`, its outcome if `offered`, and its share of `buyers`.

    Arms are compared within each `cell`, which must hold both. `baseline` and `uplift` come from models that never
    saw the row. They only remove noise, and count as far as they prove right, so a poor model does no harm.
    """
    cell = np.unique(cell, return_inverse=True)[1]
    treated, outcome = labels.treated, labels.outcome.astype(float)
    inverse, side = inverse_probability(treated, labels.probability), 2 * cell + treated
    lever = inverse * np.bincount(cell, weight)[cell] / np.bincount(side, weight * inverse)[side]
    mass, sign = weight * lever, np.where(treated, 0.5, -0.5)

    def cell_mean(values: np.ndarray, mass: np.ndarray = mass) -> np.ndarray:
        return (np.bincount(cell, mass * values) / np.bincount(cell, mass))[cell]

    columns = [baseline + uplift / 2, sign * uplift, sign, outcome]
    scaled = np.column_stack([(column - cell_mean(column)) * np.sqrt(mass) for column in columns])
    level, spread = np.linalg.lstsq(scaled[:, :3], scaled[:, 3], rcond=1e-7)[0][:2].clip(0, TRUST)
    rest = outcome - level * columns[0] - spread * columns[1]
    rest -= cell_mean(rest)
    common = 4 * np.average(sign * rest, weights=mass)
    residual, effect = rest - common * sign, common + spread * uplift

    bought = (outcome > 0).astype(float)
    buyers = cell_mean(bought, mass * treated)
    return pd.DataFrame(
        {
            "effect": effect + 2 * sign * lever * residual,
            "offered": outcome - residual + ~treated * effect + treated * lever * residual,
            "buyers": buyers + treated * lever * (bought - buyers),
            "inverse": lever,
            "residual": residual,
        }
    )


def read_sample(labels: Labels, weight: np.ndarray, scored: pd.DataFrame, instability: float) -> dict[str, Any]:
    """The fields of a `Sample`. `scored` holds each label's unseen `baseline` and `uplift`, `start` and `end`."""
    rows = pd.DataFrame({"row": labels.rows, "treated": labels.treated, "weight": weight})
    if not len(labels):
        empty = dict.fromkeys(("start", "end", "effect", "offered", "buyers", "inverse"), 0.0)
        return {
            "rows": rows.assign(**empty),
            "residual_variance": 0.0,
            "kurtosis": 3.0,
            "fitted": 0,
            "instability": 0.0,
        }
    read = signals(labels, weight, labels.round, scored["baseline"].to_numpy(), scored["uplift"].to_numpy())
    residual = read.pop("residual").to_numpy()
    noise = float(np.average(residual**2, weights=weight))
    tails = float(np.average(residual**4, weights=weight) / noise**2) if noise > 1e-20 else len(labels)
    if labels.binary:
        noise = max(noise, 2 / (len(labels) + 8))  # no order so far does not mean that none can come
    rows = rows.assign(start=scored["start"].to_numpy(), end=scored["end"].to_numpy()).join(read)
    return {
        "rows": rows,
        "residual_variance": noise,
        "kurtosis": tails,
        "fitted": len(set(labels.round)) + 2,
        "instability": instability,
    }
