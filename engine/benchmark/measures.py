"""How good a prediction is, and how many labels a method saves."""

import numpy as np
import pandas as pd

from engine.benchmark.dataset import Dataset
from engine.evaluation.metrics import qini_area, uplift_at

RANKING = ("up20", "up40", "qini", "matched")
PARTS = 10
FLAT = -0.05  # a log-log slope above this lowers the error by under 4% for twice the labels


def uses_log(data: Dataset, per_arm: bool) -> bool:
    """True effects go first, as MovieLens's arms are not random. The paper's `per_arm` cut needs the logged ones."""
    return data.arm is not None and (per_arm or data.effect is None)


def measure(data: Dataset, rows: np.ndarray, uplift: np.ndarray, per_arm: bool = False) -> dict[str, float]:
    """up20, up40, qini (x 1000), matched and pehe.

    With several offers `uplift` has a column for each. A customer is then ranked by their best forecast, and the
    effect measured is that of the offer which has it. `matched` is that effect over everyone.
    """
    forecasts = uplift.reshape(len(rows), data.offers)
    uplift, best = forecasts.max(1), forecasts.argmax(1)
    if uses_log(data, per_arm):
        assert data.arm is not None and data.chances is not None
        arm, chances = data.arm[rows], data.chances[rows]
        # Rows weigh one over their arm's chance, so those who got another offer than their best weigh nothing.
        offered = np.where(arm == best + 1, chances[np.arange(len(rows)), best], np.inf)
        trial = uplift, arm > 0, np.where(arm > 0, offered, chances.sum(1)), data.outcome(rows, arm)
        number = None if data.round is None else data.round[rows]
    else:
        assert data.effect is not None
        # A trial without noise that has every customer in both arms.
        treated, number = np.repeat([False, True], len(rows)), None
        trial = np.tile(uplift, 2), treated, np.full(len(treated), 0.5), treated * np.tile(data.effect[rows], 2)
    return {
        "up20": uplift_at(*trial, number, share=0.2, per_arm=per_arm),
        "up40": uplift_at(*trial, number, share=0.4, per_arm=per_arm),
        "qini": 1000 * qini_area(*trial, number),
        "matched": uplift_at(*trial, number, share=1) if data.offers > 1 else np.nan,
        "pehe": np.nan if data.effect is None else float(np.mean((uplift - data.effect[rows]) ** 2)),
    }


def measure_parts(data: Dataset, rows: np.ndarray, uplift: np.ndarray, per_arm: bool = False) -> pd.DataFrame:
    """The ranking measures on fixed parts of a trial's customers. Their spread gives its own sampling error."""
    part = rows % PARTS
    found = {k: measure(data, rows[part == k], uplift[part == k], per_arm) for k in np.unique(part)}
    return pd.DataFrame(found, index=RANKING, columns=range(PARTS), dtype=float).T


def effective_sample_size(method: pd.Series, reference: pd.Series, labels: int, first_wave: int = 0) -> float:
    """The labels `method` needs to reach the PEHE that `reference` has with `labels`, as a share of those.

    Each curve holds PEHE indexed by labels in all (repeats are fine) and is fitted log-log; a flat one gives NaN.
    `first_wave` labels are left out of both counts.
    """
    (slope, level), (reference_slope, reference_level) = _power_law(method), _power_law(reference)
    if not (slope < FLAT and reference_slope < FLAT):
        return np.nan
    needed = np.exp((reference_level + reference_slope * np.log(labels) - level) / slope)
    return float(max(0, needed - first_wave) / (labels - first_wave))


def _power_law(curve: pd.Series) -> np.ndarray:
    curve = curve[curve > 0]
    if curve.index.nunique() < 2:
        return np.full(2, np.nan)
    return np.polyfit(np.log(curve.index.to_numpy(float)), np.log(curve.to_numpy(float)), 1)
