"""Verbs that take users' files into a campaign. Pages, the command line and scripts all call these.

Each takes a path or a `File`, or an upload's `File` fields as a dict, and returns JSON, so a worker can run it.
"""

from engine.intake.consent import exclude
from engine.intake.files import File, inspect
from engine.intake.loading import load
from engine.intake.order_results import record_orders
from engine.intake.result_files import record
from engine.intake.summaries import stored_summary, summarise
from engine.intake.uploads import can_undo, undo

__all__ = [
    "File",
    "can_undo",
    "exclude",
    "inspect",
    "load",
    "record",
    "record_orders",
    "stored_summary",
    "summarise",
    "undo",
]
