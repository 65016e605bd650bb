"""An encoder with its heads, and the losses that tell the neural models apart."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import normalize

from engine.models.neural.encoders import Encoder
from engine.models.neural.heads import Heads

PENALTIES = (None, "treatment", "targeted", "balance")


class Targets(NamedTuple):
    treated: Tensor  # 0 or 1
    outcome: Tensor
    weight: Tensor


class Network(nn.Module):
    def __init__(self, encoder: Encoder, binary: bool, penalty: str | None, seed: int) -> None:
        super().__init__()
        paper = encoder.graph.paper
        self.encoder, self.heads = encoder, Heads(encoder.outputs, paper, encoder.shared_layers if paper else 0)
        self.binary, self.penalty = binary, penalty
        if penalty in ("treatment", "targeted"):
            self.treatment = nn.Linear(encoder.outputs, 1)
        if penalty == "targeted":
            self.epsilon = nn.Parameter(torch.zeros(1))
        # Drawn on the CPU from the seed alone, so that every device starts from the same weights.
        generator = torch.Generator().manual_seed(seed)
        for weights in self.parameters():
            bound = weights.shape[1] ** -0.5 if weights.dim() == 2 else 0
            nn.init.uniform_(weights, -bound, bound, generator)
        self.to(encoder.graph.device)

    def expected(self, outputs: Tensor) -> Tensor:
        return outputs.sigmoid() if self.binary else outputs

    def error(self, outputs: Tensor, targets: Targets) -> Tensor:
        """The loss on the arm that each customer was in."""
        factual = torch.lerp(outputs[:, 0], outputs[:, 1], targets.treated)
        if self.binary:
            return cross_entropy(factual, targets.outcome, targets.weight)
        return (targets.weight * (factual - targets.outcome) ** 2).mean()

    def loss(self, encoded: Tensor, targets: Targets, generator: torch.Generator) -> Tensor:
        outputs, treated = self.heads(encoded, self.heads.masks(len(encoded), generator)), targets.treated
        loss = self.error(outputs, targets)
        if self.penalty == "balance":
            # CFR's linear discrepancy between the arms, on unit vectors so that shrinking them gains nothing.
            contrast = treated / treated.sum() - (1 - treated) / (1 - treated).sum()
            return loss + (contrast @ normalize(encoded)).square().sum()
        if self.penalty:
            odds = self.treatment(encoded)[:, 0]
            loss = loss + cross_entropy(odds, treated)
        if self.penalty == "targeted":
            chance = odds.sigmoid().clamp(0.01, 0.99)
            factual = torch.lerp(*self.expected(outputs).T, treated)
            moved = factual + self.epsilon * (treated / chance - (1 - treated) / (1 - chance))
            loss = loss + (targets.weight * (targets.outcome - moved) ** 2).mean()
        return loss
