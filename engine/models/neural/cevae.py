"""Pyro's causal effect variational autoencoder, on the CPU. CausalML wraps the same one, but loads XGBoost with it."""

import logging

import numpy as np
import torch

from engine import progress
from engine.data.audience import Audience
from engine.errors import InputError
from engine.models.base import Fit, Labels, Pair
from engine.models.inputs import arm_weights, baselines_extra, columns, library_seed, standardised

with baselines_extra():
    import pyro
    from pyro.contrib.cevae import CEVAE

logging.getLogger("pyro").setLevel(logging.WARNING)
BATCH = 100
CELLS = 10_000  # customers x samples in memory at once


def fit(
    audience: Audience,
    labels: Labels,
    seed: int,
    epochs: int = 50,
    hidden: int | None = None,
    samples: int = 20,
    paper: bool = False,
) -> Fit:
    hidden = (200 if paper else 64) if hidden is None else hidden
    if min(epochs, hidden, samples) < 1:
        raise InputError("CEVAE needs at least one epoch, one hidden unit and one sample.")
    seed, (y, centre, scale) = library_seed(seed), standardised(labels)
    layers, rate = (3, 0.001) if paper else (2, 0.005)

    def inputs(rows: np.ndarray) -> np.ndarray:
        # The latent variable learns only what columns share. Without copies it ignores any feature that stands alone.
        return np.tile(columns(audience, rows, paper), 1 if paper else 3)

    # CEVAE takes no weights, so rows are repeated in proportion to them.
    weights = arm_weights(labels)
    taught = np.searchsorted(weights.cumsum(), np.arange(0.5, weights.sum()))
    steps = epochs * -(-len(taught) // BATCH)
    with torch.random.fork_rng([]), pyro.get_param_store().scope(), Reporting(steps):
        torch.default_generator.manual_seed(seed)
        columns_taught = inputs(labels.rows[taught]), labels.treated[taught], y[taught]
        x, t, outcome = (torch.tensor(values, dtype=torch.float) for values in columns_taught)
        network = CEVAE(x.shape[1], "bernoulli" if labels.binary else "normal", hidden_dim=hidden, num_layers=layers)
        network.fit(x, t, outcome, num_epochs=epochs, batch_size=BATCH, learning_rate=rate)
    noise = torch.randn(samples, 1, network.model.latent_dim + 1, generator=torch.Generator().manual_seed(seed))
    noise[1::2] = -noise[: samples - 1 : 2]  # mirrored pairs, so that few samples do

    @torch.no_grad()
    def outcomes(rows: np.ndarray) -> np.ndarray:
        """As Pyro's `ite`, but both outcomes, and from the same normal draws for every customer."""
        x = network.whiten(torch.as_tensor(inputs(rows))).expand(samples, -1, -1)
        guide, chance = network.guide, torch.special.ndtr(noise[..., -1])
        t = (torch.linspace(0, 1, samples + 2)[1:-1, None] < guide.t_dist(x[0]).probs).float()
        seen = guide.y_dist(t, x[0])
        seen = (chance < seen.probs).float() if labels.binary else seen.loc + seen.scale * noise[..., -1]
        latent = guide.z_dist(seen, t, x).base_dist
        z = latent.loc + latent.scale * noise[..., :-1]
        heads = network.model.y0_nn, network.model.y1_nn
        return np.array([head.make_dist(*head(z)).mean.mean(0).numpy() for head in heads])

    def predict(rows: np.ndarray) -> Pair:
        chunks = np.array_split(rows, len(rows) * samples // CELLS + 1)
        without, offered = centre + scale * np.hstack([outcomes(chunk) for chunk in chunks])
        return without, offered - without

    return Fit(predict)


class Reporting(pyro.poutine.messenger.Messenger):
    """Pyro's loop has no callback, but every step draws the latent variable twice."""

    def __init__(self, steps: int) -> None:
        self.done = iter(np.linspace(0, 1, 2 * steps))

    def _pyro_sample(self, message: dict) -> None:
        if message["name"] == "z":
            progress.report(next(self.done, 1))
