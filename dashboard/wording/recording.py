"""An upload of results in a manager's words, as plain text that the page and the command line share."""

from typing import Any

from dashboard.wording.formats import count, listed


def upload_lines(report: dict[str, Any]) -> list[str]:
    """What was measured, and from where."""
    lines = [report["measured"]] if report["measured"] else []
    lines += [f"The guardrail '{name}' is the column '{column}'." for name, column in report["guardrails"].items()]
    if others := [f"'{name}'" for name in report["others"] if name not in report["guardrails"]]:
        lines.append(f"The orders also give {listed(others)}.")
    if report["cleared"]:
        lines.append(f"Pending again: {count(report['cleared'])}.")
    return lines


def recorded(report: dict[str, Any]) -> str:
    nouns = {"new": "new result", "corrected": "correction"}
    parts = [count(report[name], noun) for name, noun in nouns.items() if report[name]]
    return f"Recorded {listed(parts)}." if parts else "The upload is recorded. It leaves the main outcome as it was."
