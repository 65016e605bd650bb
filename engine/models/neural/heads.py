"""The outcome heads that every encoder feeds, with their dropout."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

SHARED, HIDDEN = 64, 32  # widths
KEPT = 154 / 256  # dropout of 0.4, to the nearest value that a random byte can give


def dropout_mask(rows: int, width: int, generator: torch.Generator) -> Tensor:
    """One random number yields eight entries, several times faster than a Bernoulli draw for each."""
    bits = torch.empty(rows, width // 8, dtype=torch.int64, device=generator.device)
    return bits.random_(-(2**63), None, generator=generator).view(torch.uint8).lt_(int(256 * KEPT)).float().div_(KEPT)


class Heads(nn.Module):
    """Two heads of one hidden layer, stored side by side so that both take one product.

    In the paper each predicts an arm. Otherwise one predicts the mean of the arms and the other their difference,
    so that weight decay shrinks the effect itself and the arms' errors cancel.
    `shared` layers come before both.
    """

    def __init__(self, inputs: int, paper: bool, shared: int = 0) -> None:
        super().__init__()
        widths = [inputs, *[SHARED] * shared]
        self.shared = nn.ModuleList(nn.Linear(width, SHARED) for width in widths[:-1])
        self.hidden, self.output = nn.Linear(widths[-1], 2 * HIDDEN), nn.Linear(2 * HIDDEN, 2)
        arms = torch.eye(2) if paper else torch.tensor([[1, -0.5], [1, 0.5]])
        self.register_buffer("wiring", torch.eye(2).repeat_interleave(HIDDEN, 1))
        self.register_buffer("arms", arms)

    def forward(self, encoded: Tensor, masks: Sequence[Tensor] | None = None) -> Tensor:
        """Customers x (without, with the offer). Masks have a row for each customer, or one row for them all."""
        for depth, layer in enumerate(self.shared):
            encoded = layer(encoded * masks[1 + depth] if masks and depth else encoded).relu()
        first, second = self.hidden.weight, self.output.weight * self.wiring
        if masks and len(masks[0]) == 1:
            first, second, masks = first * masks[0], second * masks[1], None
        hidden = torch.addmm(self.hidden.bias, encoded * masks[0] if masks else encoded, first.T).relu_()
        return torch.addmm(self.arms @ self.output.bias, hidden * masks[1] if masks else hidden, (self.arms @ second).T)

    def masks(self, rows: int, generator: torch.Generator) -> list[Tensor]:
        """For the inputs of the hidden layer, of the output layer, and of each shared layer but the first."""
        return [
            dropout_mask(rows, layer.in_features, generator) for layer in (self.hidden, self.output, *self.shared[1:])
        ]
