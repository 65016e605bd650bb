"""Finding the customers that another file names."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from engine.data.audience import Audience
from engine.data.contacts import among, holds_inboxes, inboxes
from engine.data.findings import Findings
from engine.data.identifiers import float_twins, holds_emails, keys, locate, positions
from engine.tables.cells import MOST, arrow, pick, sample, spread
from engine.tables.origin import named

GOOD_MATCH = 0.9  # of a sample: once a column holds so many, no other is tried
OTHER_IDS = 0.1  # of the ids that two lists share: with more inboxes than this under another id, the ids are unrelated


def find_rows(audience: Audience, values: pd.Series, column: str | None = None) -> np.ndarray:
    """The row of each id, or of each value of a details column; -1 where unknown. Only e-mails ignore case."""
    rows, by_inbox = positions(values, known_by(audience, column)), holds_emails(values)
    if audience.contacts is None or not (column is None or by_inbox):
        return rows
    if column is not None:
        rows = spread(audience.contacts.main, rows, -1)
    rows = _or_alias(audience, values, rows)
    return np.where(rows < len(audience), rows, -1)


def listed(audience: Audience, values: pd.Series, column: str | None = None) -> np.ndarray:
    """Which customers are among the values, under any name that they have had, or share an inbox with one who is.

    An e-mail is looked for in every column that holds e-mails.
    """
    people, addresses = audience.people, inboxes(values)
    given = addresses.fillna(keys(values))
    wanted, found = pd.concat([given, float_twins(given)]), np.zeros(len(people), bool)
    if column is None or addresses.count() < values.count():
        found[: len(audience)] = among(keys(known_by(audience, column), check=False), wanted)
    if addresses.count():
        found |= among(people.inbox, wanted)
        for name in email_columns(audience):
            found[: len(audience)] |= among(inboxes(known_by(audience, name)), wanted)
    if column is None or addresses.count():
        found[people.aliases.index[among(people.aliases, wanted)]] = True
    return (found | among(people.inbox, people.inbox[found]))[: len(audience)]


def same_people(old: Audience, new: Audience) -> np.ndarray:
    """Who each of `new`'s customers is among `old`'s people, by id or else by inbox; -1 for a stranger."""
    people, inbox = old.people, new.people.inbox[: len(new)]
    by_id = _or_alias(old, pd.Series(new.ids), positions(pd.Series(new.ids), pd.Series(old.ids)))
    by_inbox = _or_alias(old, inbox, spread(people.main, positions(inbox, people.inbox), -1))
    agree = (by_id >= 0) & (by_inbox >= 0) & (people.main[by_id] == people.main[by_inbox])
    if (~agree & (by_inbox >= 0)).sum() > max(1, agree.sum(), OTHER_IDS * (by_id >= 0).sum()):
        no_inbox = inbox.isna().to_numpy() & people.inbox.isna().to_numpy()[by_id]
        by_id[~agree & ~no_inbox] = -1
    by_inbox[np.isin(by_inbox, by_id)] = -1
    found = np.where(by_id >= 0, by_id, by_inbox)
    return np.where(pd.Series(found).duplicated(), -1, found)


def email_columns(audience: Audience) -> list[str | None]:
    """The details columns (None for the id) that hold e-mails."""
    return [name for name in (None, *audience.details) if holds_inboxes(known_by(audience, name))]


def best_column(audience: Audience, values: pd.Series) -> tuple[str | None, int]:
    """The details column (None for the id) in which most of a sample of the values are found, and how many are."""
    text = sample(values)
    wanted = pa.array(keys(text, check=False).unique(), pa.large_string())
    found: dict[str | None, tuple[int, bool]] = {}
    for column in (None, *audience.details):
        known = known_by(audience, column)
        some = sample(known)
        if column is None or some.nunique() > MOST * len(some):
            count = pc.count_distinct(pc.index_in(arrow(keys(known, check=False)), wanted)).as_py()
            found[column] = count, holds_emails(some) == holds_emails(text)
            if count > GOOD_MATCH * len(wanted):
                break
    best = max(found, key=found.__getitem__)
    return best, found[best][0]


def match_file(audience: Audience, values: pd.Series, column: str | None, findings: Findings) -> np.ndarray:
    """`find_rows` for a whole file, with the match rate and the rows that found nobody noted.

    Without a `column`, the values are looked up wherever most of them are found.
    """
    column = column or best_column(audience, values)[0]
    rows = find_rows(audience, values, column)
    if len(rows) and rows.max() < 0:
        locate(values, known_by(audience, column))  # refuses, with an example from each side
    blank = values.isna().to_numpy()
    findings.leave_out(values, blank, "no customer")
    findings.leave_out(values, (rows < 0) & ~blank, "not in the customer list")
    findings.match(values, column, rows)
    return rows


def _or_alias(audience: Audience, values: pd.Series, found: np.ndarray) -> np.ndarray:
    aliases = audience.people.aliases
    if len(aliases) and (missed := found < 0).any():
        found[missed] = spread(aliases.index.to_numpy(), positions(values[missed], aliases), -1)
    return found


def known_by(audience: Audience, column: str | None) -> pd.Series:
    """A details column, or the ids."""
    if column is None or (column == "customer_id" and column not in audience.details):
        return pd.Series(audience.ids)
    return pick(named(audience.details, "The customer list"), column)
