"""Where campaigns stand, in a manager's words. All of it is plain text."""

from functools import partial

from dashboard.wording import formats
from dashboard.wording.terms import round_name
from engine.evaluation.sample import Estimate
from engine.programme import Standing


def next_step(standing: Standing) -> str:
    now, due = standing.status, standing.due
    if due is None:
        return "Its files cannot be read: open it to see why"
    if due.round is not None and due.until:
        name = round_name(now, due.round).lower()
        if due.step == "wait":
            return f"Results of {name} are due on {due.until:%-d %B %Y}"
        return f"Record the results of {name}"
    if due.step == "batch" and now.tests:
        return f"Send {round_name(now, now.next_number, of=True).lower()}"
    if due.step == "batch":
        return "See its list, or test more" if now.results else "Plan and send the first batch"
    if due.step == "nothing" and not now.results:
        return "Nobody can be tested: widen the conditions, or add customers"
    return {"customers": "Load its customers", "roll-out": "Send to the recommended list"}.get(due.step, "Finished")


def profit(estimate: Estimate, currency: str | None) -> tuple[str, str]:
    """The figure and its range, or a dash."""
    write = partial(formats.money, currency=currency, signed=True, decimals=0)
    return write(estimate.value), formats.likely(estimate, write) if estimate.known else ""


def figures(offers_sent: int, forecast: Estimate, measured: Estimate, currency: str | None) -> list[str]:
    """Those that are known."""
    named = {"forecast extra profit": forecast, "measured": measured}
    profits = [f"{name} {profit(estimate, currency)[0]}" for name, estimate in named.items() if estimate.known]
    return [f"{formats.count(offers_sent, 'offer')} sent" if offers_sent else "nothing sent yet", *profits]
