"""Who may be contacted, and what a file changes, in sentences for pages and commands alike."""

from typing import Any

from dashboard.wording.formats import count, listed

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
    reasons = [f"{reason} ({count(number)})" for reason, number in summary["not_contacted"].items()]
    lines = [f"Consent is read from {listed(columns)}." if columns else "No column says who agreed to be contacted."]
    lines += [f"Not contacted: {', '.join(reasons)}."] * bool(reasons)
    unchecked = f"Without an e-mail to look up in the do-not-contact lists: {count(summary['unchecked'])}."
    return lines + [unchecked] * bool(summary["unchecked"])


def change_lines(changes: dict[str, int]) -> list[str]:
    lines = [f"{label}: {count(changes[name])}." for name, label in CHANGES.items() if changes[name]]
    return lines or ["Nobody joins or leaves, and nobody's consent changes."]


def exclusion_lines(report: dict[str, Any], preview: bool) -> list[str]:
    """From `intake.exclude`."""
    lines = [f"{count(report['listed'])} on the list, of whom {count(report['matched'])} are customers here."]
    if preview and report["matched"]:
        examples = f", such as {listed(report['examples'][:3])}" * bool(report["new"])
        lines += [
            f"It takes {count(report['new'])} off the send lists{examples}, and leaves {count(report['contactable'])}."
        ]
    elif not report["matched"]:
        lines += ["Check that it is the right file, and the right column."]
    return lines + ["Its e-mail addresses hold for every campaign in this workspace."] * bool(report["addresses"])


def past_line(past: dict[str, Any]) -> str:
    """From `intake.describe_past`."""
    several = len(past["offers"]) > 1
    groups = [f"{count(size)} got {name if several else 'the offer'}" for name, size in past["offers"].items()]
    main, *further = past["outcomes"]
    also = f" It also has {listed(further)}." * bool(further)
    return f"{listed([*groups, count(past['holdout']) + ' were held out'])}. The result is {main}.{also}"
