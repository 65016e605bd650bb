"""The training loop of every neural model, and scoring with Monte Carlo dropout."""

import numpy as np
import torch
from torch import Tensor

from engine import progress
from engine.data.audience import Audience
from engine.errors import InputError
from engine.models.base import Fit, Labels, Pair
from engine.models.inputs import arm_weights, library_seed, standardised
from engine.models.neural.device import default_device, device_memory
from engine.models.neural.encoders import ENCODERS
from engine.models.neural.graph import Graph, graph_of
from engine.models.neural.network import PENALTIES, Network, Targets

FOLDS = 5  # one of which is held out to stop early
RATE, PAPER_DECAY = 0.01, 1e-4
DECAY, SPARSITY = 2.0, 6.0  # as priors: against the log-likelihood of all the labels together


@device_memory()
def fit(
    audience: Audience,
    labels: Labels,
    seed: int,
    encoder: str = "sage",
    penalty: str | None = None,
    paper: bool = False,
    epochs: int = 2000,
    patience: int = 50,
    members: int | None = None,
    draws: int = 50,
) -> Fit:
    """Average `members` networks, each of which holds out another fifth of the labels."""
    members = (1 if paper else FOLDS) if members is None else members
    if encoder not in ENCODERS or penalty not in PENALTIES:
        raise InputError(f"A network's encoder is one of {list(ENCODERS)} and its penalty one of {list(PENALTIES)}.")
    if min(epochs, patience, members, draws - 1) < 1:
        raise InputError("A network needs at least one epoch, one epoch of patience, one member and two draws.")
    graph = graph_of(audience, ENCODERS[encoder].weighting, paper, default_device())
    seed = library_seed(seed)
    fold = _folds(labels, np.random.default_rng(seed))
    networks = []
    for member in range(members):
        network = Network(ENCODERS[encoder](graph), labels.binary, penalty, seed + member)
        with progress.stage(member / members, (member + 1) / members):
            Trainer(network, labels, fold == member % (fold.max() + 1), seed + member).run(epochs, patience)
        networks.append(network.requires_grad_(False))
    return _scorer(graph, networks, labels, draws, seed)


def _folds(labels: Labels, rng: np.random.Generator) -> np.ndarray:
    """Dealt in turn within each arm, and within buyers and others, so that a rare outcome reaches every fold."""
    order = np.lexsort([rng.random(len(labels)), labels.outcome == 0, labels.treated])
    return np.argsort(order) % FOLDS


class Trainer:
    """Full-batch Adam. The tensors move to the device once; an epoch reads back nothing but the held-out loss."""

    def __init__(self, network: Network, labels: Labels, held_out: np.ndarray, seed: int) -> None:
        graph, outcome = network.encoder.graph, standardised(labels)[0]
        targets = labels.treated, outcome, arm_weights(labels)
        self.taught, self.checked = (
            Targets(*(graph.tensor(t[part]) for t in targets)) for part in (~held_out, held_out)
        )
        self.batches = graph.batch(labels.rows[~held_out]), graph.batch(labels.rows[held_out])
        self.network, self.generator = network, torch.Generator(graph.device).manual_seed(seed)
        prior = (1 if labels.binary else 2) / len(labels)  # squared error is twice a normal's negative log-likelihood
        decay = PAPER_DECAY if graph.paper else DECAY * prior
        self.sparsity = 0.0 if graph.paper else SPARSITY * prior
        self.optimiser = torch.optim.Adam(network.parameters(), RATE, weight_decay=decay, fused=True)
        self.best = [weights.detach().clone() for weights in network.parameters()]
        self.lowest = np.inf

    def run(self, epochs: int, patience: int) -> None:
        waited, done = 0, 0.0
        for epoch in range(epochs):
            waited = 0 if self.epoch() else waited + 1
            if waited == patience:
                break
            done = max(done, epoch / min(epochs, epoch - waited + 2 * patience))
            progress.report(done)
        _copy(self.best, list(self.network.parameters()))

    def epoch(self) -> bool:
        """Take one step, and say whether the weights before it were the best so far."""
        network, products = self.network, self.network.encoder.products()
        with torch.no_grad():
            error = network.error(network.heads(network.encoder(self.batches[1], products)), self.checked).item()
        if improved := error < self.lowest:
            self.lowest = error
            _copy(list(network.parameters()), self.best)
        self.optimiser.zero_grad()
        loss = network.loss(network.encoder(self.batches[0], products), self.taught, self.generator)
        (loss + self.sparsity * network.encoder.input_norms() if self.sparsity else loss).backward()
        self.optimiser.step()
        return improved


@torch.no_grad()
def _copy(sources: list[Tensor], targets: list[Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)


def _scorer(graph: Graph, networks: list[Network], labels: Labels, count: int, seed: int) -> Fit:
    _, centre, scale = standardised(labels)
    products = [network.encoder.products() for network in networks]
    # A draw drops the same units for every customer, so it is one function of them, however they are chunked.
    generator = torch.Generator(graph.device).manual_seed(seed - 1)
    masks = [networks[0].heads.masks(1, generator) for _ in range(count)]

    def outcomes(rows: np.ndarray, dropout: bool) -> np.ndarray:
        """Arms x customers x passes."""
        batch, passes = graph.batch(rows), []
        for member, network in enumerate(networks):
            encoded = network.encoder(batch, products[member])
            for mask in masks[member :: len(networks)] if dropout else [None]:
                passes.append(network.expected(network.heads(encoded, mask)))
        return (centre + scale * torch.stack(passes).permute(2, 1, 0).contiguous()).cpu().numpy()

    @device_memory()
    def predict(rows: np.ndarray) -> Pair:
        without, offered = outcomes(rows, dropout=False).mean(2)
        return without, offered - without

    @device_memory()
    def draws(rows: np.ndarray) -> Pair:
        without, offered = outcomes(rows, dropout=True)
        return without, offered

    return Fit(predict, draws)
