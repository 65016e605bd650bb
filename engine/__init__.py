"""Test an offer on few customers and learn whom to send it to."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine.campaign import Campaign
    from engine.data.audience import Audience
    from engine.design.offers import Offer
    from engine.design.outcomes import Outcome
    from engine.errors import InputError
    from engine.store.workspace import Workspace
    from engine.tables.reading import read_table

__version__ = "0.2.0"
__all__ = ["Audience", "Campaign", "InputError", "Offer", "Outcome", "Workspace", "read_table"]

# Loaded on first use, so that the command line and worker processes start quickly.
_HOMES = {
    "Audience": "data.audience",
    "Campaign": "campaign",
    "InputError": "errors",
    "Offer": "design.offers",
    "Outcome": "design.outcomes",
    "Workspace": "store.workspace",
    "read_table": "tables.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'engine' has no attribute {name!r}")
    return getattr(import_module(f"engine.{_HOMES[name]}"), name)
