"""Where a campaign's model trains."""

import os

from dashboard.widgets import work
from engine import Campaign
from engine.models import MODELS, NEURAL


def training_place(campaign: Campaign) -> str:
    """A sentence of plain text; empty while a worker, which alone may load torch, is finding out."""
    if MODELS[campaign.settings.model].target != NEURAL:
        return "The model trains on the CPU."
    key = f"device {os.getpid()}"  # asked again after a restart, when the hardware or its driver may have changed
    return work.result(campaign, key, "Looking for a GPU", "engine.work.worker:training_place", block=False) or ""
