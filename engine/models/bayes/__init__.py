"""The default model: a Bayesian average over shrunken linear blocks and a few sparse nonlinear terms.

A few short chains start from different guesses about the data, and each then draws in proportion to its evidence.
docs/default.md explains the method.
"""

import numpy as np

from engine import progress
from engine.data.audience import Audience
from engine.design.streams import Stream, stream
from engine.models.base import Fit, Labels
from engine.models.bayes.basis import Basis
from engine.models.bayes.chain import Chain
from engine.models.bayes.inputs import Batch, Inputs
from engine.models.bayes.link import find_link
from engine.models.bayes.noise import Noise, first_noise
from engine.models.bayes.posterior import Member, Posterior
from engine.models.bayes.terms import NO_TERMS

DRAWS = 99
SETTLING, SAMPLING = 3, 6  # sweeps for each chain, and then among them all
TEMPERATURE = 8  # a short chain's evidence is rough, so it is not taken at face value
SEARCHED = 24_000  # labels that the search runs on; the last sweep weighs them all


def fit(audience: Audience, labels: Labels, seed: int) -> Fit:
    inputs, rng = Inputs(audience, labels), stream(seed, Stream.MODEL)
    centre, scale = inputs.centre, inputs.scale
    bounds = (0 if labels.outcome.min() == 0 else -np.inf), (1 if labels.binary else np.inf)
    # Dealt out like cards, so that each part has its share of both arms and of the rare outcomes.
    order, parts = np.lexsort((labels.rows, labels.outcome, labels.treated)), -(-len(labels) // SEARCHED)
    with progress.stage(0, 0.6):
        chains = _settle(inputs, inputs.batch(labels[order[::parts]]), (bounds[0] - centre) / scale, rng)

    members, shares = [], _shares(chains)
    with progress.stage(0.6, 1):
        for chain, share in progress.track([pair for pair in zip(chains, shares, strict=True) if pair[1]]):
            visits = []
            for draws in np.array_split(range(share), max(1, round(SAMPLING * share / DRAWS))):
                chain.reweigh()
                visits.append(chain.sweep(_in_use(chains), len(draws)))
            if parts > 1:
                others = (inputs.batch(labels[order[part::parts]]) for part in progress.track(range(1, parts)))
                visits = [chain.sweep(np.vstack([visit.terms for visit in visits]), share, others)]
            members.append(Member(chain.basis, visits, centre, scale))

    posterior, best = Posterior(inputs, members, bounds).widened(len(labels)), chains[shares.argmax()]
    levels, curve, slopes = best.noise
    noise = Noise(centre + scale * levels, curve + np.log(best.shrinkage.noise * scale**2), slopes)
    return Fit(posterior.predict, posterior.draws, noise._asdict())


def _settle(inputs: Inputs, batch: Batch, floor: float, rng: np.random.Generator) -> list[Chain]:
    """A sparse chain, a dense one, and one along a curved response if there is any sign of one."""
    chains: list[Chain] = []
    noise, weight = first_noise(batch, inputs.audience.x.shape[1]), np.ones(len(batch.y))
    for dense, curved in progress.track([(False, False), (True, False), (True, True)]):
        link = None
        if curved:
            # What a straight chain takes for uneven noise may be the curve that it cannot fit.
            weight = np.sqrt(chains[-1].weight)
            if not (link := find_link(batch, weight, floor)):
                break
        chain = Chain(Basis(inputs, batch, link), noise, weight, dense, rng)
        for _ in range(SETTLING - 1):
            chain.reweigh()
            chain.sweep(_in_use(chains))
        chains.append(chain)
    return chains


def _shares(chains: list[Chain]) -> np.ndarray:
    """How many of the draws each chain makes."""
    weight = np.exp(np.mean([np.log(chain.weight) for chain in chains], axis=0))
    evidence = np.array([chain.evidence(weight) for chain in chains])
    odds = np.exp((evidence - evidence.max()) / TEMPERATURE)
    odds[odds < 0.2] = 0
    return np.diff(np.round(np.r_[0, odds.cumsum()] / odds.sum() * DRAWS)).astype(int)


def _in_use(chains: list[Chain]) -> np.ndarray:
    return np.vstack([NO_TERMS, *(chain.terms for chain in chains)])
