"""What `record` does with a do-not-contact list."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engine import Campaign
    from engine.intake import File


def run(campaign: "Campaign", file: "File", preview: bool, everyone: bool | None) -> dict[str, Any]:
    from dashboard.wording.customers import exclusion_lines
    from engine import intake

    report = intake.exclude(campaign, file, everyone, preview)
    print(*exclusion_lines(report, preview))
    if not preview:
        gone = report["opted_out"]
        print(f"Opted out after assignment: {gone['offer']:,} with the offer, {gone['holdout']:,} held out.")
    return report


def undo(campaign: "Campaign") -> dict[str, Any]:
    print(f"Took back {(what := campaign.undo_exclusion())}.")
    return {"undone": what}
