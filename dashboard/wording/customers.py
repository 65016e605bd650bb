"""Who may be contacted, and what a file changes, in sentences for pages and commands alike."""

import re
from datetime import date
from typing import Any

from dashboard.wording.formats import count, joined, listed, number
from engine.campaign import Status

CHANGES = {
    "joined": "New",
    "missing": "Not in the newer file, so no longer contacted",
    "refused": "Newly opted out or unreachable",
    "lifted": "May be contacted again",
    "new_email": "With a new e-mail",
}


def consent_lines(summary: dict[str, Any]) -> list[str]:
    """From `intake.summarise`."""
    columns = [f"{name} ({count(refused)} no)" for name, refused in summary["consent"].items()]
    reasons = [f"{reason} ({count(size)})" for reason, size in summary["not_contacted"].items()]
    lines = [f"Consent is read from {listed(columns)}." if columns else "No column says who agreed to be contacted."]
    if reasons:
        lines.append(f"Not contacted: {', '.join(reasons)}.")
    if summary["unchecked"]:
        lines.append(f"Without an e-mail to look up in the do-not-contact lists: {count(summary['unchecked'])}.")
    return lines


def feature_values(feature: dict[str, Any]) -> str:
    """A category's commonest values, or the span of a number or date. `feature` is from `intake.summarise`."""
    values = feature["values"]
    if feature["kind"] == "category":
        return joined(" · ".join(values), feature["levels"] > len(values) and f"… ({count(feature['levels'])} in all)")
    ends = [value if isinstance(value, str) else re.sub(r"\.0+$", "", number(value)) for value in values]
    return f"Always {ends[0]}" if len(set(ends)) == 1 else " to ".join(ends)


def carried_over(now: Status) -> str:
    """What a campaign that is run again starts from."""
    earlier = listed(f"{count(one.size, 'result')} from ‘{one.campaign}’" for one in now.state.earlier)
    until = now.state.loaded and now.state.loaded.orders_until
    return joined(
        f"This campaign builds on {earlier}.",
        until and f"Its order history ends on {date.fromisoformat(until[:10]):%-d %B %Y}.",
        "If you have newer files, load them first, under “Add or refresh files”.",
    )


def change_lines(changes: dict[str, int]) -> list[str]:
    lines = [f"{label}: {count(changes[name])}." for name, label in CHANGES.items() if changes[name]]
    return lines or ["Nobody joins or leaves, and nobody's consent changes."]


def exclusion_lines(report: dict[str, Any], preview: bool) -> list[str]:
    """From `intake.exclude`."""
    lines = [f"{count(report['listed'])} on the list, of whom {count(report['matched'])} are customers here."]
    if preview and report["matched"]:
        examples = f", such as {listed(report['examples'][:3])}" if report["new"] else ""
        lines += [
            f"It takes {count(report['new'])} off the send lists{examples}, and leaves {count(report['contactable'])}."
        ]
    elif not report["matched"]:
        lines += ["Check that it is the right file, and the right column."]
    if report["addresses"]:
        lines += ["Its e-mail addresses hold for every campaign in this workspace."]
    return lines


def past_line(past: dict[str, Any]) -> str:
    """From `intake.describe_past`."""
    several = len(past["offers"]) > 1
    groups = [f"{count(size)} got {name if several else 'the offer'}" for name, size in past["offers"].items()]
    main, *further = past["outcomes"]
    groups.append(f"{count(past['holdout'])} were held out")
    return joined(f"{listed(groups)}. The result is {main}.", further and f"It also has {listed(further)}.")
