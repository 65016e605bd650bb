"""How many customers each tested one stands for, however each round was drawn.

A sample is a round drawn with logged chances, all audit samples together, or a past campaign that was a random sample.
Each gives an unbiased estimate for the customers it could reach, and they are averaged by their sizes s.

A round with logged chances draws only from those whom earlier rounds left. So, by Des Raj's ordered estimator, whoever
a round uses up also stands for themselves in every later one:

    weight = (s of their round + chance of being used up x s of later rounds) / chance of being a label
             / s of all samples that could reach them
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engine.acquisition.audit import audience_weights

REPRESENTED = 0.9  # the share of the population that samples must reach for the results to speak for it


@dataclass(frozen=True)
class Draw:
    """One round, in order of time. The arrays from `rows` on have an entry for each of its possible labels."""

    kind: str  # "test", "past" or "rollout"
    reach: np.ndarray  # for each of today's customers: whether it could draw them or, for a roll-out, took them
    representative: bool  # all of it was a simple random sample
    rows: np.ndarray  # -1 for someone who is not on the list
    treated: np.ndarray
    known: np.ndarray  # has a result that counts
    audit: np.ndarray
    inclusion: np.ndarray  # the logged chance of being among `rows`; NaN where none was logged
    used: np.ndarray  # the chance of being out of reach of later rounds

    @property
    def lottery(self) -> bool:
        return self.kind == "test" and not np.isnan(self.inclusion).any()


class Weights(NamedTuple):
    by_round: list[np.ndarray]
    representative: bool


def sample_weights(draws: list[Draw], population: np.ndarray, ticket: np.ndarray) -> Weights:
    """Where samples reach too little of the `population`, every result stands for itself alone."""
    weights = {id(draw): np.zeros(len(draw.rows)) for draw in draws}
    reached, taken = np.zeros(len(population), bool), np.zeros(len(population), bool)
    # A roll-out takes the best customers away, so samples after it count only for those whom none before it reached.
    stretch: list[Draw] = []
    for draw in [*draws, None]:
        if draw and draw.kind != "rollout":
            stretch.append(draw)
            continue
        reached |= _combine(stretch, ~reached & ~taken, population, ticket, weights)
        stretch, taken = [], taken | draw.reach if draw else taken
    for draw in (d for d in draws if d.kind == "past" and not d.representative):
        inside = draw.known & (draw.rows >= 0) & population[draw.rows]
        alone = inside & ~reached[draw.rows]
        # Its offer may be why some have left the population since, so they count as far as the others do.
        weights[id(draw)][draw.known & ~inside] = alone.sum() / max(1, inside.sum())
        weights[id(draw)][alone], reached[draw.rows[alone]] = 1, True
    if (reached & population).sum() >= REPRESENTED * population.sum() and any(w.any() for w in weights.values()):
        return Weights(list(weights.values()), True)
    return Weights([(draw.known & (draw.kind != "rollout")).astype(float) for draw in draws], False)


def _combine(
    draws: list[Draw], open: np.ndarray, population: np.ndarray, ticket: np.ndarray, weights: dict[int, np.ndarray]
) -> np.ndarray:
    """Fill in the `weights` of rounds with no roll-out between them, for `open` customers. Gives whom they reach."""
    total, ever = np.zeros(len(open)), np.zeros(len(open), bool)
    sizes = [_size(draw.treated[draw.known]) if draw.lottery else 0.0 for draw in draws]
    for place, draw in enumerate(draws):
        later = sum(sizes[place + 1 :])
        if draw.kind == "past":
            size = _size(draw.treated[draw.known]) * draw.representative
            weights[id(draw)] += draw.known * size * (draw.reach & population).sum() / max(1, draw.known.sum())
            total += size * draw.reach
            continue
        ever |= draw.reach
        total += sizes[place] * ever
        if draw.known.any():
            own = (sizes[place] + draw.used * later) / draw.inclusion if draw.lottery else later
            weights[id(draw)] += draw.known * own / draw.known.mean()
    total += _add_audits([d for d in draws if d.kind == "test"], open, population, ticket, weights)
    for draw in draws:
        shares = np.where(draw.rows >= 0, (total * open)[draw.rows], total.max(initial=0))
        weights[id(draw)] = np.divide(weights[id(draw)], shares, out=np.zeros(len(shares)), where=shares > 0)
    return open & (total > 0)


def _add_audits(
    tests: list[Draw], open: np.ndarray, population: np.ndarray, ticket: np.ndarray, weights: dict[int, np.ndarray]
) -> np.ndarray:
    """Add the audit samples' weights, times their size. Gives that size for each customer whom they reach."""
    audited = [draw for draw in tests if not draw.lottery]
    if not audited:
        return np.zeros(len(open))
    tests = [draw for draw in tests if not draw.lottery or (draw.inclusion == draw.used).all()]
    rows, known, treated = (np.concatenate([getattr(d, part) for d in tests]) for part in ("rows", "known", "treated"))
    drawn = np.concatenate([(draw.audit | draw.representative) & (not draw.lottery) for draw in tests])
    cohort = np.full(len(open), -1)  # by the first audit that could reach them
    for number, draw in reversed(list(enumerate(audited))):
        cohort[draw.reach] = number
    untested = np.ones(len(open), bool)
    untested[rows] = False
    cohort[~open | (untested & ~population)] = -1
    weight = audience_weights(ticket, cohort, rows, drawn & (cohort[rows] >= 0), known)
    size = _size(treated[weight > 0])
    for draw, part in zip(tests, np.split(weight, np.cumsum([len(d.rows) for d in tests])[:-1]), strict=True):
        weights[id(draw)] += size * part
    return size * np.isin(cohort, cohort[rows[weight > 0]])


def _size(treated: np.ndarray) -> float:
    """A sample's precision for a difference between its arms, in customers."""
    offered = int(treated.sum())
    return offered * (len(treated) - offered) / max(1, len(treated))
