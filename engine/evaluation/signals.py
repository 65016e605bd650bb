"""Each tested customer's own noisy, unbiased reading of an offer's effect (augmented inverse probability weighting).

With predictions m1 and m0 of the outcome y with and without the offer, and r the signed inverse chance of the row's arm
(1 / p for this offer, -1 / p for the hold-out, 0 for another offer):

    effect  = m1 - m0 + r (y - m of the row's arm)
    offered = m1 + max(r, 0) (y - m1)

Arms are compared within cells, usually rounds: r is normalised in each, and each has an intercept of its own.
"""

from typing import Any, NamedTuple

import numpy as np

from engine.models.base import Labels

LARGEST_SLOPE = 1.5  # the most that a model's prediction may be scaled up
PSEUDO_ROWS = 4  # as in Agresti and Coull's interval: with no order among n, the rate may still be 1 / (n + 4)
NO_VARIANCE = 1e-20


class Signals(NamedTuple):
    effect: np.ndarray
    offered: np.ndarray  # the outcome with the offer
    residual: np.ndarray  # of the outcome about its prediction; zero for a row in neither arm


class Comparison:
    """One offer (0 for the first) against the hold-out. Rows whose outcome is not `known` are in neither arm."""

    def __init__(
        self, labels: Labels, offer: int, weight: np.ndarray, cell: np.ndarray, known: np.ndarray | bool = True
    ) -> None:
        self.labels, self.weight, self.cell = labels, weight, np.unique(cell, return_inverse=True)[1]
        self.inverse = self._signed_inverse(offer, labels.comparing(offer) & known)
        self.mass = weight * abs(self.inverse)

    def _signed_inverse(self, offer: int, compared: np.ndarray) -> np.ndarray:
        """r. Each arm of a cell adds up to the cell's weight, and cells with both arms stand in for the others."""
        labels, weight, cell = self.labels, self.weight, self.cell
        whole = np.isin(cell, cell[compared & labels.treated]) & np.isin(cell, cell[compared & ~labels.treated])
        chance = np.where(labels.treated, labels.chances[:, offer], 1 - labels.probability)
        inverse, side = ratio(compared & whole, chance), 2 * cell + labels.treated
        due = np.bincount(cell, weight) * ratio(weight.sum(), weight[whole].sum())
        return np.where(labels.treated, 1, -1) * inverse * ratio(due[cell], np.bincount(side, weight * inverse)[side])

    def signals(self, outcome: np.ndarray, baseline: np.ndarray, uplift: np.ndarray) -> Signals:
        """`baseline` and `uplift` come from models that never saw the row.

        They only remove noise, and count as far as a regression finds them right, so a poor model does no harm.
        """
        outcome, side = np.nan_to_num(outcome), np.sign(self.inverse) / 2
        midpoint = baseline + uplift / 2
        level_slope, uplift_slope = self._slopes([midpoint, side * uplift, side], outcome)[:2].clip(0, LARGEST_SLOPE)
        rest = outcome - level_slope * midpoint - uplift_slope * side * uplift
        intercept = self._cell_mean(rest)
        common = 4 * ratio(self.mass @ (side * (rest - intercept)), self.mass.sum())
        residual, effect = (rest - intercept - common * side) * (side != 0), common + uplift_slope * uplift
        offered = intercept + level_slope * midpoint + effect / 2
        return Signals(effect + self.inverse * residual, offered + self.inverse.clip(0) * residual, residual)

    def noise(self, residual: np.ndarray, unit: float) -> dict[str, Any]:
        """The fields of a `Sample` that describe these residuals. `unit` is the least that one response moves them."""
        variance, fourth = (float(ratio(self.mass @ residual**power, self.mass.sum())) for power in (2, 4))
        smaller_arm = min(np.count_nonzero(self.inverse > 0), np.count_nonzero(self.inverse < 0))
        return {
            "residual_variance": float(np.maximum(variance, unit**2 / (smaller_arm + PSEUDO_ROWS))),
            "kurtosis": fourth / variance**2 if variance > NO_VARIANCE else max(1, len(residual)),
            "fitted": int(self.cell.max(initial=0)) + 3,
            "design_effect": self._design_effect(residual),
        }

    def _design_effect(self, residual: np.ndarray) -> float:
        """How much larger the variance is with each customer's rows taken together. It is never taken as smaller."""
        influence = self.weight * self.inverse * residual
        together = np.bincount(np.unique(self.labels.customer, return_inverse=True)[1], influence)
        return max(1.0, float(ratio(together @ together, influence @ influence)))

    def _slopes(self, columns: list[np.ndarray], outcome: np.ndarray) -> np.ndarray:
        """Weighted least squares, with an intercept for each cell."""
        centred = np.array([(values - self._cell_mean(values)) * np.sqrt(self.mass) for values in (*columns, outcome)])
        size = np.linalg.norm(centred[:-1], axis=1)  # scaled alike, so that the outcome's unit cannot hide a column
        size[size < 1e-9 * np.array([np.sqrt(self.mass @ values**2) for values in columns])] = 0
        return ratio(np.linalg.lstsq(ratio(centred[:-1].T, size), centred[-1], rcond=1e-7)[0], size)

    def _cell_mean(self, values: np.ndarray) -> np.ndarray:
        """With both arms counting alike. A cell that lacks one takes the overall mean."""
        mass, overall = np.bincount(self.cell, self.mass), ratio(self.mass @ values, self.mass.sum())
        return np.where(mass > 0, ratio(np.bincount(self.cell, self.mass * values), mass), overall)[self.cell]


def ratio(top: Any, bottom: Any) -> np.ndarray:
    """A quotient that is zero where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=np.not_equal(bottom, 0))


def comparable(cell: np.ndarray, treated: np.ndarray) -> np.ndarray:
    """The rows whose cell holds both arms."""
    return np.isin(cell, cell[treated]) & np.isin(cell, cell[~treated])


def unit_of(outcome: np.ndarray, kind: str | None) -> float:
    """How far one response moves an outcome. Money that never varied gives no clue, and so supports no range."""
    known = outcome[~np.isnan(outcome)]
    if kind in ("yes/no", "count"):
        return 1.0
    return float(known.std()) if len(known) and np.ptp(known) > 0 else np.nan
