"""An audience's purchase graph as the networks use it, worked out once however many fits follow."""

from copy import copy
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn.functional import embedding_bag

from engine.data.audience import Audience
from engine.models.inputs import columns

SHOPPERS = 16_384  # enough to describe the products, so that an epoch costs the same in any larger audience


class Block:
    """A CSR matrix on a device, for products with dense ones. Gradients use a transpose that is built only once."""

    def __init__(self, matrix: sparse.csr_array, device: torch.device) -> None:
        self.matrix, self.device = matrix, device
        parts = matrix.indices, matrix.indptr, matrix.data
        self.columns, self.starts, self.values = (torch.as_tensor(part, device=device) for part in parts)

    @cached_property
    def transposed(self) -> "Block":
        return Block(self.matrix.T.tocsr(), self.device)

    def __matmul__(self, dense: Tensor) -> Tensor:
        return _Product.apply(self, dense)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, block: Block, dense: Tensor) -> Tensor:
        context.block = block
        if not block.matrix.nnz:
            return dense.new_zeros(block.matrix.shape[0], dense.shape[1])
        # A weighted bag of table rows is a CSR product, by a kernel that is fast and repeatable on both devices.
        options = {"mode": "sum", "per_sample_weights": block.values, "include_last_offset": True}
        return embedding_bag(block.columns, dense.detach().contiguous(), block.starts, **options)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, context.block.transposed @ gradient


class Batch(NamedTuple):
    x: Tensor
    bought: Block  # these customers x all products
    loop: Tensor  # the weight of each customer's edge to themselves


class Graph:
    """Edges weigh 1 / the customer's degree (`mean`), or 1 / the root of both degrees (`both`; `loops` adds one)."""

    def __init__(self, audience: Audience, weighting: str, paper: bool, device: torch.device) -> None:
        self.width = columns(audience, slice(1), paper).shape[1]
        # A shallow copy shares the arrays just computed, yet lets the audience, and this graph with it, be freed.
        self.audience, self.paper, self.device = copy(audience), paper, device
        edges = audience.graph
        self.buyers = np.bincount(edges.indices, minlength=edges.shape[1])
        customer, product = np.repeat(audience.degree, audience.degree), self.buyers[edges.indices]
        loops = weighting == "loops"
        weights = 1 / customer if weighting == "mean" else ((customer + loops) * (product + loops)) ** -0.5
        self.matrix = sparse.csr_array((weights.astype(np.float32), edges.indices, edges.indptr), edges.shape)

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(np.ascontiguousarray(values, np.float32), device=self.device)

    def batch(self, rows: np.ndarray) -> Batch:
        bought = self.matrix[rows]
        x, loop = columns(self.audience, rows, self.paper), 1 / (1 + np.diff(bought.indptr)[:, None])
        return Batch(self.tensor(x), Block(bought, self.device), self.tensor(loop))

    @cached_property
    def shoppers(self) -> Batch:
        """Who sends messages to products: everyone with a purchase or, unless the `paper` is followed, a sample."""
        rows = np.flatnonzero(self.audience.degree)
        if len(rows) > SHOPPERS and not self.paper:
            rows = np.sort(np.random.default_rng(0).choice(rows, SHOPPERS, replace=False))
        return self.batch(rows)

    @cached_property
    def sold(self) -> Block:
        """Products x shoppers. A sample's edges weigh more, so that it stands for everyone."""
        edges = self.shoppers.bought.matrix
        return Block(edges.T.tocsr() * (self.matrix.nnz / max(1, edges.nnz)), self.device)

    @cached_property
    def product_loop(self) -> Tensor:
        return self.tensor(1 / (1 + self.buyers[:, None]))

    @cached_property
    def product_features(self) -> Tensor:
        """The mean embedding of each product's buyers, shrunk for a rare product, and a constant."""
        mean = self.audience.graph.T @ self.audience.embedding / (self.buyers[:, None] + 1)
        return self.tensor(np.column_stack([mean, np.ones(len(mean))]))


_graphs: WeakKeyDictionary[Audience, dict[tuple, Graph]] = WeakKeyDictionary()


def graph_of(audience: Audience, weighting: str, paper: bool, device: torch.device) -> Graph:
    kept, key = _graphs.setdefault(audience, {}), (weighting, paper, device)
    if key not in kept:
        kept[key] = Graph(audience, *key)
    return kept[key]
