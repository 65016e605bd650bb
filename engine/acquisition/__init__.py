"""Who is tested next. Each strategy is a function `(pool, size, rng, **options) -> Choice` and one line here."""

from dataclasses import dataclass

from engine.acquisition.base import Weights
from engine.acquisition.umgnet import WEIGHTS as PAPER_WEIGHTS
from engine.models import MODELS
from engine.models.registry import Method, look_up


@dataclass(frozen=True)
class Strategy(Method):
    needs_draws: bool = True
    weights: Weights | None = None  # its default weights, if it takes any
    lottery: bool = False  # unless an audit share is stated, it draws everyone with logged chances


STRATEGIES: dict[str, Strategy] = {
    "optimal": Strategy(
        "engine.acquisition.optimal:choose",
        "Most informative (recommended)",
        version=4,
        weights=(1, 0, 0),
        lottery=True,
    ),
    "umgnet": Strategy("engine.acquisition.umgnet:choose", "UMGNet-AL", weights=PAPER_WEIGHTS),
    "epsilon-greedy": Strategy(
        "engine.acquisition.umgnet:choose", "UMGNet-AL or a random batch", {"epsilon": 0.5}, weights=PAPER_WEIGHTS
    ),
    "emcm": Strategy("engine.acquisition.emcm:choose", "B-EMCMITE"),
    "uncertainty": Strategy("engine.acquisition.ranking:top", "Least certain effect", {"by": "spread"}),
    "type-s": Strategy("engine.acquisition.ranking:top", "Least certain sign (Type-S)", {"by": "type_s"}),
    "random": Strategy("engine.acquisition.random:choose", "Random", needs_draws=False, lottery=True),
}
# A campaign's settings for a plain A/B test: one round, an even draw, and a hold-out as large as each offer's arm.
AB_TEST = {"strategy": "random", "rounds": 1, "audit_share": None, "holdout": "paired"}


def mismatch(model: str, strategy: str) -> str | None:
    """Why this model cannot run with this strategy, if it cannot."""
    scorer, chooser = look_up(MODELS, model, "model"), look_up(STRATEGIES, strategy, "strategy")
    if chooser.needs_draws and not scorer.draws:
        return (
            f"'{chooser.label}' needs to know how sure the model is, and '{scorer.label}' does not say. "
            "Choose another model, or choose customers at random."
        )
    return None
