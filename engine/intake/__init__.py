"""Verbs that take users' files into a campaign. Pages, the command line and scripts all call these.

Each takes a path, a table such as `db:shop/customers`, a `File`, or an upload's `File` fields as a dict, and returns
JSON, so a worker can run it.
"""

from engine.intake.files import File, inspect
from engine.intake.jobs import record_as_shown
from engine.intake.lists import check_destinations, save_list
from engine.intake.loading import load, read_audience
from engine.intake.newer import score, scored_list
from engine.intake.opt_outs import exclude
from engine.intake.order_results import record_orders
from engine.intake.result_files import record
from engine.intake.staging import left_out_rows, stage, staged
from engine.intake.summaries import describe_past, stored_summary, summarise
from engine.intake.uploads import undo

__all__ = [
    "File",
    "check_destinations",
    "describe_past",
    "exclude",
    "inspect",
    "left_out_rows",
    "load",
    "read_audience",
    "record",
    "record_as_shown",
    "record_orders",
    "save_list",
    "score",
    "scored_list",
    "stage",
    "staged",
    "stored_summary",
    "summarise",
    "undo",
]
