"""A fit summed up for a whole audience, as plain arrays that can be cached."""

from dataclasses import dataclass

import numpy as np

from engine import progress
from engine.design.streams import Stream, stream
from engine.models.base import Fit

CHUNK = 16_384  # customers whose draws are in memory at once
PANEL_CELLS = 4_000_000


@dataclass(frozen=True)
class Scores:
    """One value a customer. Those from `spread` on are NaN for a model without draws."""

    baseline: np.ndarray
    uplift: np.ndarray
    buyers: np.ndarray  # the chance of an outcome above zero with the offer
    spread: np.ndarray  # standard deviation of the uplift's draws
    low: np.ndarray  # 90% interval; NaN unless the draws are calibrated
    high: np.ndarray
    type_s: np.ndarray  # share of draws whose sign differs from their mean's
    offer_variance_share: np.ndarray  # V(y1) / (V(y0) + V(y1))
    panel: np.ndarray  # sorted rows whose draws are kept: everyone, or a random sample of a large audience
    draws: np.ndarray  # panel x draws of the uplift
    variance: np.ndarray  # of the outcome, as (without, with the offer) x customers; zero if the model does not say

    @property
    def calibrated(self) -> bool:
        return bool(np.isfinite(self.low[:1]).any())

    def factors(self, rows: np.ndarray) -> np.ndarray:
        """The draws of these rows of the panel, scaled so that two rows' dot product is their effects' covariance."""
        draws = self.draws[np.searchsorted(self.panel, rows)]
        return (draws - draws.mean(1, keepdims=True)) / draws.shape[1] ** 0.5


def score(fit: Fit, customers: int, seed: int) -> Scores:
    values = np.full((8, customers), np.nan, np.float32)
    variance, panel, kept = np.zeros((2, customers), np.float32), np.empty(0, int), []
    for start in progress.track(range(0, customers, CHUNK)):
        rows = np.arange(start, min(start + CHUNK, customers))
        part = values[:, start : start + CHUNK]
        part[:3] = *fit.predict(rows), fit.buying(rows)
        if fit.variance:
            variance[:, rows] = fit.variance(rows)
        if fit.draws is None:
            continue
        without, offered = fit.draws(rows)
        draws = offered - without
        part[3:] = _summary(draws, without.var(1), offered.var(1))
        if start == 0:
            size = min(customers, PANEL_CELLS // draws.shape[1])
            panel = np.sort(stream(seed, Stream.PANEL).choice(customers, size, replace=False))
        kept.append(draws[panel[(panel >= start) & (panel < start + CHUNK)] - start].astype(np.float32))
    baseline, uplift, buyers, spread, low, high, type_s, share = values
    stretch = np.float32(fit.stretch if fit.calibrated else np.nan)
    low, high = (uplift + stretch * (end - uplift) for end in (low, high))
    draws = np.concatenate(kept) if kept else np.empty((0, 0), np.float32)
    return Scores(baseline, uplift, buyers, spread, low, high, type_s, share, panel, draws, variance)


def _summary(draws: np.ndarray, without: np.ndarray, offered: np.ndarray) -> list[np.ndarray]:
    ordered = np.sort(draws, axis=1)  # several times faster than np.quantile
    count = draws.shape[1]
    tail = max(0, round(0.05 * (count + 1)) - 1)
    type_s = (draws * draws.mean(1, keepdims=True) < 0).mean(1)
    share = np.divide(offered, without + offered, out=np.full(len(draws), 0.5), where=without + offered > 0)
    return [draws.std(1), ordered[:, tail], ordered[:, count - 1 - tail], type_s, share]
