"""A small test of one offer whose outcome is a measurement.

For a customer with features x, in arm a (0 without the offer, 1 with it) of round r:

    y = m + (a - 1/2) t + d[r] + h_a(f_a(x)) + e,        e ~ N(0, s² v(x, a))
    f_a(x) = B(x) (b + a c) + sum_j role_j(a) g_j(x) w_j + sum_k role_k(a) z_k(x) u_k

    B      blocks of linear columns; b and c are Student's t with a learnt variance a block    inputs, shrinkage
    g_j    sparse terms, products of up to three shaped columns; w_j is spike and slab         terms, search, sampler
    z_k    random features of the same kind, which stand for terms too weak to find            terms, shrinkage
    h_a    the identity, or a learnt exponential link                                          link
    x      the features, and in one chain a few learnt mixes of them                           indices
    v      the noise's relative variance                                                       noise

Given the terms, the variances and the link's tangent, the model is linear and normal, so every coefficient integrates
out. A few short chains sample the terms from different starts, and each then draws in proportion to its evidence.
`priors` holds every prior with its reason.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from engine import progress
from engine.data.audience import Audience
from engine.models.base import Fit, Labels, Pair
from engine.models.bayes.gaussian.basis import Basis
from engine.models.bayes.gaussian.calibration import calibrated
from engine.models.bayes.gaussian.chain import Chain, Sweep
from engine.models.bayes.gaussian.indices import Index, Pursuit
from engine.models.bayes.gaussian.link import find_link
from engine.models.bayes.gaussian.posterior import Component, Posterior
from engine.models.bayes.inputs import Batch, Inputs
from engine.models.bayes.noise import even_noise
from engine.models.bayes.search import BROAD
from engine.models.bayes.terms import NO_TERMS, SHARED

DRAWS = 99
BURN_IN, SAMPLING = 5, 6  # sweeps for each chain, and then among them all
SHORT_BURN_IN = 3  # where labels are scarce for the columns
BROAD_SAMPLING = 14  # a wide table has more models to average over
TEMPERATURE = 8  # a short chain's evidence is rough, so it is not taken at face value
LEAST_ODDS = 0.2  # against the best chain, below which one is not worth running on
STRETCH, INDEX_STRETCH = 1.4, 0.85  # see `calibration`; an index's tangents already allow for much that is missed
MIXABLE, LABELS_A_WEIGHT = 48, 10  # an index is sought only among so few columns, and with so many labels for each


def fit(audience: Audience, labels: Labels, rng: np.random.Generator) -> Fit:
    inputs = Inputs(audience, labels)
    centre, scale = inputs.centre, inputs.scale
    floor = 0 if labels.outcome.min() == 0 else -np.inf
    with progress.stage(0, 0.6):
        chains = _burn_in(inputs, inputs.batch(labels), (floor - centre) / scale, rng)

    components, shares = [], _draws_by_evidence(chains)
    with progress.stage(0.6, 1):
        for chain, share in progress.track([pair for pair in zip(chains, shares, strict=True) if pair[1]]):
            components.append(Component(chain.basis, list(_sample(chain, chains, share)), centre, scale))

    posterior = Posterior(inputs, components, floor)
    found = Fit(posterior.predict, posterior.draws, partial(_variance, posterior, chains[shares.argmax()]))
    scales = [INDEX_STRETCH if chain.basis.indices else STRETCH for chain in chains]
    return calibrated(found, inputs, labels, shares @ scales / DRAWS)


def _burn_in(inputs: Inputs, batch: Batch, floor: float, rng: np.random.Generator) -> list[Chain]:
    """A sparse chain and a dense one; then one with a link and one with indices, if there is any sign of those."""
    chains: list[Chain] = []

    def start(basis: Basis, weight: np.ndarray, dense: bool) -> None:
        chain = Chain(basis, even_noise(inputs.audience.x.shape[1]), weight, dense, rng)
        for _ in range((SHORT_BURN_IN if chain.scarce else BURN_IN) - 1):
            chain.update_noise()
            chain.sweep(_terms_in_use(chains))
        chains.append(chain)
        progress.report(len(chains) / 4)

    for dense in False, True:
        start(Basis(inputs, batch), np.ones(len(batch.y)), dense)
    # What a straight chain takes for uneven noise may be the curve that it cannot fit.
    weight = np.sqrt(chains[1].weight)
    if link := find_link(batch, weight, floor):
        start(Basis(inputs, batch, link), weight, True)
    if indices := _find_indices(chains[1]):
        start(Basis(inputs, batch, indices=indices), weight, False)
    return chains


def _find_indices(chain: Chain) -> list[Index]:
    """Beyond the baseline that this chain has found. Its effect is left out, since it may be a mix's rough copy."""
    basis, batch, x = chain.basis, chain.batch, chain.basis.inputs.mixable(chain.batch)
    if not 1 < len(x) <= min(MIXABLE, len(batch.y) / LABELS_A_WEIGHT):
        return []
    terms, fixed = chain.terms[chain.terms[:, 0] == SHARED], len(batch.setting) + len(batch.blocks)
    known = np.vstack([batch.setting, batch.blocks, basis.dictionary.products(terms[:, 1:], batch.values)])
    variances = np.r_[chain.shrinkage.prior[:fixed], np.ones(len(terms))]
    return Pursuit(x, batch.treated, batch.y, chain.weight / chain.shrinkage.noise, known, variances).search()


def _draws_by_evidence(chains: list[Chain]) -> np.ndarray:
    """How many of the draws each chain makes."""
    weight = np.exp(np.mean([np.log(chain.weight) for chain in chains], axis=0))
    evidence = np.array([chain.log_evidence(weight) for chain in chains])
    odds = np.exp((evidence - evidence.max()) / TEMPERATURE)
    odds[odds < LEAST_ODDS] = 0
    return np.diff(np.round(np.r_[0, odds.cumsum()] / odds.sum() * DRAWS)).astype(int)


def _sample(chain: Chain, chains: list[Chain], draws: int) -> Iterator[Sweep]:
    sweeps = BROAD_SAMPLING if chain.breadth == BROAD else SAMPLING
    for own in np.array_split(range(draws), max(1, round(sweeps * draws / DRAWS))):
        chain.update_noise()
        yield chain.sweep(_terms_in_use(chains), len(own))


def _terms_in_use(chains: list[Chain]) -> np.ndarray:
    return np.vstack([NO_TERMS, *(chain.terms for chain in chains if not chain.basis.indices)])


def _variance(posterior: Posterior, chain: Chain, rows: np.ndarray) -> Pair:
    inputs, (baseline, uplift) = posterior.inputs, posterior.predict(rows)
    x, unit = inputs.audience.x[rows].T, chain.shrinkage.noise * inputs.scale**2
    without, offered = (
        unit * chain.noise.variance((baseline + arm * uplift - inputs.centre) / inputs.scale, arm, x) for arm in (0, 1)
    )
    return without, offered
