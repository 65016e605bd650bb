"""What a benchmark can compare: every model of a campaign, and the strongest peers from outside."""

from inspect import signature

from engine.models import MODELS, Model
from engine.models.registry import Method

_HOME = "engine.benchmark.money.peers"
# Each stands for an A/B test with machine learning, so it learns from random customers whatever the strategy.
PEERS = {
    "ridge": Model(f"{_HOME}:ridge", "Ridge (peer)"),
    "boosting": Model(f"{_HOME}:boosting", "Tuned boosting (peer)"),
    "forest": Model(f"{_HOME}:causal_forest", "Tuned causal forest (peer)"),
    "bcf": Model(f"{_HOME}:bayesian_forest", "Bayesian causal forest (peer)"),
}


def compared() -> dict[str, Model]:
    return MODELS | {name: peer for name, peer in PEERS.items() if name not in MODELS}


def paper_options(method: Method, paper: bool) -> dict[str, bool] | None:
    """For a model or strategy that can follow its paper to the letter."""
    return {"paper": True} if paper and "paper" in signature(method.load()).parameters else None
