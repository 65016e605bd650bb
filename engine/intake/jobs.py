"""Recording as a page asks for it, through a worker."""

from typing import Any

from engine.campaign import Campaign
from engine.intake.order_results import record_orders
from engine.intake.result_files import record
from engine.tables.cells import Question


def record_as_shown(campaign: Campaign, kind: str, seen: int, preview: bool, **arguments: Any) -> dict[str, Any]:
    """Record "orders" or "results", unless the campaign has moved on from the version that the page has `seen`.

    A preview gives any `question` with the `option` that answers it, so that the page can ask.
    """
    verb: Any = record_orders if kind == "orders" else record
    try:
        return verb(Campaign(campaign.workspace, campaign.id, seen=seen), preview=preview, **arguments)
    except Question as question:
        if not preview:
            raise
        return {"question": str(question), "option": question.option}
