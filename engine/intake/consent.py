"""Do-not-contact lists."""

from typing import Any

from engine.campaign import Campaign
from engine.data.cells import Question, cell
from engine.data.consent import agreed, guess_yes
from engine.data.findings import Findings
from engine.data.identifiers import read_ids
from engine.data.matching import best_column
from engine.intake.files import Source, open_table, remember
from engine.intake.summaries import summarise


def exclude(campaign: Campaign, file: Source) -> dict[str, Any]:
    """Never contact those on a list of opt-outs or bounces. With a consent column, only those who do not agree."""
    table = open_table(campaign, file, "exclusions", Findings())
    ids = read_ids(table.need("id"))
    column = table.file.match_on or best_column(campaign.audience, ids)[0]
    if (answers := table.column("consent")) is not None:
        yes = agreed(answers, guess_yes(answers) if table.file.yes is None else table.file.yes)
        yes &= ids.notna().to_numpy()
        if yes.any() and answers.name not in table.stated["roles"]:
            raise Question(
                f"{cell(answers, yes)} says that this customer may be contacted. Give the column the role 'consent' to "
                "exclude only the others, or 'unused' to exclude everyone in the file.",
                "roles",
            )
        ids = ids[~yes]
    values = ids.dropna().tolist()
    # A bare list of ids has no header, and its first customer must not be lost as one.
    if any(letter.isdigit() for letter in str(ids.name)) and not str(ids.name).startswith("Column "):
        values.append(ids.name)
    with campaign.workspace.write():
        matched = campaign.exclude(values, column)
        campaign.keep(mappings=remember(campaign, table))
    summary = summarise(campaign)
    return {"listed": len(values), "matched": matched} | {key: summary[key] for key in ("contactable", "opted_out")}
