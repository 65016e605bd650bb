"""The papers' methods written the plain way, as yardsticks for the speed and the answers of the fast ones."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import dropout, leaky_relu
from torch_geometric.nn import LGConv, SAGEConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from engine.acquisition.emcm import RIDGE
from engine.models.neural.encoders import WIDTH, Encoder, Lgc, Ngcf, Sage
from engine.models.neural.training import Trainer


class PlainEncoder:
    """With an encoder's own weights, pass messages along every edge at every layer, on an `edge_index`."""

    def __init__(self, encoder: Encoder, graph: sparse.csr_array) -> None:
        self.encoder, self.everyone = encoder, encoder.graph.batch(np.arange(graph.shape[0]))
        edges = torch.as_tensor(np.array(sparse.block_array([[None, graph], [graph.T, None]]).nonzero()))
        self.edges, self.weights = edges.long().to(encoder.graph.device), None
        if isinstance(encoder, Sage):
            self.layer = SAGEConv(WIDTH, WIDTH)
            self.layer.lin_l, self.layer.lin_r = encoder.layer.lin_l, encoder.layer.lin_r
        else:
            loops = not isinstance(encoder, Lgc | Ngcf)
            self.edges, self.weights = gcn_norm(self.edges, num_nodes=sum(graph.shape), add_self_loops=loops)
            self.layer = LGConv(normalize=False)

    def __call__(self) -> Tensor:
        encoder = self.encoder
        nodes = [torch.cat([encoder.customer_nodes(self.everyone), encoder.product_nodes()])]
        if isinstance(encoder, Sage):
            nodes.append(self.layer(nodes[0], self.edges).relu())
        elif isinstance(encoder, Lgc):
            for _ in range(3):
                nodes.append(self.layer(nodes[-1], self.edges, self.weights))
            nodes = [nodes[0], sum(nodes) / 4]
        elif isinstance(encoder, Ngcf):
            for layer in encoder.layers:
                own, others = nodes[-1], self.layer(nodes[-1], self.edges, self.weights)
                nodes.append(leaky_relu(layer.added(own + others) + layer.multiplied(own * others), 0.2))
        else:
            for layer in encoder.layers:
                nodes.append(layer(self.layer(nodes[-1], self.edges, self.weights)).relu())
            nodes = [nodes[0], nodes[-1]]
        return torch.cat(nodes, 1)[: len(self.everyone.x)]


def plain_epoch(trainer: Trainer, encoder: PlainEncoder, taught: np.ndarray) -> float:
    """One step on the same loss, from every customer's outputs. It is spared the early-stopping check."""
    network = trainer.network
    hidden = encoder() if network.heads.shared else dropout(encoder(), 0.4)
    for layer in *network.heads.shared, network.heads.hidden:
        hidden = dropout(layer(hidden).relu(), 0.4)
    loss = network.error(network.heads.output(hidden)[taught], trainer.taught)
    trainer.optimiser.zero_grad()
    loss.backward()
    trainer.optimiser.step()
    return loss.item()


def refit_picks(
    known: tuple[np.ndarray, np.ndarray, np.ndarray], x: np.ndarray, weight: np.ndarray, draws: np.ndarray, count: int
) -> list[int]:
    """B-EMCMITE with one refit for each candidate and draw. `known` holds terms, weights and effects."""

    def added(candidate: int, effect: float) -> tuple[np.ndarray, ...]:
        return np.vstack([known[0], x[candidate]]), np.r_[known[1], weight[candidate]], np.r_[known[2], effect]

    def coefficients(terms: np.ndarray, weights: np.ndarray, effects: np.ndarray) -> np.ndarray:
        weighted = terms.T * weights
        return np.linalg.solve(weighted @ terms + RIDGE * np.eye(x.shape[1]), weighted @ effects)

    picks: list[int] = []
    for _ in range(count):
        before = coefficients(*known)
        change = {
            candidate: np.mean(
                [np.linalg.norm(coefficients(*added(candidate, y)) - before) for y in draws[:, candidate]]
            )
            for candidate in range(len(x))
            if candidate not in picks
        }
        picks.append(max(change, key=change.__getitem__))
        known = added(picks[-1], draws[:, picks[-1]].mean())
    return picks
