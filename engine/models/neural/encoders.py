"""Encoders of customers.

Each works in two steps. `products` does whatever involves the whole graph, and `forward` finishes the chosen
customers from their own purchases alone. The result is that of passing messages along every edge at every layer.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import elu, leaky_relu
from torch_geometric.nn import SAGEConv

from engine.models.neural.graph import Batch, Block, Graph

WIDTH = 64


class Encoder(nn.Module):
    weighting = "mean"
    outputs = WIDTH
    shared_layers = 0  # between it and the heads, when the paper is followed

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph, self.project = graph, nn.Linear(graph.width, WIDTH)

    def products(self) -> list[Tensor]:
        return []

    def input_norms(self) -> Tensor:
        """The size of the weights on each input column, summed. As a penalty it turns useless columns off."""
        return self.project.weight.norm(dim=0).sum()


class Dense(Encoder):
    """Three layers and no graph, for Dragonnet and CFR."""

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.second, self.third = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, batch: Batch, products: list[Tensor]) -> Tensor:
        return elu(self.third(elu(self.second(elu(self.project(batch.x))))))


class Bipartite(Encoder):
    """Projects customers and products into one space. A customer's projection also skips the graph layers."""

    outputs = 2 * WIDTH
    shared_layers = 2  # as in UMGNet's released code

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        # The paper's products are one-hot, so their projection is the table itself.
        self.table = nn.Parameter(torch.empty(len(graph.buyers if graph.paper else graph.product_features.T), WIDTH))

    def input_norms(self) -> Tensor:
        return super().input_norms() + self.table.norm(dim=1).sum()

    def customer_nodes(self, batch: Batch) -> Tensor:
        return self.project(batch.x).relu_()

    def product_nodes(self) -> Tensor:
        return self.table.relu() if self.graph.paper else (self.graph.product_features @ self.table).relu_()


class BlockSAGEConv(SAGEConv):
    def propagate(self, block: Block, x: tuple[Tensor, Tensor], size: None) -> Tensor:
        return block @ x[0]


class Sage(Bipartite):
    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.layer = BlockSAGEConv(WIDTH, WIDTH)

    def products(self) -> list[Tensor]:
        return [self.product_nodes()]

    def forward(self, batch: Batch, products: list[Tensor]) -> Tensor:
        own = self.customer_nodes(batch)
        return torch.cat([own, self.layer((products[0], own), batch.bought).relu_()], 1)


class Lgc(Bipartite):
    """The mean of three layers and their input: (u + Rp + RR'u + RR'Rp) / 4 = (u + R(p + R'(u + Rp))) / 4."""

    weighting = "both"

    def products(self) -> list[Tensor]:
        shoppers, nodes = self.graph.shoppers, self.product_nodes()
        return [nodes + self.graph.sold @ (self.customer_nodes(shoppers) + shoppers.bought @ nodes)]

    def forward(self, batch: Batch, products: list[Tensor]) -> Tensor:
        own = self.customer_nodes(batch)
        return torch.cat([own, (own + batch.bought @ products[0]) / 4], 1)


class NgcfLayer(nn.Module):
    """Messages are linear in the neighbour, so the neighbours are summed before either matrix is applied."""

    def __init__(self) -> None:
        super().__init__()
        self.added, self.multiplied = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH, bias=False)

    def forward(self, own: Tensor, neighbours: Tensor) -> Tensor:
        both = self.added(own + neighbours).addmm_(own * neighbours, self.multiplied.weight.T)
        return leaky_relu(both, 0.2, inplace=True)


class Ngcf(Bipartite):
    """Three layers, side by side in the output."""

    weighting = "both"
    outputs = 4 * WIDTH

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.layers = nn.ModuleList(NgcfLayer() for _ in range(3))

    def products(self) -> list[Tensor]:
        bought, sold, (first, second, _) = self.graph.shoppers.bought, self.graph.sold, self.layers
        customers, nodes = self.customer_nodes(self.graph.shoppers), self.product_nodes()
        once = first(nodes, sold @ customers)
        return [nodes, once, second(once, sold @ first(customers, bought @ nodes))]

    def forward(self, batch: Batch, products: list[Tensor]) -> Tensor:
        outputs = [self.customer_nodes(batch)]
        for layer, nodes in zip(self.layers, products, strict=True):
            outputs.append(layer(outputs[-1], batch.bought @ nodes))
        return torch.cat(outputs, 1)


class Gcn(Bipartite):
    """NetDeconf's graph convolutions. Two reach the customers who bought the same products."""

    weighting = "loops"
    shared_layers = 0

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self.layers = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(2))

    def products(self) -> list[Tensor]:
        shoppers, nodes = self.graph.shoppers, self.product_nodes()
        buyers = self.graph.sold @ self.customer_nodes(shoppers)
        return [nodes, self.layers[0](self.graph.product_loop * nodes + buyers).relu()]

    def forward(self, batch: Batch, products: list[Tensor]) -> Tensor:
        own = hidden = self.customer_nodes(batch)
        for layer, nodes in zip(self.layers, products, strict=True):
            hidden = layer(batch.loop * hidden + batch.bought @ nodes).relu()
        return torch.cat([own, hidden], 1)


ENCODERS: dict[str, type[Encoder]] = {"sage": Sage, "ngcf": Ngcf, "lgc": Lgc, "gcn": Gcn, "dense": Dense}
