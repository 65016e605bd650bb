"""torch and XGBoost each bring an OpenMP runtime, and on macOS a process that uses both crashes. So no worker does."""

import sys

from engine.models import MODELS

RIVALS = {"torch": "engine.models.neural.", "xgboost": "engine.models.baselines:"}  # and the models that load each


def library(model: str) -> str | None:
    target = MODELS[model].target if model in MODELS else ""
    return next((name for name, home in RIVALS.items() if target.startswith(home)), None)


def clashes(model: str) -> bool:
    """Whether this process has already loaded the rival of the model's library."""
    return (own := library(model)) is not None and any(name in sys.modules for name in RIVALS if name != own)
