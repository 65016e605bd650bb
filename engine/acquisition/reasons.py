"""What a batch leans toward and why, for a manager."""

from engine.acquisition import STRATEGIES
from engine.acquisition.rounds import audit_share_of
from engine.design.declared import Design

COUNTS = "Everyone still has a chance, and the results allow for that lean."
WHY = {
    "even": "It is an even draw: everyone had the same chance.",
    "doubt": "It leans toward customers for whom it is still in doubt whether an offer pays, because their results are "
    f"the likeliest to change the list. An offer that is clearly losing gets fewer of them. {COUNTS}",
    "information": f"It leans a little toward the customers whose results teach the most about the others. {COUNTS}",
    "weights": f"It leans toward the customers whom the weights favour. {COUNTS}",
    "picks": "The plan's method picks the customers that it scores highest. The others are drawn at random, so that "
    "the figures speak for all your customers.",
}


def toward(design: Design, has_results: bool) -> str:
    """One of `WHY`, for the next batch. `has_results`: whether a model can be fitted."""
    settings, strategy = design.settings, STRATEGIES[design.settings.strategy]
    share = audit_share_of(settings)
    if not strategy.needs_draws or share == 1 or not (has_results or strategy.weights):
        return "even"
    if share is not None:
        return "picks"
    if settings.weights and settings.weights[0] < max(settings.weights):
        return "weights"
    return "doubt" if has_results and design.margin is not None else "information"


def idle_weights(strategy: str, has_results: bool, has_purchases: bool) -> dict[str, str]:
    """The criteria whose weights cannot act yet, each with the reason."""
    idle: dict[str, str] = {}
    if not STRATEGIES[strategy].weights:
        return idle
    if not (has_results or STRATEGIES[strategy].lottery):
        idle["uncertainty"] = "It does nothing until there are results: this method needs a model to say who is unsure."
    if not has_purchases:
        idle["degree"] = "It does nothing without purchases: add an order file that names the products."
    return idle
