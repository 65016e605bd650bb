"""Campaigns month after month: where each stands, running one again, and doing what is due unattended."""

from engine.programme.overview import Standing, Total, standing, totals
from engine.programme.repeating import run_again
from engine.programme.schedule import Due
from engine.programme.unattended import Run, remember, run

__all__ = ["Due", "Run", "Standing", "Total", "remember", "run", "run_again", "standing", "totals"]
