"""Do-not-contact lists."""

import re
from typing import Any

import numpy as np
import pandas as pd

from engine.campaign import Campaign
from engine.data.consent import agreed, guess_yes
from engine.data.findings import Findings
from engine.data.identifiers import holds_emails, read_ids
from engine.data.matching import best_column, email_columns, listed
from engine.data.roles import customer_column
from engine.errors import InputError
from engine.intake.files import Source, Table, open_table, remember
from engine.intake.summaries import summarise
from engine.tables.cells import Question, cell


def exclude(campaign: Campaign, file: Source) -> dict[str, Any]:
    """Never contact those on a list of opt-outs or bounces. With a consent column, only those who do not agree."""
    table, audience = open_table(campaign, file, "exclusions", Findings()), campaign.audience
    ids, leavers = table.need("id"), table.frame[~_agreeing(table)]
    if holds_emails(ids) and not email_columns(audience):
        raise InputError(
            f"{table.name} lists e-mails, and the customer list has none to find them by. Load a customer file that "
            "has them, or list the customers' ids."
        )
    column = table.file.match_on or best_column(audience, ids)[0]
    values, header = read_ids(leavers[ids.name]).dropna(), pd.Series([ids.name], dtype="str")
    # A bare list of ids has no header, and its first customer must not be lost as one.
    if re.match(r"(?!Column )\D*\d", str(ids.name)) or listed(audience, header, column).any():
        values = pd.concat([values, header])
    lists = [(values, column)]
    # Those with a blank there may be named in another column, as by id where they have no e-mail.
    rest = leavers[leavers[ids.name].isna()].dropna(axis=1, how="all")
    if not rest.empty:
        others = read_ids(rest[customer_column(rest, audience)]).dropna()
        where, found = best_column(audience, others)
        lists += [(others, where)] if found else []
    with campaign.workspace.write():
        matched = sum(campaign.exclude(*entries) for entries in lists)
        remember(campaign, table)
    summary, count = summarise(campaign), sum(len(entries) for entries, _ in lists)
    return {"listed": count, "matched": matched} | {key: summary[key] for key in ("contactable", "opted_out")}


def _agreeing(table: Table) -> np.ndarray:
    if (answers := table.column("consent")) is None:
        return np.zeros(len(table.frame), bool)
    yes = agreed(answers, guess_yes(answers) if table.file.yes is None else table.file.yes)
    yes &= table.need("id").notna().to_numpy()
    if yes.any() and answers.name not in table.stated["roles"]:
        raise Question(
            f"{cell(answers, yes)} says that this customer may be contacted. Give the column the role 'consent' to "
            "exclude only the others, or 'unused' to exclude everyone in the file.",
            "roles",
        )
    return yes
