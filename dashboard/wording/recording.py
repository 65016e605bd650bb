"""An upload of results in a manager's words, as plain text that the page and the command line share."""

from typing import Any

from dashboard.wording.formats import count, listed


def upload_lines(report: dict[str, Any]) -> list[str]:
    """What was measured, and from where."""
    lines = [report["measured"]] if report["measured"] else []
    lines += [f"The guardrail '{name}' is the column '{column}'." for name, column in report["guardrails"].items()]
    if others := [f"'{name}'" for name in report["others"] if name not in report["guardrails"]]:
        lines.append(f"The orders also give {listed(others)}.")
    return lines + [f"Pending again: {count(report['cleared'])}."] * bool(report["cleared"])


def recorded(report: dict[str, Any]) -> str:
    if not report["new"] + report["corrected"]:
        return "The upload is recorded. It leaves the main outcome as it was."
    name = report["outcome"]["name"]
    return f"Recorded {count(report['new'], 'new result')} and {count(report['corrected'], 'correction')} of '{name}'."
